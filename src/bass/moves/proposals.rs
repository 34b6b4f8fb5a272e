//! The two ways in which a region may be split.

use crate::bass::tuned::tuned;
use crate::image::{Features, Grid};
use crate::labels::Run;
use crate::space::{Line, RowRun, RunRows, cut, valid_pieces};
use crate::stats::PlaceMoments;
use crate::{Result, memory};

tuned! {
    /// A region has *two clear tones* if thresholding a channel at the middle of its range leaves
    /// less than this share of the channel's scatter.
    TONE_SCATTER = 0.12;
}

#[derive(Default)]
pub struct Proposal {
    /// The runs that leave the region, each labelled with its new part, from 1.
    pub runs: Vec<RowRun>,
    pub new_parts: usize,
}

impl Proposal {
    /// Cuts along `ridge` if there is one. Otherwise cuts through the centroid, across the axis on
    /// which the region is physically longest. The region must have at least two pixels.
    pub fn straight(
        grid: Grid,
        region: &[RowRun],
        place: &PlaceMoments,
        ridge: Option<Line>,
    ) -> Result<Self> {
        let extent =
            |axis: usize| place.scatter[[0, 2, 5][axis]] * grid.spacing[axis] * grid.spacing[axis];
        let mut axes = [0, 1, 2];
        axes.sort_by(|&a, &b| extent(b).total_cmp(&extent(a)));
        // The exact mean is a multiple of 1 / n. Adding half of that guards against a whole number
        // that was rounded down.
        let lines =
            axes.map(|axis| Line { axis, at: (place.mean[axis] + 0.5 / place.n) as u32 + 1 });
        // Far from the origin, rounding can hide which axis a tiny region lies along, so try each.
        let mut runs = Vec::new();
        for line in ridge.into_iter().chain(lines) {
            if runs.is_empty() {
                runs = cut(grid, region, line)?;
            }
        }
        runs.iter_mut().for_each(|(_, run)| run.label = 1);
        Ok(Self { runs, new_parts: 1 })
    }

    /// If the region has two clear tones in `channel`, divides it into the valid connected parts of
    /// each tone. Otherwise proposes no new part. This finds small marks and sharp edges that a
    /// reduced image hides.
    pub fn by_tone(features: &Features, region: &[RowRun], channel: usize) -> Result<Self> {
        let lanes = features.lanes;
        let values = |&(y, run): &RowRun| {
            let pixels = &features.flat_row(y as usize)
                [run.start as usize * lanes..run.end as usize * lanes];
            pixels.chunks_exact(lanes).map(move |pixel| pixel[channel])
        };
        let widen = |(low, high): (i16, i16), value: i16| (low.min(value), high.max(value));
        let (low, high) = region.iter().flat_map(values).fold((i16::MAX, i16::MIN), widen);
        let middle = low + (low.abs_diff(high) / 2) as i16;
        let mut tones = [[0.0; 3]; 2];
        for value in region.iter().flat_map(values) {
            let ([n, sum, squares], value) =
                (&mut tones[usize::from(value > middle)], f64::from(value));
            (*n, *sum, *squares) = (*n + 1.0, *sum + value, *squares + value * value);
        }
        let scatter = |[n, sum, squares]: [f64; 3]| squares - sum * sum / n.max(1.0);
        let whole = scatter(std::array::from_fn(|i| tones[0][i] + tones[1][i]));
        if scatter(tones[0]) + scatter(tones[1]) >= TONE_SCATTER.get() * whole {
            return Ok(Self::default());
        }

        // Here a run's label is its tone.
        let mut rows = RunRows::with_capacity(features.grid, 2 * region.len())?;
        for whole in region {
            let mut last_tone = None;
            for (x, tone) in (whole.1.start..).zip(values(whole).map(|value| value > middle)) {
                if last_tone.replace(tone) != Some(tone) {
                    rows.push(whole.0, Run { start: x, end: x, label: tone.into() })?;
                }
                rows.runs.last_mut().expect("a run was begun").end += 1;
            }
        }
        let (parts, count) = valid_pieces(&rows, || Ok(()))?;
        let mut leaving = memory::with_capacity(parts.len())?;
        let numbered = rows.iter().zip(parts).map(|((y, run), label)| (y, Run { label, ..run }));
        leaving.extend(numbered.filter(|(_, run)| run.label > 0));
        Ok(Self { runs: leaving, new_parts: count - 1 })
    }
}
