//! Merges of regions that enclose nothing.
//!
//! Whether a union encloses a neighbour does not depend on how the other regions merge. So many
//! merges are tried together, and the few that fail are taken back.

use super::enclosure::UnitedMap;
use crate::exec::Executor;
use crate::labels::Lattice;
use crate::regions::{Bounds, Pairs};
use crate::{Result, memory};

/// The unions so far. Each keeps the label of its *host*; the regions that it took in are *guests*.
pub struct Unions {
    parents: Vec<u32>,
    bounds: Vec<Bounds>,
    /// For each host, how many guests it is trying, and how many of them it must give back.
    trials: Vec<[u32; 2]>,
    /// Two regions that must not merge, and one that they would enclose, in order.
    refusals: Vec<[u32; 3]>,
    /// Whether each region has been the first of a refusal.
    was_refused: Vec<bool>,
    made: Vec<[u32; 2]>,
}

impl Unions {
    pub fn new(exec: &Executor, lattice: &Lattice, regions: usize) -> Result<Self> {
        Ok(Self {
            parents: memory::collect(0..regions as u32)?,
            bounds: Bounds::of_regions(exec, lattice, regions)?,
            trials: memory::zeroed(regions)?,
            refusals: Vec::new(),
            was_refused: memory::zeroed(regions)?,
            made: memory::with_capacity(regions)?,
        })
    }

    /// For each region that was there before the last `join`, the label that it has now.
    pub fn names(&self) -> &[u32] {
        &self.parents
    }

    /// Whether a pair, with its lower label first, is known to enclose something.
    #[inline]
    pub fn refuses(&self, pair: [u32; 2]) -> bool {
        self.was_refused[pair[0] as usize]
            && self.refusals.binary_search_by_key(&pair, |&[a, b, _]| [a, b]).is_ok()
    }

    /// Makes the first `most` of the `merges` that enclose nothing, and returns them.
    ///
    /// Each is a host and a guest, and no region is both. A guest touches its host, or an earlier
    /// guest of that host. `pairs` must be up to date with the earlier merges.
    pub fn join(
        &mut self,
        exec: &Executor,
        (lattice, pairs): (&Lattice, &Pairs),
        merges: &[[u32; 2]],
        most: usize,
    ) -> Result<&[[u32; 2]]> {
        let mut tried = memory::with_capacity(merges.len())?;
        tried.resize(merges.len(), ([0; 2], Bounds::EMPTY));
        exec.vectors().run(
            #[inline(always)]
            || {
                for (tried, &merge) in tried.iter_mut().zip(merges) {
                    *tried = (merge, self.attach(merge));
                }
            },
        );
        let mut is_settled = false;
        while !is_settled {
            let Self { parents, bounds, trials, .. } = &*self;
            let mut found = UnitedMap { lattice, parents, bounds, pairs }
                .enclosures(exec, |host| trials[host as usize][0] > 0)?;
            found.dedup_by_key(|&mut [host, _]| host);
            // A host gives back the later half of its guests, and the rest are tested again.
            for &[host, _] in &found {
                let [guests, returns] = &mut self.trials[host as usize];
                *returns = guests.div_ceil(2);
            }
            is_settled = true;
            for &([host, guest], before) in tried.iter().rev().filter(|_| !found.is_empty()) {
                if self.trials[host as usize][1] > 0 {
                    self.trials[host as usize][1] -= 1;
                    let is_alone = self.detach([host, guest], before);
                    is_settled &= is_alone;
                    if is_alone {
                        let enclosed = found[found.partition_point(|it| it[0] < host)][1];
                        memory::push(&mut self.refusals, [host, guest, enclosed])?;
                    }
                }
            }
            tried.retain(|&([_, guest], _)| self.parents[guest as usize] != guest);
            for (merge, before) in tried.drain(most.min(tried.len())..).rev() {
                is_settled &= self.detach(merge, before);
            }
        }
        tried.iter().for_each(|&([host, _], _)| self.trials[host as usize][0] = 0);
        // What two regions enclose stays enclosed as they grow, until it joins one of them.
        self.refusals.retain_mut(|labels| {
            *labels = labels.map(|label| self.parents[label as usize]);
            labels[..2].sort_unstable();
            self.was_refused[labels[0] as usize] = true;
            labels[0] != labels[1] && !labels[..2].contains(&labels[2])
        });
        self.refusals.sort_unstable();
        let earlier = self.made.len();
        self.made.extend(tried.iter().map(|&(merge, _)| merge));
        Ok(&self.made[earlier..])
    }

    /// Whether any union encloses a neighbour, which only one that did so from the start can.
    pub fn have_holes(
        &self,
        exec: &Executor,
        (lattice, pairs): (&Lattice, &Pairs),
    ) -> Result<bool> {
        let regions = UnitedMap { lattice, parents: &self.parents, bounds: &self.bounds, pairs };
        Ok(!regions.enclosures(exec, |_| true)?.is_empty())
    }

    /// Returns the host's box before.
    #[inline(always)]
    fn attach(&mut self, [host, guest]: [u32; 2]) -> Bounds {
        let (before, more) = (self.bounds[host as usize], self.bounds[guest as usize]);
        self.bounds[host as usize].widen(more);
        self.parents[guest as usize] = host;
        self.trials[host as usize][0] += 1;
        before
    }

    /// Returns whether the host has no guest left.
    fn detach(&mut self, [host, guest]: [u32; 2], before: Bounds) -> bool {
        (self.bounds[host as usize], self.parents[guest as usize]) = (before, guest);
        self.trials[host as usize][0] -= 1;
        self.trials[host as usize][0] == 0
    }

    /// Numbers the unions in the order of their hosts. Returns each old label's number, and the hosts.
    pub fn into_numbers(self) -> Result<(Vec<u32>, Vec<u32>)> {
        let (mut numbers, mut count) = (self.parents, 0);
        let mut hosts = memory::zeroed(numbers.len() - self.made.len() + 1)?;
        for (label, number) in (0..).zip(&mut numbers) {
            hosts[count] = label;
            count += usize::from(std::mem::replace(number, count as u32) == label);
        }
        hosts.pop();
        for &[host, guest] in self.made.iter().rev() {
            numbers[guest as usize] = numbers[host as usize];
        }
        Ok((numbers, hosts))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Dice, assert_valid, is_valid_region};

    #[test]
    fn a_pair_merges_exactly_if_its_union_is_valid() {
        let (mut dice, exec, mut refused) = (Dice::new(25), Executor::new(Some(1)), [0; 2]);
        for case in 0..160 {
            let is_volume = case % 2 == 1;
            let grid = dice.grid(if is_volume { 8 } else { 14 }, is_volume);
            let (lattice, regions) = dice.partition_of(grid, case % 4 < 2);
            let mut pairs = Pairs::touching(&exec, &lattice, regions, None).unwrap();
            let (mut unions, mut merged) =
                (Unions::new(&exec, &lattice, regions).unwrap(), lattice.clone());
            while !pairs.ends().is_empty() {
                let pair = pairs.ends()[dice.below(pairs.ends().len())];
                let is_valid = is_valid_region(&merged, &pair);
                let made = unions.join(&exec, (&lattice, &pairs), &[pair], 1).unwrap();
                assert_eq!(made.len(), usize::from(is_valid), "{pair:?} in {merged:?}");
                refused[case % 2] += usize::from(!is_valid);
                pairs.contract(&exec, unions.names()).unwrap();
                merged.relabel(&exec, unions.names()).unwrap();
                assert!(
                    pairs
                        .ends()
                        .iter()
                        .filter(|&&it| unions.refuses(it))
                        .take(2)
                        .all(|it| !is_valid_region(&merged, it))
                );
                assert!(is_valid || unions.refuses(pair));
            }
        }
        assert!(refused.iter().all(|&count| count > 20), "{refused:?}");
    }

    #[test]
    fn a_host_with_many_guests_keeps_only_those_that_enclose_nothing() {
        let (mut dice, exec, mut kept) = (Dice::new(26), Executor::new(Some(1)), [0; 2]);
        for case in 0..200 {
            let grid = dice.grid(if case % 2 == 1 { 7 } else { 14 }, case % 2 == 1);
            let (mut lattice, regions) = dice.partition_of(grid, case % 4 < 2);
            let pairs = Pairs::touching(&exec, &lattice, regions, None).unwrap();
            let (mut members, mut merges) = (vec![0], Vec::new());
            for pair in pairs.ends().iter().filter(|_| dice.below(3) > 0) {
                if let [guest] =
                    Vec::from_iter(pair.iter().copied().filter(|it| !members.contains(it)))[..]
                {
                    members.push(guest);
                    merges.push([0, guest]);
                }
            }
            let mut unions = Unions::new(&exec, &lattice, regions).unwrap();
            let made = unions.join(&exec, (&lattice, &pairs), &merges, 30).unwrap().len();
            kept[usize::from(made == merges.len().min(30))] += 1;
            let (numbers, hosts) = unions.into_numbers().unwrap();
            lattice.relabel(&exec, &numbers).unwrap();
            assert!(made <= 30 && hosts.len() == regions - made);
            assert_valid(&lattice, hosts.len());
        }
        assert!(kept.iter().all(|&cases| cases > 20), "{kept:?}");
    }
}
