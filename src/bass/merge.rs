//! Merges: in each pass the best-ranked safe pairs join, and the rest are ranked anew.

use super::batch::BATCH;
use super::engine::{Accept, Engine};
use super::hastings::{Hastings, Ratios};
use super::matching::{Merges, Pass, Stretch};
use crate::exec::Executor;
use crate::labels::NONE;
use crate::topology::{Junction, find_junctions, relabel_junctions, touching_pairs};
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// Relabels the junctions, drops those that are no more, and ranks the stretches of the rest.
fn rank_stretches(
    exec: &Executor,
    junctions: &mut [Vec<Junction>],
    renamed: &[u32],
    hastings: &Hastings,
    accept: Accept,
) -> Result<Vec<Vec<Stretch>>> {
    exec.try_map(junctions, |junctions| {
        let mut starts = relabel_junctions(junctions, renamed)?;
        if accept == Accept::DustFirst {
            starts.retain(|start| hastings.has_dust(start.pair));
        }
        let (mut ranked, mut pairs) = (memory::with_capacity(starts.len())?, [[0; 2]; BATCH]);
        for starts in starts.chunks(BATCH) {
            pairs.iter_mut().zip(starts).for_each(|(pair, start)| *pair = start.pair);
            let Ratios { log_split, rank } = hastings.ratios(&pairs[..starts.len()]);
            let first = ranked.len();
            ranked.extend(starts.iter().zip(rank).map(|(&start, rank)| Stretch::new(rank, start)));
            for (stretch, log_split) in ranked[first..].iter_mut().zip(log_split) {
                *stretch = match accept {
                    Accept::Best | Accept::DustFirst => break,
                    Accept::Alike => stretch.refused_if(!hastings.are_alike(stretch.pair())),
                    Accept::Favoured => stretch.refused_if(log_split >= 0.0),
                };
            }
        }
        Ok(ranked)
    })
}

impl Engine<'_> {
    /// Merges until `goal` regions are left, or no merge that `accept` allows.
    pub fn merge(&mut self, goal: usize, accept: Accept) -> Result<()> {
        if self.count() > goal {
            self.exec.stage("merges", || self.merge_down(goal, accept))?;
            self.check();
        }
        Ok(())
    }

    fn merge_down(&mut self, goal: usize, mut accept: Accept) -> Result<()> {
        let (exec, before) = (self.exec, self.count());
        let mut junctions = find_junctions(exec, &self.lattice)?;
        let mut sets = UnionFind::new(before)?;
        // One entry more, for every label out of range: that is NONE.
        let mut renamed = memory::collect(0..before as u32 + 1)?;
        renamed[before] = NONE;
        let (mut count, mut all_safe) = (before, false);
        let mut hastings = Hastings::new(exec, &self.model, &self.statistics)?;
        while count > goal {
            let stretches = &rank_stretches(exec, &mut junctions, &renamed, &hastings, accept)?;
            let quota = (count / 3).clamp(1, count - goal);
            let is_complete = accept != Accept::DustFirst;
            let pass = Pass { exec, stretches, is_complete, quota };
            let Merges { pairs, absorbed } = pass.choose(&mut sets)?;
            if !is_complete && pass.falls_short(&pairs) {
                accept = Accept::Best;
            } else if pairs.is_empty() {
                if all_safe || matches!(accept, Accept::Alike | Accept::Favoured) {
                    break;
                }
                (junctions, all_safe) = (touching_pairs(exec, &self.lattice)?, true);
                (0..before).for_each(|label| renamed[label] = sets.find(label as u32));
            }
            for (turn, &[into, from]) in pairs.iter().chain(&absorbed).enumerate() {
                exec.checkpoint_at(turn)?;
                renamed[from as usize] = sets.find(into);
                let (into, from, places) = (into as usize, from as usize, &self.statistics.places);
                self.lineage.merge(into, from, places[from].n > places[into].n);
                self.statistics.merge(into, from);
            }
            count -= pairs.len() + absorbed.len();
            if count > goal && absorbed.is_empty() {
                hastings.merge(exec, &pairs)?;
            } else if count > goal {
                hastings = Hastings::new(exec, &self.model, &self.statistics)?;
            }
        }
        self.round.merges += before - count;
        self.statistics.compact();
        exec.checkpoint()?;
        let (numbers, _) = sets.into_numbers();
        self.lineage.compact(&numbers);
        self.lattice.relabel(exec, &numbers)
    }
}
