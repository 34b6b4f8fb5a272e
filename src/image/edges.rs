//! A user's map of borders, as the models see it.

use crate::exec::Executor;
use crate::{Result, memory};

/// The `strengths` above `lowest`, in steps of 1/255. `None` if all are 0, and so have no effect.
/// Left-out pixels get 0.
pub fn edge_levels(
    exec: &Executor,
    strengths: &[f32],
    mask: Option<&[bool]>,
    lowest: f32,
) -> Result<Option<Vec<u8>>> {
    let (mut levels, offset) =
        (memory::zeroed(strengths.len())?, (0.5 - 255.0 * f64::from(lowest)) as f32);
    exec.for_strips(&mut levels, 1, |first, levels: &mut [u8]| {
        for (level, strength) in levels.iter_mut().zip(&strengths[first..]) {
            *level = (strength * 255.0 + offset) as u8;
        }
        let mask = mask.map_or(&[][..], |mask| &mask[first..]);
        levels.iter_mut().zip(mask).for_each(|(level, &has_data)| *level *= u8::from(has_data));
    })?;
    let has_effect = levels.iter().fold(0, |any, level| any | level) != 0;
    Ok(has_effect.then_some(levels))
}
