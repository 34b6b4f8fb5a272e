//! Merges the cheapest pair of touching regions, again and again.
//!
//! A union keeps the place in the tables of whichever of its two regions had more borders. So a
//! border changes hands only a few times, however many a region gathers.

use rustc_hash::FxHashMap;

use super::cues::Encounter;
use super::queue::Queue;
use super::tables::Tables;
use crate::exec::{Executor, Vectors, prefetch};
use crate::labels::NONE;
use crate::{Result, memory};

/// After a merge, a union's borders are all priced again if it has at most `FEW`. Otherwise that waits
/// until it has grown by 1 / `PATIENCE`, or a sea among specks would take the square of their number.
const FEW: usize = 48;
const PATIENCE: u64 = 16;
const GONE: [u32; 2] = [NONE; 2];

/// The leaves are the first nodes, and each join makes the next one.
#[derive(Clone, Copy)]
pub struct Join {
    pub children: [u32; 2],
    pub log_odds: f32,
}

pub struct Merger {
    tables: Tables,
    /// For each region: its node, its borders, of which some may be gone, and its area when they
    /// were last priced together.
    nodes: Vec<u32>,
    around: Vec<Vec<u32>>,
    priced_areas: Vec<u64>,
    /// The border between two regions, the lower first.
    between: FxHashMap<[u32; 2], u32>,
    queue: Queue,
}

impl Merger {
    pub fn new(exec: &Executor, tables: Tables) -> Result<Self> {
        let (leaves, borders) = (tables.leaves(), tables.ends.len());
        let (mut around, mut between) = (memory::filled(leaves, Vec::new())?, FxHashMap::default());
        between.try_reserve(borders)?;
        for (border, &ends) in (0..).zip(&tables.ends) {
            exec.checkpoint_at(border as usize)?;
            between.insert(ends, border);
            for end in ends {
                memory::push(&mut around[end as usize], border)?;
            }
        }
        Ok(Self {
            nodes: memory::collect(0..leaves as u32)?,
            priced_areas: memory::collect(tables.regions.iter().map(|region| region.area))?,
            queue: Queue::new(borders)?,
            tables,
            around,
            between,
        })
    }

    /// Goes on until `price` allows no merge. A price is the log odds of an outline.
    pub fn run(
        mut self,
        exec: &Executor,
        mut price: impl FnMut(&Encounter) -> Option<f32>,
    ) -> Result<Vec<Join>> {
        let mut joins = memory::with_capacity(self.nodes.len())?;
        let mut changed = memory::collect(0..self.tables.ends.len() as u32)?;
        loop {
            for borders in changed.chunks(FEW) {
                exec.checkpoint_at(joins.len() << 4)?;
                self.fetch(exec.vectors(), borders);
                for &border in borders {
                    self.queue.set(border, price(&self.encounter(border)))?;
                }
            }
            changed.clear();
            let Some(border) = self.queue.pop()? else { return Ok(joins) };
            // Its price may be old, and a merge that was allowed then may not be now.
            let pair = self.encounter(border);
            let Some(log_odds) = price(&pair) else { continue };
            joins.push(Join { children: pair.nodes(), log_odds });
            changed = self.join(border, (self.nodes.len() + joins.len() - 1) as u32)?;
        }
    }

    fn encounter(&self, border: u32) -> Encounter<'_> {
        Encounter::new(&self.tables, &self.nodes, border as usize)
    }

    /// Merges lie far apart in memory, so all the rows that some prices need are asked for at once.
    fn fetch(&self, vectors: Vectors, borders: &[u32]) {
        for &border in borders {
            prefetch(vectors, &self.tables.outlines[border as usize..][..1]);
            for end in self.tables.ends[border as usize] {
                prefetch(vectors, &self.tables.regions[end as usize..][..1]);
                prefetch(vectors, self.tables.colours_of(end));
            }
        }
    }

    /// Makes a `node` of the two regions at a border. Returns the borders that are due a new price.
    fn join(&mut self, border: u32, node: u32) -> Result<Vec<u32>> {
        let [a, b] = self.tables.ends[border as usize].map(|end| end as usize);
        let [host, guest] =
            if self.around[a].len() >= self.around[b].len() { [a, b] } else { [b, a] };
        self.nodes[host] = node;
        self.tables.join([host, guest], self.tables.outlines[border as usize].size);
        self.remove(border)?;
        let mut changed = self.hand_over(host, guest)?;
        let (area, before) = (self.tables.regions[host].area, self.priced_areas[host]);
        if self.around[host].len() <= FEW || (area - before) * PATIENCE >= before {
            self.around[host].retain(|&border| self.tables.ends[border as usize] != GONE);
            self.priced_areas[host] = area;
            changed.clear();
            changed.try_reserve(self.around[host].len())?;
            changed.extend(&self.around[host]);
        }
        Ok(changed)
    }

    fn remove(&mut self, border: u32) -> Result<()> {
        self.between.remove(&std::mem::replace(&mut self.tables.ends[border as usize], GONE));
        self.queue.set(border, None)
    }

    /// Gives the guest's borders to the host. Returns those of the host that are new or longer.
    fn hand_over(&mut self, host: usize, guest: usize) -> Result<Vec<u32>> {
        let mut borders = std::mem::take(&mut self.around[guest]);
        borders.retain(|&border| self.tables.ends[border as usize] != GONE);
        for border in &mut borders {
            let [a, b] = self.tables.ends[*border as usize];
            let other = a ^ b ^ guest as u32;
            let ends = [other.min(host as u32), other.max(host as u32)];
            self.remove(*border)?;
            self.between.try_reserve(1)?;
            let kept = *self.between.entry(ends).or_insert(*border);
            if kept == *border {
                self.tables.ends[kept as usize] = ends;
                memory::push(&mut self.around[host], kept)?;
            } else {
                let added = self.tables.outlines[*border as usize];
                self.tables.outlines[kept as usize].extend(&added);
            }
            *border = kept;
        }
        Ok(borders)
    }
}
