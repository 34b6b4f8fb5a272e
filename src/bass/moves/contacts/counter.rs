//! The scan of a label map for its borders.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::Contact;
use crate::hashing::slot;
use crate::image::{Features, Grid};
use crate::labels::{Lattice, NONE, for_each_difference};
use crate::{Result, memory};

/// How many pairs the cache holds, for an image and for a volume. Both are powers of two.
const CACHE: [usize; 2] = [1024, 4096];
/// The cap on a pixel side's weight, however oblong the pixels are.
const MOST_WEIGHT: f64 = 8.0;

/// Sums the contacts in a strip of rows. A scan meets the same few pairs again and again, so they
/// are summed in a small cache. A pair is listed twice only if it was evicted in between.
pub struct Counter {
    cache: Vec<Contact>,
    evicted: Vec<Contact>,
    /// The channel that is summed as the texture.
    texture: usize,
    /// The weight of a pixel side across each axis, roughly proportional to its physical area.
    weights: [u32; 3],
}

impl Counter {
    pub fn new(texture: usize, grid: &Grid) -> Result<Self> {
        let cache = memory::zeroed(CACHE[usize::from(grid.is_volume)])?;
        let longest = grid.spacing[..grid.axes()].iter().copied().fold(1.0, f64::max);
        let weights =
            grid.spacing.map(|step| (longest.min(MOST_WEIGHT) / step).round().max(1.0) as u32);
        Ok(Self { cache, evicted: Vec::new(), texture, weights })
    }

    /// Adds the borders between the pixels of row `y` and their neighbours to the right, below and
    /// in the next plane. If `STEERED` is false, there must be no edge map, zones or spacing.
    #[inline(always)]
    pub fn add_row<const STEERED: bool>(
        &mut self,
        features: &Features,
        lattice: &Lattice,
        y: usize,
        lanes: usize,
    ) -> Result<()> {
        let (grid, width, texture) =
            (features.grid, features.grid.width, self.texture.min(lanes - 1));
        let Self { cache, evicted, weights, .. } = self;
        let last_slot = cache.len() - 1;
        let cache = &mut cache[..=last_slot];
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
                let cached = &mut cache[slot(bytemuck::cast(pair), last_slot + 1)];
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

    pub fn finish(mut self) -> Result<Vec<Contact>> {
        self.evicted.try_reserve(self.cache.len())?;
        self.evicted.extend(self.cache.iter().copied().filter(Contact::is_real));
        Ok(self.evicted)
    }
}
