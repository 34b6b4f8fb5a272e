//! A scaling whose channels keep their proportions in any part of an image.

use super::Scaling;
use crate::kernels::products::dot;

/// No channel is stretched more than so many times as much as the first.
const MOST_STRETCH: f32 = 2.0;

impl Scaling {
    /// The weaker a component is in an image, the more it is stretched. So the hues of a dull crop
    /// would count for far more than they do in its scene. This limits that.
    pub fn tempered(mut self) -> Self {
        if self.srgb.is_none()
            && let [first, others @ ..] = &mut self.weights[..]
        {
            for row in others {
                let factor = MOST_STRETCH * (dot(first, first) / dot(row, row)).sqrt();
                row.iter_mut().for_each(|weight| *weight *= factor.min(1.0));
            }
        }
        self
    }
}
