//! The few classes that a region may have, and what speaks against each.

use std::array::from_fn;

use bytemuck::Zeroable;

use super::examples::Gallery;
use super::exits::exits;
use super::graph::Graph;
use super::paths::{NEAREST, Path, search};
use super::strokes::Strokes;
use crate::exec::{Executor, vectorised};
use crate::kernels::likeness::{BATCH, Lanes};
use crate::kernels::math::ln;
use crate::labels::NONE;
use crate::{Result, memory};

pub const SLOTS: usize = NEAREST + 1;
pub const CUES: usize = 9;
/// The places of two cues. The method's page lists them all.
pub const BY_COLOUR: usize = 0;
pub const BY_LOOK: usize = 1;
/// All but the last three cues are logarithms.
const LOGARITHMS: usize = 6;

#[derive(Clone, Copy, Zeroable)]
pub struct Candidates {
    /// The nearest classes, and then those of the others that look most alike. If there are too few
    /// classes, the last are `NONE`.
    pub classes: [u32; SLOTS],
    pub cues: [[f32; SLOTS]; CUES],
}

impl Candidates {
    pub fn of_all(exec: &Executor, graph: &Graph, strokes: &Strokes) -> Result<Vec<Self>> {
        let (gallery, vectors) = (&Gallery::new(exec, &graph.looks, strokes)?, exec.vectors());
        let paths = search(exec, graph, strokes, &exits(exec, graph, strokes, gallery)?)?;
        let mut all = memory::zeroed::<Self>(paths.len())?;
        let len = gallery.task_len(exec, all.len());
        let tasks = all.chunks_mut(len).zip(paths.chunks(len)).enumerate();
        exec.try_map(tasks, |(task, (all, paths))| {
            let mut viewer = gallery.viewer(vectors, &graph.looks)?;
            let batches = all.chunks_mut(BATCH).zip(paths.chunks(BATCH));
            for (first, (batch, paths)) in (task * len..).step_by(BATCH).zip(batches) {
                let distances = viewer.distances(first..first + batch.len());
                for (lane, (candidates, paths)) in batch.iter_mut().zip(paths).enumerate() {
                    *candidates = Self::choose(paths, distances, lane);
                }
                take_logarithms(vectors, batch);
            }
            Ok(())
        })?;
        Ok(all)
    }

    /// The slots that have a class.
    pub fn slots(&self) -> std::ops::Range<usize> {
        0..self.classes.iter().filter(|&&class| class != NONE).count()
    }

    /// A class that has no path counts as being as far as the last that has one.
    fn choose(paths: &[Path; NEAREST], distances: &[[Lanes; 4]], lane: usize) -> Self {
        let mut chosen = Self { classes: [NONE; SLOTS], cues: [[1.0; SLOTS]; CUES] };
        let mut last = Path::START;
        for slot in 0..SLOTS.min(distances.len()) {
            let path = paths.get(slot).filter(|path| path.class != NONE);
            last = *path.unwrap_or(&last);
            let class = path.map_or_else(|| chosen.most_alike(distances, lane), |path| path.class);
            let [colour, look, nearest, gaussian] = from_fn(|i| distances[class as usize][i][lane]);
            let Path { cost, length, barrier, .. } = last;
            let lacks_path = f32::from(path.is_none());
            // The root lets a wholly different colour outweigh any path, which no logarithm would.
            let (cost, length, root) = (cost + 0.3, length + 1.0, colour.sqrt());
            let cues = [colour, look, nearest, gaussian, cost, length, barrier, lacks_path, root];
            chosen.classes[slot] = class;
            chosen.cues.iter_mut().zip(cues).for_each(|(row, cue)| row[slot] = cue);
        }
        chosen
    }

    /// Of the classes that are not yet candidates.
    fn most_alike(&self, distances: &[[Lanes; 4]], lane: usize) -> u32 {
        let mut best = (f32::INFINITY, NONE);
        for (class, found) in (0..).zip(distances) {
            let distance = found[BY_COLOUR][lane] * found[BY_LOOK][lane];
            if distance <= best.0 && !self.classes.contains(&class) {
                best = (distance, class);
            }
        }
        best.1
    }
}

vectorised!(
    fn take_logarithms<S: Simd>(_: S, batch: &mut [Candidates]) {
        for candidates in batch {
            let cues = candidates.cues[..LOGARITHMS].as_flattened_mut();
            cues.iter_mut().for_each(|cue| *cue = ln(*cue));
        }
    }
);
