//! An image as either front end hands it over.

use crate::Result;
use crate::exec::Executor;
use crate::image::{Features, Grid};
use crate::scaling::{Raster, Scaling, Weight, without_data};

/// Its types are known only at run time, so that the work on it is compiled once.
#[derive(Clone)]
pub struct Source<'a> {
    pub raster: Raster<'a>,
    /// The bands that count. If there are none, all count alike.
    pub weights: Vec<Weight>,
    /// False at the pixels to leave out, besides those that lack every band.
    pub mask: Option<&'a [bool]>,
    /// One that several images share. By default, each has its own.
    pub scaling: Option<Scaling>,
}

impl Source<'_> {
    pub fn grid(&self) -> Grid {
        self.raster.grid()
    }

    fn weighted(&self) -> Raster<'_> {
        self.raster.weighted(&self.weights)
    }

    /// The mask without the pixels that lack every band, if there are any.
    pub fn narrowed_mask(&self, exec: &Executor) -> Result<Option<Vec<bool>>> {
        let Some(mut flags) = without_data(exec, &self.weighted())? else { return Ok(None) };
        exec.for_strips(&mut flags, 1, |first, flags| {
            flags.iter_mut().for_each(|flag| *flag = !*flag);
            let given = self.mask.map_or(&[][..], |mask| &mask[first..]);
            flags.iter_mut().zip(given).for_each(|(flag, given)| *flag &= given);
        })?;
        Ok(Some(flags))
    }

    pub fn own_scaling(&self, exec: &Executor) -> Result<Scaling> {
        Scaling::estimate(
            exec,
            &self.weighted(),
            self.narrowed_mask(exec)?.as_deref().or(self.mask),
        )
    }

    pub fn features(&self, exec: &Executor) -> Result<Features> {
        let narrowed = self.narrowed_mask(exec)?;
        let (raster, mask) = (&self.weighted(), narrowed.as_deref().or(self.mask));
        match &self.scaling {
            Some(shared) => shared.apply(exec, raster, mask),
            None => Scaling::estimate(exec, raster, mask)?.apply(exec, raster, mask),
        }
    }
}
