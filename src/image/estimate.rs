//! Choosing an image's scaling from a bounded sample.

use super::band::{Band, Survey, quantile};
use super::components::{self, FREE_CHANNELS, MAX_CHANNELS};
use super::features::count_present;
use super::linear::map_rows;
use super::raster::{Number, Raster};
use super::sample::{MARKS, Mark, Pair, Sampler};
use super::scaling::Scaling;
use crate::exec::Executor;
use crate::{Result, memory};

/// What takes 8-bit codes back from other types: as they were, from 0..1, and from 16 bits.
const SRGB_FACTORS: [f64; 3] = [1.0, 255.0, 1.0 / 257.0];
/// The cost of a sampled pair in one band, in multiplications.
const PAIR_COST: usize = 100;

/// A band that is not constant, and the pixels that show it where the sample would not.
struct Varying {
    band: Band,
    values: Vec<[f64; 2]>,
    marks: Vec<Mark>,
}

impl Scaling {
    /// Only the pixels where `mask` is true have a say, and they must be finite.
    pub fn estimate(exec: &Executor, raster: &Raster, mask: Option<&[bool]>) -> Result<Self> {
        let (bands, bytes) = (raster.bands(), raster.number() == Number::U8);
        if bytes && bands == 3 {
            return Ok(Self::Srgb { factor: 1.0 });
        }
        let sampler = Sampler { raster, mask };
        let pairs = sampler.pairs();
        if pairs.is_empty() {
            return Ok(Self::Linear { bands: vec![], weights: vec![vec![]] });
        }
        let survey = |indices: std::ops::Range<usize>| {
            let indices: Vec<_> = indices.collect();
            map_rows(exec, &indices, PAIR_COST * pairs.len(), |&i| Survey::new(raster, &pairs, i))
        };
        let many = bands > FREE_CHANNELS;

        let later = varying(exec, sampler, survey(3..bands)?, many)?;
        if bands >= 3 && later.is_empty() {
            let holds_codes = |&factor: &f64| bytes || holds_codes(raster, &pairs, factor);
            if let Some(factor) = SRGB_FACTORS.into_iter().find(holds_codes) {
                return Ok(Self::Srgb { factor });
            }
        }
        let mut found = varying(exec, sampler, survey(0..bands.min(3))?, later.len() > 1)?;
        found.extend(later);
        if found.is_empty() {
            return Ok(blank(survey(0..bands)?));
        }

        let sample = Sample::new(pairs.len(), &found);
        let table =
            map_rows(exec, &found, PAIR_COST * pairs.len(), |band| sample.row(raster, band))?;
        let bands: Vec<_> = found.iter().map(|varying| varying.band).collect();
        let mut weights = components::weights(exec, table, sample.fitted())?;
        if weights.is_empty() {
            weights.push(vec![1.0; bands.len()]);
        }
        Ok(Self::Linear { bands, weights })
    }
}

/// Drops the constant bands. One that looks blank is searched in full for marks: always if it is
/// flat, and if it is noisy where it might be dropped as noise.
fn varying(
    exec: &Executor,
    sampler: Sampler,
    surveys: Vec<Survey>,
    may_drop: bool,
) -> Result<Vec<Varying>> {
    let is_blank = |survey: &Survey| survey.band.is_flat() || (survey.noisy && may_drop);
    let blank: Vec<_> = surveys.iter().filter(|s| is_blank(s)).map(|s| s.band).collect();
    let mut found = sampler.marks(exec, &blank)?.into_iter();
    let mut kept = Vec::new();
    for survey in surveys {
        let mut marks = is_blank(&survey).then(|| found.next()).flatten().unwrap_or_default();
        let Survey { mut band, values, .. } = survey;
        if !band.is_flat() || marks.iter().any(|mark| !mark.alone) {
            marks.retain(|mark| !mark.alone);
        }
        if band.is_flat() {
            if marks.is_empty() {
                continue;
            }
            let pairs: Vec<_> = marks.iter().map(|mark| mark.pair).collect();
            let marked = band.sample(sampler.raster, &pairs)?;
            let contrasts = marked.iter().map(|pair| (pair[0] - band.centre).abs());
            band = band.with_contrast(quantile(contrasts, 0.49));
        }
        kept.push(Varying { band, values, marks });
    }
    Ok(kept)
}

/// Whether the first three bands are plainly an 8-bit picture in another type: all but a few
/// values are whole codes, and each band uses many.
fn holds_codes(raster: &Raster, pairs: &[Pair], factor: f64) -> bool {
    // Enough for half-precision floats.
    const SLACK: f64 = 0.07;
    (0..3).all(|band| {
        let (mut used, mut strays) = ([false; 256], 0);
        for pair in pairs {
            let value = raster.value(pair[0], band, 0.0) * factor;
            let code = (value + 0.5) as u8;
            if (value - f64::from(code)).abs() <= SLACK {
                used[usize::from(code)] = true;
            } else if strays < pairs.len() / 100 {
                strays += 1;
            } else {
                return false;
            }
        }
        used.iter().filter(|&&used| used).count() >= 32
    })
}

/// For a flat image. Applied to another image, it shows whatever differs at full contrast.
fn blank(surveys: Vec<Survey>) -> Scaling {
    let bands: Vec<_> = surveys.iter().map(|s| s.band.with_contrast(f64::MIN_POSITIVE)).collect();
    // Unequal, so that bands seldom cancel.
    let weights = (0..bands.len()).map(|band| 4.0 / (1.0 + (band % 7) as f32).sqrt()).collect();
    Scaling::Linear { bands, weights: vec![weights] }
}

/// The pairs from which the components are found: two halves, each followed by all the marks.
struct Sample {
    halves: [Vec<usize>; 2],
    marks: Vec<Pair>,
}

impl Sample {
    fn new(pairs: usize, found: &[Varying]) -> Self {
        // A hot value would blur the bands' correlations. Its pair goes, unless too few are left.
        let mut usable = vec![true; pairs];
        for Varying { band, values, .. } in found {
            for (usable, &[a, b]) in usable.iter_mut().zip(values) {
                *usable &= band.is_beyond(a) == band.is_beyond(b);
            }
        }
        if 2 * count_present(&usable) <= pairs {
            usable.fill(true);
        }
        let marked = found.iter().filter(|band| !band.marks.is_empty()).take(2 * MAX_CHANNELS);
        let marks = marked.flat_map(|band| band.marks.iter().cycle().take(MARKS));
        Self {
            halves: [0, 1].map(|first| (first..pairs).step_by(2).filter(|&i| usable[i]).collect()),
            marks: marks.map(|mark| mark.pair).collect(),
        }
    }

    /// How many values of a row make its first half.
    fn fitted(&self) -> usize {
        2 * (self.halves[0].len() + self.marks.len())
    }

    /// One band's standardised values, in which any hot pixel left takes its neighbour's.
    fn row(&self, raster: &Raster, Varying { band, values, .. }: &Varying) -> Result<Vec<f32>> {
        let marks = band.sample(raster, &self.marks)?;
        let mut row = memory::with_capacity(2 * values.len() + 4 * marks.len())?;
        for half in &self.halves {
            for &[a, b] in half.iter().map(|&pair| &values[pair]).chain(&marks) {
                let (a, b) = match (band.is_beyond(a), band.is_beyond(b)) {
                    (true, false) => (b, b),
                    (false, true) => (a, a),
                    _ => (a, b),
                };
                row.extend([band.standardise(a), band.standardise(b)]);
            }
        }
        Ok(row)
    }
}
