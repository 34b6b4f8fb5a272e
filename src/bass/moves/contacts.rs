//! Sums along the border of each two regions that touch, kept current through merges.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use crate::bass::Model;
use crate::bass::batch::{BATCH, columns};
use crate::bass::math::at_most;
use crate::bass::model::Borders;
use crate::exec::{Executor, Vectors};
use crate::image::{Features, Grid, UNIT};
use crate::labels::{Lattice, NONE, for_each_difference};
use crate::stats::Statistics;
use crate::{Result, memory};

const CACHE: usize = 1024;
const MOST_WEIGHT: f64 = 8.0;
/// Slots of the index for each contact, at least.
const SLACK: usize = 3;

/// The sums wrap around, as they must to be the same in any order. Only a border of some million
/// pixels gets that far.
#[derive(Clone, Copy, Debug, PartialEq, Zeroable)]
struct Contact {
    /// The lower label first.
    pair: [u32; 2],
    length: u32,
    /// Of the first channel's steps across the border.
    steps: u32,
    /// Of the texture on both sides.
    textures: u32,
    /// Of the edge map, on the side where it is higher.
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
    /// A hash table of places in the list, counted from 1.
    index: Vec<u32>,
    /// Each region's length of border with the others, and its mean texture.
    regions: Vec<[f32; 2]>,
    /// What turns the first channel and the texture into expected spreads.
    scales: [f32; 2],
    texture: Option<usize>,
    /// No more contacts are expected than so many for each region. In a plane there never are.
    degree: usize,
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
        let bands =
            exec.try_map(exec.ranges(features.grid.rows(), 2 * features.grid.width), |rows| {
                let mut counter = Counter::new(texture.unwrap_or(0), &features.grid)?;
                for y in rows {
                    vectors.run(
                        #[inline(always)]
                        || match is_usual {
                            true => counter.add_row::<false>(features, lattice, y, 4),
                            false => counter.add_row::<true>(features, lattice, y, features.lanes),
                        },
                    )?;
                }
                counter.finish()
            })?;
        let scale = |channel: usize| {
            1.0 / (model.channels[channel].expected_variance().sqrt() as f32 * UNIT)
        };
        let scales = [scale(0), texture.map_or(0.0, scale)];
        let degree = if features.grid.is_volume { 10 } else { 3 };
        let mut contacts = Self {
            list: Vec::new(),
            index: Vec::new(),
            regions: Vec::new(),
            scales,
            texture,
            degree,
        };
        contacts.collect(exec, &bands, statistics, |label| label)?;
        Ok(contacts)
    }

    /// Follows merges, after which each label is its entry of `renamed`.
    pub fn rename(
        &mut self,
        exec: &Executor,
        renamed: &[u32],
        statistics: &Statistics,
    ) -> Result<()> {
        let list = std::mem::take(&mut self.list);
        self.collect(exec, &[list], statistics, |label| renamed[label as usize])
    }

    fn collect(
        &mut self,
        exec: &Executor,
        parts: &[Vec<Contact>],
        statistics: &Statistics,
        name: impl Fn(u32) -> u32 + Copy,
    ) -> Result<()> {
        let most =
            parts.iter().map(Vec::len).sum::<usize>().min(self.degree * statistics.regions());
        self.index = memory::zeroed((SLACK * most).max(4).next_power_of_two())?;
        self.list = memory::zeroed(most + 3)?;
        let (mut outlines, mut len): (Vec<u32>, _) = (memory::zeroed(statistics.regions())?, 1);
        for (turn, part) in parts.iter().flatten().enumerate() {
            exec.checkpoint_at(turn)?;
            let [a, b] = part.pair.map(name);
            if len as usize > most + 1 {
                self.degree *= 2;
                return self.collect(exec, parts, statistics, name);
            }
            if a != b {
                let pair = [a.min(b), a.max(b)];
                let slot = self.slot_of(pair);
                let is_new = self.index[slot] == 0;
                self.index[slot] = select_unpredictable(is_new, len, self.index[slot]);
                len += u32::from(is_new);
                let contact = &mut self.list[self.index[slot] as usize];
                contact.pair = pair;
                contact.absorb(part);
                pair.into_iter().for_each(|label| outlines[label as usize] += part.length);
            }
        }
        self.list.truncate(len as usize);
        let texture = |region: usize| {
            let sum =
                self.texture.map_or(0, |at| statistics.colours_of(region)[at / 4].values[at % 4]);
            sum as f32 / statistics.places[region].n as f32
        };
        let describe = |(region, outline): (usize, u32)| [outline as f32, texture(region)];
        self.regions = memory::collect(outlines.into_iter().enumerate().map(describe))?;
        Ok(())
    }

    /// The slot that holds a pair, or else would. Nearby labels get nearby slots, to spare the
    /// cache; but only at first, or a region with many neighbours would clog its part of the table.
    #[inline(always)]
    fn slot_of(&self, pair @ [a, b]: [u32; 2]) -> usize {
        let (last, spread) = (self.index.len() - 1, if self.degree > 3 { 32 } else { 8 });
        let mut slot = spread * a as usize + (b as usize & (spread - 1));
        loop {
            let place = self.index[slot & last];
            if (place == 0) | (self.list[place as usize].pair == pair) {
                return slot & last;
            }
            slot = slot.wrapping_add(hash(pair) | 1);
        }
    }

    /// Each two regions that touch.
    pub fn pairs(&self) -> impl ExactSizeIterator<Item = [u32; 2]> + Clone + '_ {
        self.list[1..].iter().map(|contact| contact.pair)
    }

    /// For up to a batch of pairs that touch.
    pub fn borders(&self, vectors: Vectors, pairs: &[[u32; 2]]) -> Borders {
        vectors.run(
            #[inline(always)]
            || {
                let mut places = [0; BATCH];
                places
                    .iter_mut()
                    .zip(pairs)
                    .for_each(|(at, &pair)| *at = self.index[self.slot_of(pair)]);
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

#[inline(always)]
fn hash([a, b]: [u32; 2]) -> usize {
    ((u64::from(a) << 32 | u64::from(b)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize
}

/// Sums up a band of rows. A scan meets the same few pairs again and again, so a small cache takes
/// most of the work, and few pairs are listed twice.
struct Counter {
    cache: Box<[Contact; CACHE]>,
    evicted: Vec<Contact>,
    /// The channel that is summed as the texture.
    texture: usize,
    /// What a side across each axis counts for: about its area in space.
    weights: [u32; 3],
}

impl Counter {
    fn new(texture: usize, grid: &Grid) -> Result<Self> {
        let cache = memory::zeroed(CACHE)?.try_into().expect("the cache's length");
        let longest = grid.spacing[..grid.axes()].iter().copied().fold(1.0, f64::max);
        let weights =
            grid.spacing.map(|step| (longest.min(MOST_WEIGHT) / step).round().max(1.0) as u32);
        Ok(Self { cache, evicted: Vec::new(), texture, weights })
    }

    /// The sides to the right of a row's pixels, below them and behind them. `STEERED` says that there may
    /// be an edge map, zones or a spacing.
    #[inline(always)]
    fn add_row<const STEERED: bool>(
        &mut self,
        features: &Features,
        lattice: &Lattice,
        y: usize,
        lanes: usize,
    ) -> Result<()> {
        let (grid, width, texture) =
            (features.grid, features.grid.width, self.texture.min(lanes - 1));
        let Self { cache, evicted, weights, .. } = self;
        evicted.try_reserve(3 * width)?;
        // A step is measured over two pixels on either side, or one where the next has no data.
        let mut add = std::convert::identity(
            #[inline(always)]
            |[a, b]: [u32; 2],
             [p, q]: [usize; 2],
             line: [i16; 4],
             textures: [i16; 2],
             axis: usize| {
                let weight = if STEERED { weights[axis] } else { 1 };
                if STEERED && features.zones.as_ref().is_some_and(|zones| zones[p] != zones[q]) {
                    return;
                }
                let edges: u32 = features
                    .edges
                    .as_ref()
                    .filter(|_| STEERED)
                    .map_or(0, |map| map[p].max(map[q]).into());
                let ([far, near, next, last], pair) = (line.map(i32::from), [a.min(b), a.max(b)]);
                let cached = &mut cache[hash(pair) % CACHE];
                if cached.pair != pair {
                    let old = std::mem::replace(cached, Contact { pair, ..Contact::zeroed() });
                    evicted.extend(Some(old).filter(Contact::is_real));
                }
                let textures = (i32::from(textures[0]) + i32::from(textures[1])) as u32;
                cached.absorb(&Contact {
                    pair,
                    length: weight,
                    steps: weight * (far + near).abs_diff(next + last),
                    textures: textures.wrapping_mul(weight),
                    edges: weight * edges,
                });
            },
        );
        let (own, values) =
            (&lattice.framed_row(y + 1)[..width + 2], &features.flat_row(y)[..width * lanes]);
        for_each_difference(
            &own[1..width],
            &own[2..=width],
            #[inline(always)]
            |x| {
                let (labels, at) = (&own[x..x + 4], x * lanes);
                let far = at - lanes * usize::from(labels[0] != NONE);
                let last = at + lanes + lanes * usize::from(labels[3] != NONE);
                let line = [values[far], values[at], values[at + lanes], values[last]];
                add(
                    [labels[1], labels[2]],
                    [y * width + x, y * width + x + 1],
                    line,
                    [values[at + texture], values[at + lanes + texture]],
                    0,
                );
            },
        );
        for (dz, dy) in [(0, 1), (1, 0)] {
            let Some(next_y) = grid.beside(y, dz, dy) else { continue };
            let [above, below, beyond] =
                [-1, 1, 2].map(|k| &lattice.framed_beside(y, k * dz, k * dy)[..width + 2]);
            let rows = [-1, 0, 1, 2]
                .map(|k| &features.flat_row(grid.towards(y, k * dz, k * dy))[..width * lanes]);
            for_each_difference(
                &own[1..=width],
                &below[1..=width],
                #[inline(always)]
                |x| {
                    let at = x * lanes;
                    let (near, next) = (rows[1][at], rows[2][at]);
                    let far = select_unpredictable(above[x + 1] != NONE, rows[0][at], near);
                    let last = select_unpredictable(beyond[x + 1] != NONE, rows[3][at], next);
                    add(
                        [own[x + 1], below[x + 1]],
                        [y * width + x, next_y * width + x],
                        [far, near, next, last],
                        [rows[1][at + texture], rows[2][at + texture]],
                        1 + dz as usize,
                    );
                },
            );
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Contact>> {
        self.evicted.try_reserve(CACHE)?;
        self.evicted.extend(self.cache.iter().copied().filter(Contact::is_real));
        Ok(self.evicted)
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
                let found = contacts.list[1..]
                    .iter()
                    .map(|it| (it.pair, [it.length, it.steps, it.textures]));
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
