//! The Potts prior of equation (1), which rewards neighbours that have the same label.

use crate::space::plane::AXIAL_AGREEMENT;

#[derive(Clone, Copy, Debug)]
pub struct Potts {
    /// Nats for each side neighbour. A corner neighbour earns 0.7 of that.
    pub reward: f64,
}

impl Potts {
    /// The nats for one unit of a move's agreement.
    #[inline(always)]
    pub fn step(&self) -> f32 {
        self.reward as f32 / AXIAL_AGREEMENT as f32
    }
}
