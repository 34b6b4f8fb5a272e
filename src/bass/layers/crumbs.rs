//! The *crumbs* that reopened gaps cut off the regions.
//!
//! Nearly every ragged mask leaves a few. Merging them would take the statistics and the borders of
//! the whole layer, so their pixels join the regions beside them one by one instead.

use super::Lineage;
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::{Lattice, NONE};
use crate::regions::{Piece, Pieces};
use crate::space::{Cube, label_pieces, rows_around};
use crate::{Result, memory};

/// A crumb has less than this share of the mean area, and fewer pixels than `CRUMB_AREA`. The
/// largest piece of a region is one only if it is also below the lower limit on area.
const CRUMB_SHARE: f64 = 0.06;
const CRUMB_AREA: f64 = 32.0;

/// Which pieces are crumbs.
#[derive(Clone, Copy)]
pub struct Crumbs {
    below: u32,
    min_area: usize,
}

impl Crumbs {
    /// For regions of this mean `area`. There are none if the lower limit on area is higher than any
    /// crumb's share, since balancing then follows anyway and knows which regions have room.
    pub fn new(area: f64, min_area: usize) -> Self {
        let share = (CRUMB_SHARE * area).ceil();
        let below = if min_area as f64 > share { 0 } else { share.min(CRUMB_AREA) as u32 };
        Self { below, min_area }
    }

    pub fn are_absorbed(self) -> bool {
        self.below > 0
    }
}

/// As `label_pieces` for labels below `regions`, but crumbs join their neighbours where they can.
pub fn label_without_crumbs(
    exec: &Executor,
    features: &Features,
    lattice: &mut Lattice,
    regions: usize,
    Crumbs { below, min_area }: Crumbs,
) -> Result<Vec<Piece>> {
    let pieces = Pieces::find(exec, lattice)?;
    let heirs = Lineage::founded(regions)?.of_pieces(&pieces.list)?;
    let is_crumb = |piece: usize| {
        let area = pieces.list[piece].area;
        area < below && (heirs.0[piece] == NONE || (area as usize) < min_area)
    };

    // The crumbs come last, so that the others keep their numbers when they are gone.
    let count = pieces.list.len();
    let kept = (0..count).filter(|&piece| !is_crumb(piece)).count();
    let (mut list, mut next) = (memory::filled(count, Piece::default())?, [0, kept]);
    let numbers = memory::collect((0..count).map(|piece| {
        let next = &mut next[usize::from(is_crumb(piece))];
        list[*next] = pieces.list[piece];
        std::mem::replace(next, *next + 1) as u32
    }))?;
    pieces.paint(exec, lattice, |piece| numbers[piece as usize])?;
    let mut pixels = memory::with_capacity(list[kept..].iter().map(|it| it.area as usize).sum())?;
    for y in 0..lattice.rows() {
        exec.checkpoint_at(y)?;
        for (run, _) in pieces.row(y).filter(|it| numbers[it.1 as usize] as usize >= kept) {
            pixels.extend((run.start..run.end).map(|x| [x, y as u32]));
        }
    }
    drop((pieces, heirs, numbers));

    loop {
        let (before, mut left) = (pixels.len(), 0);
        for index in 0..before {
            exec.checkpoint_at(index)?;
            let [x, y] = pixels[index].map(|it| it as usize);
            if let Some(host) = host(features, lattice, [x, y], kept as u32) {
                lattice.row_mut(y)[x] = host;
                list[host as usize].area += 1;
            } else {
                (pixels[left], left) = (pixels[index], left + 1);
            }
        }
        pixels.truncate(left);
        if left == 0 {
            list.truncate(kept);
            return Ok(list);
        } else if left == before {
            break;
        }
    }
    drop(pixels);
    let mut parts = label_pieces(exec, lattice)?;
    parts.iter_mut().for_each(|part| part.label = list[part.label as usize].label);
    Ok(parts)
}

/// The label of the most similar neighbour that can take a pixel: one below `hosts`, of its zone,
/// and for which it is a simple point.
fn host(features: &Features, lattice: &Lattice, [x, y]: [usize; 2], hosts: u32) -> Option<u32> {
    let grid = features.grid;
    let own = y * grid.width + x;
    let in_row = [x.wrapping_sub(1), x + 1].map(|x| (x < grid.width).then_some((x, y)));
    let others =
        [(0, -1), (0, 1), (-1, 0), (1, 0)].map(|(dz, dy)| Some((x, grid.beside(y, dz, dy)?)));
    let sides = in_row.into_iter().chain(others).flatten();
    let offers =
        sides.map(|(x, y)| (y * grid.width + x, lattice.row(y)[x])).filter(|&(at, label)| {
            label < hosts
                && features.zones.as_ref().is_none_or(|zones| zones[at] == zones[own])
                && Cube::of(&rows_around(lattice, y), x, label).is_simple()
        });
    let distance = |at: usize| -> u64 {
        let channels = features.pixel(own).flatten().zip(features.pixel(at).flatten());
        channels.map(|(a, b)| u64::from(a.abs_diff(b)).pow(2)).sum()
    };
    offers.min_by_key(|&(at, _)| distance(at)).map(|(_, label)| label)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Grid;

    #[test]
    fn a_crumb_joins_its_most_similar_neighbour_and_an_island_stays() {
        let (exec, grid) = (Executor::new(Some(1)), Grid::plane(1, 200));
        let runs = [(0, 60), (NONE, 1), (1, 60), (0, 1), (2, 76), (NONE, 1), (2, 1)];
        let labels = Vec::from_iter(runs.into_iter().flat_map(|(label, len)| vec![label; len]));
        let mut features = Features::zeroed(grid, 1).unwrap();
        features.values[121..].fill([100, 0, 0, 0]);
        let fill = |_, row: &mut [u32]| row.copy_from_slice(&labels);
        let mut lattice = Lattice::from_rows(&exec, grid, fill).unwrap();
        let pieces =
            label_without_crumbs(&exec, &features, &mut lattice, 3, Crumbs::new(66.0, 1)).unwrap();
        let expected = [(0, 60), (1, 60), (2, 77), (2, 1)];
        assert_eq!(pieces, expected.map(|(label, area)| Piece { label, area }));
        assert_eq!([121, 199].map(|x| lattice.row(0)[x]), [2, 3]);
    }
}
