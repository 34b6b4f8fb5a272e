//! Estimates one band's level, spread and range, ignoring hot pixels and fill values.

use super::band::{Band, LEAST_SPREAD, finite};
use super::raster::PixelPair;
use super::{Number, Raster};
use crate::Result;
use crate::exec::Vectors;
use crate::kernels::samples::{change_each, count, nth, quantile};

/// The share of the pairs that may lie beyond either end of a band's range.
const TAIL: f64 = 0.005;
/// The range ends at most this many median deviations from the median. Otherwise glare would
/// squeeze the rest of the image into a small part of it.
const MOST_DEVIATIONS: f64 = 20.0;
/// A band whose neighbouring pixels correlate less than this looks like noise.
const LEAST_CORRELATION: f64 = 0.3;
/// The fewest pairs from which a range is estimated once the flat areas have been set aside.
const LEAST_SCENE: usize = 8;

/// The estimate of one band, with the sampled values behind it.
pub(super) struct Survey {
    /// If the band is flat, both limits equal the centre.
    pub band: Band,
    pub noisy: bool,
    /// Each pair's values, less the origin. They are NaN where both are missing.
    pub values: Vec<[f64; 2]>,
}

/// A band's median and range. The sampled `values` are relative to its origin.
struct Extent {
    band: Band,
    range: [f64; 2],
    values: Vec<[f64; 2]>,
}

impl Survey {
    /// `None` if the band is missing throughout the sample.
    pub fn new(
        vectors: Vectors,
        raster: &Raster,
        pairs: &[PixelPair],
        index: usize,
    ) -> Result<Option<Self>> {
        let raw = Band::from_fields(index, [0.0; 6]);
        let values = raw.read(vectors, raster, pairs)?;
        let is_wide = matches!(raster.number(), Number::I64 | Number::U64);
        let measure = |keeps_flat: bool, least: usize| -> Result<_> {
            let keeps = |[a, b]: [f64; 2]| a.is_finite() & (keeps_flat | (a != b));
            let mut kept = chosen(vectors, &values, &values, keeps);
            if kept.len() < least {
                return Ok(None);
            }
            let mut band = Band { origin: median(vectors, &kept), ..raw };
            if is_wide {
                kept = band.read(vectors, raster, &chosen(vectors, pairs, &values, keeps))?;
                band.centre = median(vectors, &kept);
                (band.low, band.high) = (band.centre, band.centre);
            } else {
                change_each(vectors, kept.as_flattened_mut(), |value| finite(value - band.origin));
            }
            Ok(Some(Extent { band, range: range(vectors, &kept, band.centre), values: kept }))
        };
        let Some(whole) = measure(true, 1)? else { return Ok(None) };
        let mut found = Self::of(vectors, whole);

        // Estimate again without the flat areas. If that halves the range, they were a fill value,
        // and the second estimate is the better one.
        let (flat, half) =
            (count(vectors, &values, |[a, b]| a == b), width(found.band.limits()) / 2.0);
        if flat as f64 > TAIL * pairs.len() as f64
            && let Some(scene) = measure(false, LEAST_SCENE)?
            && width(scene.range) < half
            && let scene = Self::of(vectors, scene)
            && !scene.band.is_flat()
            && width(scene.band.limits()) < half
        {
            found = scene;
        }
        if found.values.len() < pairs.len() {
            found.values = found.band.read(vectors, raster, pairs)?;
        }
        Ok(Some(found))
    }

    fn of(vectors: Vectors, Extent { band, range: [low, high], values }: Extent) -> Self {
        if low == high {
            return Self { band, noisy: false, values };
        }
        let extent = (high - band.centre).max(band.centre - low);
        let mut shares = values.clone();
        change_each(vectors, shares.as_flattened_mut(), |value| {
            (value.clamp(low, high) - band.centre) / extent
        });
        let (mut sum, mut squares, mut products) = (0.0, 0.0, 0.0);
        for [a, b] in shares {
            sum += a + b;
            squares += a * a + b * b;
            products += 2.0 * a * b;
        }
        let count = 2.0 * values.len() as f64;
        let [variance, covariance] = [squares, products].map(|s| (s - sum * sum / count) / count);
        let noise = (variance - covariance).max(0.0).sqrt();
        let spread = variance.max(LEAST_SPREAD * LEAST_SPREAD).sqrt();
        let band = band.with_range([low, high], extent, spread, noise);
        Self { band, noisy: covariance < LEAST_CORRELATION * variance, values }
    }
}

/// The `items` whose entry of `values` is one that it `keeps`.
fn chosen<T: Copy>(
    vectors: Vectors,
    items: &[T],
    values: &[[f64; 2]],
    keeps: impl Fn([f64; 2]) -> bool + Copy,
) -> Vec<T> {
    let mut kept = items.to_vec();
    if count(vectors, values, keeps) < items.len() {
        let mut len = 0;
        for (&item, &pair) in items.iter().zip(values) {
            kept[len] = item;
            len += usize::from(keeps(pair));
        }
        kept.truncate(len);
    }
    kept
}

fn median(vectors: Vectors, values: &[[f64; 2]]) -> f64 {
    quantile(vectors, values, |[first, _]| first, 0.5)
}

fn range(vectors: Vectors, values: &[[f64; 2]], centre: f64) -> [f64; 2] {
    // A hot pixel has an ordinary neighbour, so take the less extreme value of each pair.
    let low = quantile(vectors, values, |[a, b]| a.max(b), TAIL).min(centre);
    let high = quantile(vectors, values, |[a, b]| a.min(b), 1.0 - TAIL).max(centre);
    if low == high {
        return [low, high];
    }
    let values = values.as_flattened();
    let most = |value: f64| MOST_DEVIATIONS * (value - centre).abs();
    let at_centre = count(vectors, values, |value| value == centre);
    let median = at_centre + (values.len() - at_centre) / 2;
    // Counting shows that the median deviation cuts nothing off, which is usual, without finding it.
    if count(vectors, values, |it| (centre - most(it) > low) | (centre + most(it) < high)) <= median
    {
        return [low, high];
    }
    let most = nth(vectors, values, most, median);
    [low.max(centre - most), high.min(centre + most)]
}

/// Half the width of a range. The whole width might overflow.
fn width([low, high]: [f64; 2]) -> f64 {
    high / 2.0 - low / 2.0
}
