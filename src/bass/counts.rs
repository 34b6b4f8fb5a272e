//! Which counts of superpixels suit the limits on their area.

use super::AreaLimits;
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::{Lattice, NONE};
use crate::regions::Pieces;
use crate::{Error, Result};

impl AreaLimits {
    /// The count nearest to `usual` whose mean area, for this many `pixels`, is far enough inside
    /// the limits for areas to vary on both sides of it.
    pub fn comfortable_count(self, pixels: usize, usual: usize) -> usize {
        let (least, most) = (self.least as f64, self.most as f64);
        let room = (most / least).sqrt().min(2.0);
        let mut count = usual;
        if self.least > Self::NONE.least {
            count = count.min((pixels as f64 / room / least) as usize);
        }
        if self.most < Self::NONE.most {
            count = count.max((pixels as f64 * room / most).ceil() as usize);
        }
        count.max(1)
    }

    /// Refuses a count that is impossible within the limits, given the pieces into which the mask
    /// and the zones cut the image.
    pub fn check_count(
        self,
        exec: &Executor,
        features: &Features,
        n_segments: usize,
    ) -> Result<()> {
        let pixels = features.present();
        if !self.are_set() || pixels == 0 {
            return Ok(());
        }
        let (mut fewest, mut most) = (0, 0);
        for piece in pieces(exec, features)?.list {
            let [needed, allowed] = self.counts(piece.area as usize);
            // Each piece gets one label even if that exceeds the count, so only pieces that need
            // several labels set a lower bound.
            fewest += if needed > 1 { needed } else { 0 };
            most += allowed;
        }
        let (count, fewest) = (n_segments.min(pixels), fewest.max(pixels.div_ceil(self.most)));
        if (fewest..=most).contains(&count) {
            return Ok(());
        }
        let (name, limit) =
            if count > most { ("min_area", self.least) } else { ("max_area", self.most) };
        let mean = pixels as f64 / count as f64;
        let cause = match (self.least as f64..=self.most as f64).contains(&mean) {
            true => "each piece of the mask or of `within` needs superpixels of its own".into(),
            false => format!("the {pixels} pixels would have a mean area of {mean:.1}"),
        };
        Err(Error::Invalid(format!(
            "n_segments={n_segments} contradicts {name}={limit}: {cause}. With these limits, \
             n_segments may be from {fewest} to {most}"
        )))
    }
}

/// The connected pieces that the mask and the zones leave.
fn pieces(exec: &Executor, features: &Features) -> Result<Pieces> {
    let width = features.grid.width;
    let lattice = Lattice::from_rows(exec, features.grid, |y, row| {
        if let Some(zones) = &features.zones {
            row.copy_from_slice(&zones[y * width..][..width]);
        }
        for (label, &has_data) in row.iter_mut().zip(features.mask_row(y).unwrap_or_default()) {
            *label = if has_data { *label } else { NONE };
        }
    })?;
    Pieces::find(exec, &lattice)
}
