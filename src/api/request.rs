//! What is asked of BASS, whatever the image.

use crate::bass::{AreaLimits, Priors, Settings};
use crate::error::{check_count, check_range};
use crate::exec::Executor;
use crate::image::{Features, MAX_PIXELS};
use crate::{Error, Result};

pub const DEFAULT_COUNT: usize = 500;

/// The fields are those of `SegmentOptions`, and the first label.
#[derive(Clone, Copy)]
pub struct Request {
    pub n_segments: Option<usize>,
    pub area: Option<f64>,
    pub min_area: Option<usize>,
    pub max_area: Option<usize>,
    pub adaptive: bool,
    pub regularity: f64,
    pub priors: Priors,
    pub start_label: i32,
}

impl Default for Request {
    fn default() -> Self {
        let Settings { adaptive, regularity, priors, .. } = Settings::new(DEFAULT_COUNT);
        let (n_segments, area, min_area, max_area) = Default::default();
        Self { n_segments, area, min_area, max_area, adaptive, regularity, priors, start_label: 0 }
    }
}

impl Request {
    /// Checks every field. Without `n_segments`, the settings have the default count.
    pub fn settings(&self) -> Result<Settings> {
        let Self { adaptive, regularity, priors, .. } = *self;
        let (n_segments, limits) = (self.n_segments.unwrap_or(DEFAULT_COUNT), self.limits()?);
        if let Some(area) = self.area {
            if self.n_segments.is_some() {
                let text =
                    "give either n_segments or area, the mean size of a superpixel; got both";
                return Err(Error::Invalid(text.into()));
            }
            check_range("area", area, [1.0, MAX_PIXELS as f64])?;
            let AreaLimits { least, most } = limits;
            if !(least as f64..=most as f64).contains(&area) {
                return Err(Error::Invalid(format!(
                    "area must be from {least} to {most}, to suit min_area and max_area, got {area}"
                )));
            }
        }
        Settings { n_segments, slack: 0, adaptive, regularity, priors, limits }.checked()
    }

    fn limits(&self) -> Result<AreaLimits> {
        let widest = AreaLimits::NONE;
        let least = self.min_area.map_or(widest.least, |area| area.max(widest.least));
        let most = self.max_area.map_or(widest.most, |area| area.min(widest.most));
        check_count("max_area", most)?;
        if least > most {
            let text = format!("min_area must be at most max_area, {most}, got {least}");
            return Err(Error::Invalid(text));
        }
        Ok(AreaLimits { least, most })
    }

    /// The count for an image. If none was asked for it is `usual`, as far as the limits allow.
    pub(super) fn count(
        &self,
        exec: &Executor,
        features: &Features,
        usual: usize,
    ) -> Result<usize> {
        let limits = self.limits()?;
        Ok(match (self.n_segments, self.area) {
            (Some(count), _) => limits.check_count(exec, features, count).map(|()| count)?,
            (_, Some(area)) => {
                (features.present() as f64 / area).round_ties_even().max(1.0) as usize
            }
            _ => limits.comfortable_count(features.present(), usual),
        })
    }

    /// Refuses a first label after which so many `labels` would not fit in `i32`.
    pub(super) fn check_start_label(&self, labels: usize) -> Result<()> {
        let (least, most) = (-i32::MAX, i32::MAX - (labels.clamp(1, MAX_PIXELS) - 1) as i32);
        if !(least..=most).contains(&self.start_label) {
            return Err(Error::Invalid(format!(
                "start_label must be from {least} to {most}, got {}",
                self.start_label
            )));
        }
        Ok(())
    }
}
