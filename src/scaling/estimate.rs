//! Choosing an image's scaling from a bounded sample.

use super::completion::Completion;
use super::linear::{Matrix, map_rows};
use super::pairs::{MARKS, Mark, PairFinder};
use super::principal::{Analysis, FREE_CHANNELS, MAX_CHANNELS, analyse};
use super::raster::PixelPair;
use super::survey::Survey;
use super::{Band, Number, Raster, Scaling};
use crate::exec::{Executor, Vectors};
use crate::image::count_present;
use crate::kernels::curve::standardise;
use crate::kernels::samples::{count, quantile};
use crate::{Result, memory};

/// The factors that restore 8-bit values from 0..255, from 0..1 and from 16 bits.
const SRGB_FACTORS: [f64; 3] = [1.0, 255.0, 1.0 / 257.0];
/// The cost of a sampled pair in one band, in multiplications.
const PAIR_COST: usize = 100;
/// How often a sample with missing values is completed and analysed again.
const COMPLETIONS: usize = 3;

/// A band that is not constant. If it looked blank in the sample, `marks` are pixels that stand
/// out.
struct Varying {
    band: Band,
    values: Vec<[f64; 2]>,
    marks: Vec<Mark>,
}

impl Varying {
    fn has_extremes(&self, vectors: Vectors) -> bool {
        let (band, values) = (self.band, self.values.as_flattened());
        count(vectors, values, |value| (value < band.low) | (value > band.high)) > 0
    }
}

impl Scaling {
    /// Only the pixels where `mask` is true are used.
    pub fn estimate(exec: &Executor, raster: &Raster, mask: Option<&[bool]>) -> Result<Self> {
        let (bands, bytes) = (raster.bands(), raster.number() == Number::U8);
        let may_be_srgb = bands >= 3 && (1..3).all(|band| raster.weight(band) == raster.weight(0));
        if may_be_srgb && bytes && bands == 3 {
            return Ok(Self { srgb: Some(1.0), ..Self::default() });
        }
        let finder = PairFinder { raster, mask };
        let vectors = exec.vectors();
        let pairs = finder.pairs(exec)?;
        if pairs.is_empty() {
            return Ok(Self { weights: vec![vec![]], ..Self::default() });
        }
        let survey = |indices: std::ops::Range<usize>| {
            let indices: Vec<_> = indices.collect();
            map_rows(exec, &indices, PAIR_COST * pairs.len(), |&i| {
                Survey::new(vectors, raster, &pairs, i)
            })
            .map(|surveys| surveys.into_iter().flatten().collect::<Vec<_>>())
        };
        let many = bands > FREE_CHANNELS;

        let later = varying(exec, finder, survey(3..bands)?, many)?;
        // A photograph stays one beside bands that count for less.
        let is_light = |it: &Varying| raster.weight(it.band.index) < raster.weight(0);
        let mut srgb = None;
        if may_be_srgb && later.iter().all(is_light) {
            let holds_codes = |&factor: &f64| bytes || holds_codes(raster, &pairs, factor);
            if let Some(factor) = SRGB_FACTORS.into_iter().find(holds_codes)
                && (bytes || !has_objects_beyond_codes(exec, finder, factor)?)
            {
                srgb = Some(factor);
            }
        }
        let (photograph, mut found) = (Self { srgb, ..Self::default() }, Vec::new());
        if srgb.is_none() {
            found = varying(exec, finder, survey(0..bands.min(3))?, later.len() > 1)?;
        }
        found.extend(later);
        if found.is_empty() {
            return Ok(if srgb.is_some() { photograph } else { blank(survey(0..bands)?) });
        }

        let sample = Sample::new(vectors, pairs.len(), &found);
        let table = map_rows(exec, &found, PAIR_COST * pairs.len(), |band| {
            sample.row(vectors, raster, band)
        })?;
        let bands: Vec<_> = found.iter().map(|varying| varying.band).collect();
        let unit = srgb.map_or(1.0, |_| raster.weight(0));
        let shares: Vec<_> = bands.iter().map(|band| raster.weight(band.index) / unit).collect();
        let analyse = |table| analyse(exec, table, &shares, sample.fitted(), srgb.is_some());
        let Analysis { mut weights, loadings } = analyse_with_gaps(exec, table, analyse)?;
        weights.truncate(MAX_CHANNELS - photograph.colours());
        match (weights.is_empty(), srgb) {
            (true, Some(_)) => return Ok(photograph),
            (true, None) => weights.push(vec![1.0; bands.len()]),
            (false, _) => {}
        }
        Ok(Self { srgb, bands, weights, loadings })
    }
}

/// Missing values start at their band's median, and are then predicted from the other bands.
fn analyse_with_gaps(
    exec: &Executor,
    table: Matrix,
    analyse: impl Fn(Matrix) -> Result<Analysis>,
) -> Result<Analysis> {
    let is_incomplete = |&column: &usize| table.iter().any(|row| row[column].is_nan());
    if table.iter().all(|row| count(exec.vectors(), row, f32::is_nan) == 0) {
        return analyse(table);
    }
    let incomplete: Vec<_> = (0..table[0].len()).filter(is_incomplete).collect();
    let mut filled = table.clone();
    filled.iter_mut().flatten().filter(|value| value.is_nan()).for_each(|value| *value = 0.0);
    for _ in 0..COMPLETIONS {
        let loadings = analyse(filled.clone())?.loadings;
        let mut completion = Completion::new(&loadings);
        for &column in &incomplete {
            let mut pixel: Vec<_> = table.iter().map(|row| row[column]).collect();
            completion.fill(&mut pixel);
            filled.iter_mut().zip(pixel).for_each(|(row, value)| row[column] = value);
            exec.checkpoint()?;
        }
    }
    analyse(filled)
}

/// Drops the constant bands.
///
/// A band that looks blank may have small marks that the sample missed, so all its pixels are
/// searched. A band looks blank if it is flat, or if it is noisy and `may_drop` says that it could
/// be dropped as noise.
fn varying(
    exec: &Executor,
    finder: PairFinder,
    surveys: Vec<Survey>,
    may_drop: bool,
) -> Result<Vec<Varying>> {
    let is_blank = |survey: &Survey| survey.band.is_flat() || (survey.noisy && may_drop);
    let blank: Vec<_> = surveys.iter().filter(|s| is_blank(s)).map(|s| s.band).collect();
    let mut found = finder.marks(exec, &blank)?.into_iter();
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
            let marked = band.read(exec.vectors(), finder.raster, &pairs)?;
            let contrast = |[value, _]: [f64; 2]| (value - band.centre).abs();
            band = band.with_contrast(quantile(exec.vectors(), &marked, contrast, 0.49));
        }
        kept.push(Varying { band, values, marks });
    }
    Ok(kept)
}

/// Whether the first three bands are an 8-bit picture that was converted to another type. Times
/// `factor`, nearly all values must be integers from 0 to 255, and each band must use many of them
/// unless its type is known.
fn holds_codes(raster: &Raster, pairs: &[PixelPair], factor: f64) -> bool {
    // Allows for the rounding of half-precision floats.
    const ROUNDING: f64 = 0.07;
    (0..3).all(|band| {
        let (mut used, mut strays) = ([false; 256], 0);
        for pair in pairs {
            let value = raster.value(pair[0], band, 0.0) * factor;
            let code = (value + 0.5) as u8;
            if (value - f64::from(code)).abs() <= ROUNDING {
                used[usize::from(code)] = true;
            } else if strays < pairs.len() / 100 {
                strays += 1;
            } else {
                return false;
            }
        }
        raster.were_bytes || used.iter().filter(|&&used| used).count() >= 32
    })
}

/// Whether anything larger than a hot pixel lies outside 0..255, where sRGB would clip it.
fn has_objects_beyond_codes(exec: &Executor, finder: PairFinder, factor: f64) -> Result<bool> {
    let codes = |band| Band::from_fields(band, [0.0, -0.5 / factor, 255.5 / factor, 0.0, 0.0, 0.0]);
    let marks = finder.marks(exec, &[0, 1, 2].map(codes))?;
    Ok(marks.iter().any(|marks| marks.iter().filter(|mark| !mark.alone).count() >= MARKS / 2))
}

/// The scaling of a flat image. If it is applied to another image, any other value gets full
/// contrast.
fn blank(surveys: Vec<Survey>) -> Scaling {
    let bands: Vec<_> = surveys.iter().map(|s| s.band.with_contrast(f64::MIN_POSITIVE)).collect();
    // The weights differ, so that changes in two bands seldom cancel.
    let weights = (0..bands.len()).map(|band| 4.0 / (1.0 + (band % 7) as f32).sqrt()).collect();
    let loadings = vec![vec![]; bands.len()];
    Scaling { srgb: None, bands, weights: vec![weights], loadings }
}

/// The pairs from which the components are found: two halves, each followed by all the marks.
struct Sample {
    halves: [Vec<usize>; 2],
    marks: Vec<PixelPair>,
}

impl Sample {
    fn new(vectors: Vectors, pairs: usize, found: &[Varying]) -> Self {
        // Hot pixels and fill values would distort the correlations between bands. Drop their
        // pairs, unless that leaves too few.
        let mut usable = vec![true; pairs];
        for Varying { band, values, .. } in found.iter().filter(|it| it.has_extremes(vectors)) {
            for (usable, &[a, b]) in usable.iter_mut().zip(values) {
                *usable &= band.is_beyond(a) == band.is_beyond(b) && !(a == b && band.is_fill(a));
            }
        }
        if 8 * count_present(&usable) <= pairs {
            usable.fill(true);
        }
        let marked = found.iter().filter(|band| !band.marks.is_empty()).take(2 * MAX_CHANNELS);
        let marks = marked.flat_map(|band| band.marks.iter().cycle().take(MARKS));
        Self {
            halves: [0, 1].map(|first| {
                let mut half: Vec<_> = (first..pairs).step_by(2).collect();
                half.retain(|&pair| usable[pair]);
                half
            }),
            marks: marks.map(|mark| mark.pair).collect(),
        }
    }

    /// How many values at the start of a row belong to the first half.
    fn fitted(&self) -> usize {
        2 * (self.halves[0].len() + self.marks.len())
    }

    /// One band's standardised values. Any remaining hot pixel takes its neighbour's value.
    fn row(&self, vectors: Vectors, raster: &Raster, varying: &Varying) -> Result<Vec<f32>> {
        let Varying { band, values, .. } = varying;
        let marks = band.read(vectors, raster, &self.marks)?;
        let mut pairs = memory::with_capacity(values.len() + 2 * marks.len())?;
        for half in &self.halves {
            pairs.extend(half.iter().map(|&pair| values[pair]));
            pairs.extend(&marks);
        }
        let has_one_beyond = |[a, b]: [f64; 2]| band.is_beyond(a) != band.is_beyond(b);
        if count(vectors, &pairs, has_one_beyond) > 0 {
            for pair in pairs.iter_mut().filter(|pair| has_one_beyond(**pair)) {
                *pair = [pair[usize::from(band.is_beyond(pair[0]))]; 2];
            }
        }
        let mut row = memory::zeroed(2 * pairs.len())?;
        standardise(vectors, band.curve(), pairs.as_flattened(), &mut row);
        Ok(row)
    }
}
