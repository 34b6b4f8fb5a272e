//! Sums along the border of each pair of touching regions, kept up to date through merges.

mod counter;
mod index;

use std::ops::Range;

use bytemuck::Zeroable;
use counter::Counter;
use fearless_simd::{Simd, dispatch};
use index::Index;

use crate::bass::Model;
use crate::bass::batch::{BATCH, columns};
use crate::bass::math::at_most;
use crate::bass::model::Borders;
use crate::exec::{Executor, Vectors};
use crate::image::{Features, UNIT};
use crate::labels::{Lattice, NONE};
use crate::stats::Statistics;
use crate::{Result, memory};

/// The sums along one border. They wrap on overflow, so that they do not depend on the order of
/// addition. Only a border of some million pixels overflows.
#[derive(Clone, Copy, Debug, PartialEq, Zeroable)]
struct Contact {
    /// The lower label first.
    pair: [u32; 2],
    length: u32,
    /// The sum of the first channel's steps across the border.
    steps: u32,
    /// The sum of the texture on both sides.
    textures: u32,
    /// The sum of the edge map, taken on the side where it is higher.
    edges: u32,
}

impl Contact {
    #[inline(always)]
    fn is_real(&self) -> bool {
        (self.length > 0) & (self.pair[1] != NONE)
    }

    #[inline(always)]
    fn absorb(&mut self, other: &Self) {
        self.length += other.length;
        self.steps = self.steps.wrapping_add(other.steps);
        self.textures = self.textures.wrapping_add(other.textures);
        self.edges = self.edges.wrapping_add(other.edges);
    }
}

/// The order of the contacts depends on the threads, so no result may depend on it.
pub struct Contacts {
    list: Vec<Contact>,
    index: Index,
    /// Each region's length of border with the others, and its mean texture.
    regions: Vec<[f32; 2]>,
    /// The factors that convert the first channel and the texture to expected spreads.
    scales: [f32; 2],
    texture: Option<usize>,
}

impl Contacts {
    pub fn find(
        exec: &Executor,
        features: &Features,
        lattice: &Lattice,
        model: &Model,
        statistics: &Statistics,
    ) -> Result<Self> {
        let (vectors, texture) = (exec.vectors(), features.texture());
        // The usual case gets code of its own.
        let is_usual = features.lanes == 4
            && features.edges.is_none()
            && features.zones.is_none()
            && features.grid.spacing == [1.0; 3];
        let scan = |rows: &Range<usize>| {
            let mut counter = Counter::new(texture.unwrap_or(0), &features.grid)?;
            for y in rows.clone() {
                vectors.run(
                    #[inline(always)]
                    || match is_usual {
                        true => counter.add_row::<false>(features, lattice, y, 4),
                        false => counter.add_row::<true>(features, lattice, y, features.lanes),
                    },
                )?;
            }
            counter.finish()
        };
        let scale = |channel: usize| {
            1.0 / (model.channels[channel].expected_variance().sqrt() as f32 * UNIT)
        };
        let scales = [scale(0), texture.map_or(0.0, scale)];
        let (list, index) =
            (Vec::new(), Index::new(statistics.regions(), features.grid.is_volume)?);
        let mut contacts = Self { list, index, regions: Vec::new(), scales, texture };
        // The strips' lists repeat pairs, so to save memory only a few are held at once.
        let strips: Vec<_> = exec.ranges(features.grid.rows(), 2 * features.grid.width).collect();
        for strips in strips.chunks(exec.workers()) {
            for found in exec.try_map(strips, scan)? {
                let known = contacts.list.len();
                contacts.list.try_reserve(found.len())?;
                contacts.list.extend(found);
                contacts.unite(exec, known, |label| label)?;
            }
        }
        contacts.describe_regions(statistics)?;
        Ok(contacts)
    }

    /// Updates the contacts after merges. `renamed` maps each old label to its new one.
    pub fn rename(
        &mut self,
        exec: &Executor,
        renamed: &[u32],
        statistics: &Statistics,
    ) -> Result<()> {
        self.index.clear();
        self.unite(exec, 0, |label| renamed[label as usize])?;
        self.describe_regions(statistics)
    }

    /// Renames the labels of the contacts from `first` on, which are not yet in the index, and adds
    /// together the contacts of the same pair.
    fn unite(&mut self, exec: &Executor, first: usize, name: impl Fn(u32) -> u32) -> Result<()> {
        dispatch!(exec.vectors().any_level(), simd => self.unite_with(simd, exec, first, name))
    }

    #[inline(always)]
    fn unite_with<S: Simd>(
        &mut self,
        simd: S,
        exec: &Executor,
        first: usize,
        name: impl Fn(u32) -> u32,
    ) -> Result<()> {
        let (list, mut len) = (&mut self.list[..], first as u32);
        for at in first..list.len() {
            exec.checkpoint_at(at)?;
            let part = std::mem::replace(&mut list[at], Contact::zeroed());
            let (a, b) = (name(part.pair[0]), name(part.pair[1]));
            if a != b {
                let pair = [a.min(b), a.max(b)];
                let place = self.index.enter(simd, pair, len)?;
                len += u32::from(place == len);
                list[place as usize].pair = pair;
                list[place as usize].absorb(&part);
            }
        }
        self.list.truncate(len as usize);
        Ok(())
    }

    fn describe_regions(&mut self, statistics: &Statistics) -> Result<()> {
        let mut outlines: Vec<u32> = memory::zeroed(statistics.regions())?;
        for contact in &self.list {
            contact.pair.into_iter().for_each(|label| outlines[label as usize] += contact.length);
        }
        let texture = |region: usize| {
            let sum =
                self.texture.map_or(0, |at| statistics.colours_of(region)[at / 4].values[at % 4]);
            sum as f32 / statistics.places[region].n as f32
        };
        let describe = |(region, outline): (usize, u32)| [outline as f32, texture(region)];
        self.regions = memory::collect(outlines.into_iter().enumerate().map(describe))?;
        Ok(())
    }

    /// Every pair of regions that touch.
    pub fn pairs(&self) -> impl ExactSizeIterator<Item = [u32; 2]> + Clone + '_ {
        self.list.iter().map(|contact| contact.pair)
    }

    /// Measures the borders of up to a batch of pairs, which must touch.
    pub fn borders(&self, vectors: Vectors, pairs: &[[u32; 2]]) -> Borders {
        let mut places = [0; BATCH];
        dispatch!(vectors.any_level(), simd => {
            for (place, &pair) in places.iter_mut().zip(pairs) {
                *place = self.index.find(simd, pair);
            }
        });
        vectors.run(
            #[inline(always)]
            || {
                let [
                    length,
                    steps,
                    textures,
                    edges,
                    outline,
                    texture,
                    other_outline,
                    other_texture,
                ] = columns(
                    vectors,
                    pairs.len(),
                    #[inline(always)]
                    |i| {
                        let Contact { pair, length, steps, textures, edges } =
                            self.list[places[i] as usize];
                        let regions = pair.map(|label| self.regions[label as usize]);
                        bytemuck::cast([[length, steps, textures, edges], bytemuck::cast(regions)])
                    },
                );
                let mut borders =
                    Borders { share: length, step: length, sharpness: length, edge: length };
                for i in 0..BATCH {
                    let [length, steps, textures, edges] =
                        [length[i], steps[i], textures[i], edges[i]]
                            .map(|sum| sum.to_bits() as f32);
                    let (per_side, within) = (1.0 / length, texture[i] + other_texture[i]);
                    borders.share[i] = length / at_most(outline[i], other_outline[i]);
                    borders.edge[i] = edges * per_side / 255.0;
                    borders.step[i] = steps * per_side * self.scales[0];
                    borders.sharpness[i] = (textures * per_side - within) / 2.0 * self.scales[1];
                }
                borders
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::testing::{Dice, place, recount};

    /// Each pair's length, steps and textures, side by side from the definition.
    fn by_definition(features: &Features, lattice: &Lattice) -> BTreeMap<[u32; 2], [u32; 3]> {
        let grid = features.grid;
        let at = |[x, y, z]: [isize; 3]| {
            let is_inside = (0..3).all(|i| ([x, y, z][i] as usize) < grid.lengths()[i]);
            is_inside.then(|| (z as usize * grid.height + y as usize, x as usize))
        };
        let label = |place| at(place).map_or(NONE, |(y, x)| lattice.row(y)[x]);
        let value =
            |place, lane: usize| at(place).map_or(0, |(y, x)| i32::from(features.row(y)[x][lane]));
        let mut sums = BTreeMap::<_, [u32; 3]>::new();
        for near in (0..grid.pixels()).map(|pixel| place(grid, pixel).map(|it| it as isize)) {
            for axis in 0..3 {
                let along =
                    |steps: isize| [0, 1, 2].map(|i| near[i] + steps * isize::from(i == axis));
                let (next, a, b) = (along(1), label(near), label(along(1)));
                if a != b && a.max(b) != NONE {
                    let or = |place, other| if label(place) == NONE { other } else { place };
                    let line = [or(along(-1), near), near, next, or(along(2), next)];
                    let [p, q, r, s] = line.map(|at| value(at, 0));
                    let more =
                        [1, (p + q).abs_diff(r + s), (value(near, 1) + value(next, 1)) as u32];
                    sums.entry([a.min(b), a.max(b)])
                        .or_default()
                        .iter_mut()
                        .zip(more)
                        .for_each(|(sum, more)| *sum += more);
                }
            }
        }
        sums
    }

    #[test]
    fn the_sums_are_those_of_every_side_before_and_after_merges() {
        let mut dice = Dice::new(12);
        for case in 0..60 {
            let exec = Executor::new(Some(1 + case % 3));
            let grid = dice.grid(14, true);
            let (mut lattice, regions) = match case % 4 {
                3 => dice.partition_of(grid, case % 3 == 0),
                _ => dice.partition(if case < 3 { 150 } else { 12 }, 150, case % 2 == 0),
            };
            let mut features = Features::zeroed(*lattice.grid(), 2).unwrap();
            features.has_texture = true;
            features
                .values
                .fill_with(|| [dice.below(999) as i16 - 500, dice.below(99) as i16, 0, 0]);
            let model = Model::new(Default::default(), 1.0, &features, 9.0);
            let statistics = recount(&features, &lattice, regions);
            let mut contacts =
                Contacts::find(&exec, &features, &lattice, &model, &statistics).unwrap();
            for _ in 0..2 {
                let found =
                    contacts.list.iter().map(|it| (it.pair, [it.length, it.steps, it.textures]));
                let expected = by_definition(&features, &lattice);
                assert_eq!(
                    (found.len(), BTreeMap::from_iter(found)),
                    (expected.len(), expected.clone())
                );
                for (&pair, &[length, steps, _]) in expected.iter().take(9) {
                    let outline = |label| {
                        expected
                            .iter()
                            .filter(|(pair, _)| pair.contains(&label))
                            .map(|(_, sums)| sums[0])
                            .sum::<u32>()
                    };
                    let border = contacts.borders(exec.vectors(), &[pair]);
                    assert_eq!(
                        border.share[0],
                        length as f32 / outline(pair[0]).min(outline(pair[1])) as f32
                    );
                    assert!(
                        (border.step[0] / contacts.scales[0] * length as f32 - steps as f32).abs()
                            < 0.5
                    );
                }
                let renamed: Vec<_> = (0..regions as u32).map(|label| label / 3 * 3).collect();
                lattice.relabel(&exec, &renamed).unwrap();
                contacts.rename(&exec, &renamed, &statistics).unwrap();
            }
        }
    }
}
