//! Merges the cheapest pair of touching regions, again and again.
//!
//! A union keeps the place in the tables of whichever of its two regions had more borders. So a
//! border changes hands only a few times, however many a region gathers.

use std::slice::from_ref;

use bytemuck::Zeroable;
use rustc_hash::FxHashMap;

use super::around::Around;
use super::cues::Encounter;
use super::network::{BATCH, Network, Verdicts, judge};
use super::queue::Queue;
use super::tables::Tables;
use crate::exec::{Executor, prefetch};
use crate::labels::NONE;
use crate::{Result, memory};

/// After a merge, a union's borders are all priced again if it has at most `FEW`. Otherwise that waits
/// until it has grown by 1 / `PATIENCE`, or a sea among specks would take the square of their number.
const FEW: usize = 48;
const PATIENCE: u64 = 16;
/// With fewer leaves, the tables stay in the cache.
const CACHED_LEAVES: usize = 20_000;
const GONE: [u32; 2] = [NONE; 2];

/// The leaves are the first nodes, and each join makes the next one.
#[derive(Clone, Copy)]
pub struct Join {
    pub children: [u32; 2],
    pub log_odds: f32,
}

pub struct Merger {
    tables: Tables,
    /// For each region: its borders, of which some may be gone, and its area when they
    /// were last priced together.
    around: Around,
    priced_areas: Vec<u64>,
    /// The borders that have been looked up between two regions with many, the lower first.
    between: FxHashMap<[u32; 2], u32>,
    queue: Queue,
}

impl Merger {
    pub fn new(exec: &Executor, tables: Tables) -> Result<Self> {
        let (leaves, borders) = (tables.leaves(), tables.ends.len());
        Ok(Self {
            priced_areas: memory::collect(tables.regions.iter().map(|region| region.area))?,
            queue: Queue::new(borders)?,
            around: Around::new(exec, leaves, &tables.ends)?,
            between: FxHashMap::default(),
            tables,
        })
    }

    /// Goes on while a region below the `area` has a neighbour. A price is the log odds of an outline.
    /// `watch` is shown the nodes and the verdicts of each batch that is priced.
    pub fn run(
        mut self,
        exec: &Executor,
        network: &Network,
        area: u64,
        mut watch: impl FnMut(&mut dyn Iterator<Item = [u32; 2]>, &Verdicts),
    ) -> Result<Vec<Join>> {
        let mut joins = memory::with_capacity(self.tables.leaves())?;
        let mut changed = memory::collect(0..self.tables.ends.len() as u32)?;
        let mut found = Verdicts::zeroed();
        loop {
            for borders in changed.chunks(BATCH) {
                exec.checkpoint_at(joins.len() << 4)?;
                judge(exec.vectors(), network, &self.tables, borders, &mut found);
                watch(&mut borders.iter().map(|&border| self.nodes_at(border)), &found);
                for (&price, &border) in found.log_odds.iter().zip(borders) {
                    self.queue.set(border, Some(price))?;
                }
            }
            changed.clear();
            let Self { tables, around, priced_areas, queue, .. } = &mut self;
            let fetch = |queue: &Queue| fetch_coming(queue, tables, around, priced_areas);
            let Some((border, log_odds)) = queue.pop(fetch)? else { return Ok(joins) };
            // An old price stands, since a higher one would lift all later merges in the whole image
            // to its height.
            if Encounter::new(&self.tables, border).regions[0].area < area {
                joins.push(Join { children: self.nodes_at(border), log_odds });
                self.join(border, (self.tables.leaves() + joins.len() - 1) as u32, &mut changed)?;
            }
        }
    }

    /// The smaller first.
    fn nodes_at(&self, border: u32) -> [u32; 2] {
        Encounter::new(&self.tables, border).regions.map(|region| region.node)
    }

    /// Makes a `node` of the two regions at a border. Lists the borders that are due a new price.
    fn join(&mut self, border: u32, node: u32, changed: &mut Vec<u32>) -> Result<()> {
        let [a, b] = self.tables.ends[border as usize].map(|end| end as usize);
        let [host, guest] =
            if self.around.of(a).len() >= self.around.of(b).len() { [a, b] } else { [b, a] };
        self.tables.regions[host].node = node;
        self.tables.join([host, guest], self.tables.outlines[border as usize].size);
        self.remove(border)?;
        self.hand_over(host, guest, changed)?;
        let (area, before) = (self.tables.regions[host].area, self.priced_areas[host]);
        if self.around.of(host).len() <= FEW || (area - before) * PATIENCE >= before {
            self.around.retain(host, |border| self.tables.ends[border as usize] != GONE);
            self.priced_areas[host] = area;
            changed.clear();
            changed.try_reserve(self.around.of(host).len())?;
            changed.extend(self.around.of(host));
        }
        Ok(())
    }

    fn remove(&mut self, border: u32) -> Result<()> {
        self.tables.ends[border as usize] = GONE;
        self.queue.set(border, None)
    }

    /// Gives the guest's borders to the host. Lists those of the host that are new or longer.
    fn hand_over(&mut self, host: usize, guest: usize, borders: &mut Vec<u32>) -> Result<()> {
        self.around.retain(guest, |border| self.tables.ends[border as usize] != GONE);
        borders.try_reserve(self.around.of(guest).len())?;
        borders.extend(self.around.of(guest));
        for border in borders {
            let [a, b] = self.tables.ends[*border as usize];
            let other = a ^ b ^ guest as u32;
            let ends = [other.min(host as u32), other.max(host as u32)];
            let kept = self.border_between([host, other as usize], ends, *border)?;
            if kept == *border {
                self.tables.ends[kept as usize] = ends;
                self.around.push(host, kept)?;
            } else {
                let added = self.tables.outlines[*border as usize];
                self.tables.outlines[kept as usize].extend(&added);
                self.remove(*border)?;
            }
            *border = kept;
        }
        Ok(())
    }

    /// The border with these `ends`. If there is none, the `spare` is to become it.
    #[inline]
    fn border_between(
        &mut self,
        [host, other]: [usize; 2],
        ends: [u32; 2],
        spare: u32,
    ) -> Result<u32> {
        let search = |region: usize| {
            let mut borders = self.around.of(region).iter().copied();
            borders.find(|&border| self.tables.ends[border as usize] == ends).unwrap_or(spare)
        };
        // The host's list is in the cache already.
        match [host, other].into_iter().find(|&region| self.around.of(region).len() <= FEW) {
            Some(region) => Ok(search(region)),
            None => {
                let shorter = std::cmp::min_by_key(host, other, |&it| self.around.of(it).len());
                self.between.try_reserve(1)?;
                Ok(*self.between.entry(ends).or_insert_with(|| search(shorter)))
            }
        }
    }
}

/// Merges lie far apart in memory. So the rows that the coming ones need are asked for early, in
/// stages, each of which reads what the one before has brought.
fn fetch_coming(queue: &Queue, tables: &Tables, around: &Around, priced_areas: &[u64]) {
    if tables.leaves() < CACHED_LEAVES {
        return;
    }
    let ends = |turns: usize| {
        queue.coming(turns).map(|it| tables.ends[it as usize]).filter(|&it| it != GONE)
    };
    let borders = |region: u32| around.of(region as usize).iter().take(FEW).map(|&it| it as usize);
    let fetch_border = |border: usize| {
        queue.fetch(border);
        prefetch(from_ref(&tables.ends[border]));
        prefetch(from_ref(&tables.outlines[border].size));
        prefetch(from_ref(&tables.outlines[border].root_gain));
    };
    queue.coming(14).inspect(|&border| fetch_border(border as usize));
    for side in 0..2 {
        if let Some(region) = ends(11).map(|ends| ends[side] as usize) {
            around.fetch(region);
            prefetch(from_ref(&priced_areas[region]));
        }
        ends(8).inspect(|ends| prefetch(&around.of(ends[side] as usize)[..1]));
        ends(5).inspect(|ends| borders(ends[side]).for_each(fetch_border));
        let Some(region) = ends(2).map(|ends| ends[side]) else { continue };
        for [a, b] in borders(region).map(|it| tables.ends[it]).filter(|&it| it != GONE) {
            prefetch(from_ref(&tables.regions[(a ^ b ^ region) as usize]));
            prefetch(&tables.colours_of(a ^ b ^ region)[..1]);
        }
    }
}
