//! Chooses the merges of one pass: a greedy matching of the pairs, the cheapest first.

use fearless_simd::{f32x16, prelude::*};

use crate::exec::{Executor, vectorised};
use crate::kernels::math::at_most;
use crate::labels::NONE;
use crate::regions::Quotas;
use crate::space::Unions;
use crate::{Result, memory};

/// The price of a merge that is not allowed.
pub const REFUSED: f32 = f32::INFINITY;
/// The pairs are sorted into buckets by how much dearer they are than the cheapest, plus this many
/// nats. Each doubling of that has 2^`BUCKET_BITS` buckets.
const LEAST_SURCHARGE: f32 = 0.5;
const BUCKET_BITS: u32 = 5;
const BUCKETS: usize = 1024;

pub struct Pass<'a> {
    pub exec: &'a Executor,
    pub pairs: &'a [[u32; 2]],
    pub prices: Vec<f32>,
    pub unions: &'a Unions,
}

impl Pass<'_> {
    /// About `quota` merges as (host, guest), the cheapest first. There are a few more if possible,
    /// to stand in for those that turn out to enclose something.
    pub fn choose(self, quota: usize, quotas: &Quotas) -> Result<Vec<[u32; 2]>> {
        let (sorted, mut quotas) = (self.sorted()?, quotas.try_clone()?);
        let wanted = quota + quota / 16 + 2;
        let (mut is_taken, mut merges): (Vec<bool>, Vec<[u32; 2]>) =
            (memory::zeroed(self.unions.names().len())?, memory::zeroed(wanted + 1)?);
        let mut len = 0;
        for &[a, b] in sorted.iter().filter(|&&pair| !self.unions.refuses(pair)) {
            let had = [is_taken[a as usize], is_taken[b as usize]];
            let is_free = !(had[0] | had[1]) & quotas.has_spare(a);
            quotas.book(a, -i32::from(is_free));
            (is_taken[a as usize], is_taken[b as usize]) = (had[0] | is_free, had[1] | is_free);
            merges[len] = [a, b];
            len += usize::from(is_free);
            if len == wanted {
                break;
            }
        }
        merges.truncate(len);
        self.exec.checkpoint()?;
        if 8 * len < quota {
            self.add_guests(&sorted, quota, &mut quotas, &mut merges)?;
        }
        Ok(merges)
    }

    /// The pairs that are not refused, by a counting sort of their prices.
    fn sorted(&self) -> Result<Vec<[u32; 2]>> {
        let mut buckets: Vec<u16> = memory::zeroed(self.prices.len())?;
        find_buckets(self.exec.vectors(), &self.prices, &mut buckets);
        let mut starts = [0u32; BUCKETS];
        let mut places = memory::collect(buckets.iter().map(|&bucket| {
            let count = &mut starts[usize::from(bucket) % BUCKETS];
            std::mem::replace(count, *count + 1)
        }))?;
        let allowed = buckets.len() as u32 - starts[BUCKETS - 1];
        starts[BUCKETS - 1] = allowed;
        // Most buckets lie beyond the dearest pair.
        let mut sum = 0;
        for count in &mut starts {
            if sum == allowed {
                break;
            }
            sum += std::mem::replace(count, sum);
        }
        for (place, &bucket) in places.iter_mut().zip(&buckets) {
            *place += starts[usize::from(bucket) % BUCKETS];
        }
        let mut sorted = memory::zeroed(buckets.len())?;
        places.iter().zip(self.pairs).for_each(|(&place, &pair)| sorted[place as usize] = pair);
        sorted.truncate(allowed as usize);
        Ok(sorted)
    }

    /// Lets the unions take further neighbours. Without this, a region ringed by thousands of specks
    /// would need a pass for each.
    fn add_guests(
        &self,
        sorted: &[[u32; 2]],
        quota: usize,
        quotas: &mut Quotas,
        merges: &mut Vec<[u32; 2]>,
    ) -> Result<()> {
        let mut hosts = memory::filled(self.unions.names().len(), NONE)?;
        merges.iter().for_each(|&[host, guest]| {
            (hosts[host as usize], hosts[guest as usize]) = (host, host)
        });
        for &[a, b] in sorted.iter().filter(|&&pair| !self.unions.refuses(pair)) {
            let (host, guest) = if hosts[a as usize] == NONE {
                (hosts[b as usize], a)
            } else {
                (hosts[a as usize], b)
            };
            if merges.len() < quota
                && host != NONE
                && hosts[guest as usize] == NONE
                && quotas.has_spare(a)
            {
                quotas.book(a, -1);
                hosts[guest as usize] = host;
                merges.push([host, guest]);
            }
        }
        Ok(())
    }
}

vectorised!(
    /// The bucket of each price, by how far it exceeds the cheapest.
    fn find_buckets<S: Simd>(simd: S, prices: &[f32], buckets: &mut [u16]) {
        let ((whole, rest), mut lanes) = (prices.as_chunks(), f32x16::splat(simd, REFUSED));
        whole.iter().for_each(|prices| lanes = lanes.min(f32x16::load_array_ref(simd, prices)));
        let cheapest = lanes.to_array().iter().chain(rest).fold(f32::MAX, |a, &b| at_most(b, a));
        for (bucket, price) in buckets.iter_mut().zip(prices) {
            let surcharge =
                (price - cheapest + LEAST_SURCHARGE).to_bits() - LEAST_SURCHARGE.to_bits();
            let last = BUCKETS as u32 - 1 - u32::from(*price < REFUSED);
            *bucket = (surcharge >> (23 - BUCKET_BITS)).min(last) as u16;
        }
    }
);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Grid;
    use crate::labels::Lattice;

    /// The merges among regions of one pixel, whose `pairs` are listed from the cheapest on.
    fn chosen(pairs: &[[u32; 2]], quota: usize, least: usize) -> Vec<[u32; 2]> {
        chosen_at(pairs, (0..pairs.len()).map(|rank| rank as f32).collect(), quota, least)
    }

    fn chosen_at(
        pairs: &[[u32; 2]],
        prices: Vec<f32>,
        quota: usize,
        least: usize,
    ) -> Vec<[u32; 2]> {
        let (exec, count) = (&Executor::new(Some(1)), pairs.len() + 1);
        let number = |_, row: &mut [u32]| (0..).zip(row).for_each(|(x, out)| *out = x);
        let lattice = Lattice::from_rows(exec, Grid::plane(1, count), number).unwrap();
        let unions = &Unions::new(exec, &lattice, count).unwrap();
        let quotas = Quotas::new(exec, [pairs], &vec![1; count], 1, |_| [least, count]).unwrap();
        Pass { exec, pairs, prices, unions }.choose(quota, &quotas).unwrap()
    }

    #[test]
    fn the_cheapest_come_first_and_the_refused_never() {
        let chain = Vec::from_iter((0..9).map(|left| [left, left + 1]));
        let prices = vec![3.0, -2.0, 0.0, REFUSED, 900.0, 1.0, 1.0, 40.0, REFUSED];
        assert_eq!(chosen_at(&chain, prices, 8, 1), [[1, 2], [5, 6], [7, 8]]);
    }

    #[test]
    fn a_hub_takes_its_quota_of_specks_in_one_pass() {
        let star = Vec::from_iter((1..100).map(|speck| [0, speck]));
        assert_eq!(chosen(&star, 30, 1), star[..30]);
        assert_eq!(chosen(&star, 30, 80), star[..20]);
        let last_hub = (0..99).map(|speck| [speck, 99]);
        let guests = (1..30).map(|speck| [0, speck]);
        assert!(
            chosen(&Vec::from_iter(last_hub), 30, 1)
                .into_iter()
                .eq([[0, 99]].into_iter().chain(guests))
        );
    }

    #[test]
    fn elsewhere_a_region_merges_once_and_a_few_merges_stand_by() {
        let chain = Vec::from_iter((0..99).map(|left| [left, left + 1]));
        let disjoint = Vec::from_iter(chain.iter().copied().step_by(2));
        assert_eq!(chosen(&chain, 32, 1), disjoint[..36]);
        assert_eq!(chosen(&chain, 70, 1), disjoint);
    }
}
