//! The two ways in which a region may be split.

use crate::bass::tuned::tuned;
use crate::image::Features;
use crate::labels::{Run, valid_pieces};
use crate::space::plane::{Line, RowRun, cut};
use crate::stats::PlaceSums;
use crate::{Result, memory};

tuned! {
    /// Two tones are clear if dividing between them leaves less than this share of the scatter.
    TONE_SCATTER = 0.12;
}

#[derive(Default)]
pub struct Proposal {
    /// The runs that leave the region, each labelled with its new part, from 1.
    pub runs: Vec<RowRun>,
    pub new_parts: usize,
}

impl Proposal {
    /// Cuts along a `ridge`, or else through the centroid, across the longer axis. The region has
    /// at least two pixels.
    pub fn straight(region: &[RowRun], sums: &PlaceSums, ridge: Option<Line>) -> Result<Self> {
        let [xx, _, yy] = sums.moments().scatter;
        let lines =
            [Line::Column((sums.x / sums.n + 1) as u32), Line::Row((sums.y / sums.n + 1) as u32)];
        // Far from the origin, rounding can hide which axis a tiny region lies along.
        let mut runs = Vec::new();
        for line in
            ridge.into_iter().chain([lines[usize::from(yy > xx)], lines[usize::from(yy <= xx)]])
        {
            if runs.is_empty() {
                runs = cut(region, line)?;
            }
        }
        runs.iter_mut().for_each(|(_, run)| run.label = 1);
        Ok(Self { runs, new_parts: 1 })
    }

    /// Divides a region of two clear tones in a channel into as many parts as that makes, and any
    /// other into none. This finds marks and sharp edges that a reduced image hides.
    pub fn by_tone(features: &Features, region: &[RowRun], channel: usize) -> Result<Self> {
        let quads = features.quads();
        let values = |&(y, run): &RowRun| {
            let pixels =
                &features.row(y as usize)[run.start as usize * quads..run.end as usize * quads];
            pixels.chunks_exact(quads).map(move |pixel| pixel[channel / 4][channel % 4])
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
        let (mut runs, mut row_starts): (Vec<Run>, _) = (Vec::new(), Vec::new());
        for row in region.chunk_by(|a, b| a.0 == b.0) {
            memory::push(&mut row_starts, runs.len())?;
            for whole in row {
                let mut last_tone = None;
                for (x, tone) in (whole.1.start..).zip(values(whole).map(|value| value > middle)) {
                    if last_tone.replace(tone) != Some(tone) {
                        memory::push(&mut runs, Run { start: x, end: x, label: tone.into() })?;
                    }
                    runs.last_mut().expect("a run was begun").end += 1;
                }
            }
        }
        memory::push(&mut row_starts, runs.len())?;
        let (parts, count) = valid_pieces(&runs, &row_starts, || Ok(()))?;
        let rows = (region[0].0..).zip(row_starts.windows(2));
        let placed =
            rows.flat_map(|(y, ends)| runs[ends[0]..ends[1]].iter().map(move |&run| (y, run)));
        let mut leaving = memory::with_capacity(runs.len())?;
        let numbered = placed.zip(parts).map(|((y, run), label)| (y, Run { label, ..run }));
        leaving.extend(numbered.filter(|(_, run)| run.label > 0));
        Ok(Self { runs: leaving, new_parts: count - 1 })
    }
}
