//! Seeded inputs for the tests.

use super::centres::Centres;
use crate::image::{Features, Quad};

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }

    /// Noise of any size and depth, half of the time under a mask that keeps the first pixel.
    pub fn features(&mut self) -> Features {
        let widest = [20, 70, 600][self.below(3)];
        let (height, width) = (1 + self.below(40), 1 + self.below(widest));
        let mut features = Features::zeroed(height, width, 4 * (1 + self.below(3))).unwrap();
        features.values.fill_with(|| self.quad());
        if self.below(2) == 0 {
            let kept = self.below(10);
            features.mask =
                Some((0..height * width).map(|at| at == 0 || self.below(10) <= kept).collect());
        }
        features
    }

    /// Places in quarters of a pixel, so that some windows end exactly on one.
    pub fn centres(&mut self, features: &Features) -> Centres {
        let count = 1 + self.below(30);
        let sides = [features.width, features.height];
        let mut place = || sides.map(|side| self.below(4 * side - 3) as f32 / 4.0);
        let places = (0..count).map(|_| place()).collect();
        Centres { places, colours: (0..count * features.quads()).map(|_| self.quad()).collect() }
    }

    fn quad(&mut self) -> Quad {
        match self.below(20) {
            0 => [i16::MIN; 4],
            1 => [i16::MAX; 4],
            _ => [(); 4].map(|()| self.below(4000) as i16 - 2000),
        }
    }
}
