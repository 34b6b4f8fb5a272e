//! A fuzzer's bytes, read as arguments that the Python layer would let through.

use std::iter::Cycle;
use std::slice::Iter;

use bass_rs::bass::{Priors, Settings};
use bass_rs::exec::{Executor, Vectors};
use bass_rs::image::{Features, MAX_CHANNELS};
use ndarray::Array2;

/// The bytes repeat, so a short input gives a periodic image.
pub struct Input<'a>(Cycle<Iter<'a, u8>>);

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes.iter().cycle())
    }

    pub fn byte(&mut self) -> u8 {
        self.0.next().copied().unwrap_or(0)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        usize::from(self.byte()) % limit
    }

    pub fn flag(&mut self) -> bool {
        self.below(2) == 1
    }

    pub fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// The usual value, either limit, or a point between them on a log scale.
    pub fn real(&mut self, usual: f64, least: f64, most: f64) -> f64 {
        let (share, low) = (f64::from(self.byte()) / 255.0, least.max(1e-12));
        self.one_of(&[usual, least, most, low * (most / low).powf(share)])
    }

    /// One thread, since coverage must repeat, and any vector width.
    pub fn executor(&mut self) -> Executor {
        Executor::new(Some(1)).with_vectors(self.one_of(&Vectors::available()).1)
    }

    pub fn shape(&mut self) -> (usize, usize) {
        let (height, width) = self.one_of(&[(6, 6), (12, 12), (24, 24), (3, 90), (90, 3)]);
        (1 + self.below(height), 1 + self.below(width))
    }

    pub fn count(&mut self) -> usize {
        let most = self.one_of(&[3, 12, 40, 256]);
        1 + self.below(most)
    }

    pub fn channels(&mut self) -> usize {
        self.one_of(&[1, 2, 3, 3, 3, 4, 5, MAX_CHANNELS])
    }

    /// Within the ranges of `python/bass_rs/_priors.py`.
    pub fn settings(&mut self, adaptive: bool) -> Settings {
        let usual = Priors::default();
        let odd = Priors {
            lightness_std: self.flag().then(|| self.real(5.5, 0.01, 1e3)),
            colour_std: self.flag().then(|| self.real(3.5, 0.01, 1e3)),
            colour_strength: self.real(usual.colour_strength, 1e-3, 1e3),
            shape_scale: self.real(usual.shape_scale, 1e-3, 1e3),
            shape_strength: self.real(usual.shape_strength, 1e-3, 1e3),
            sweep_colour_strength: self.real(usual.sweep_colour_strength, 1e-3, 1e3),
            sweep_shape_strength: self.real(usual.sweep_shape_strength, 1e-3, 1e3),
            mean_strength: self.real(usual.mean_strength, 1e-12, 1e-3),
            weight_strength: self.real(usual.weight_strength, 1e-3, 1e6),
            potts: self.real(usual.potts, 0.0, 1e3),
            evenness: self.real(usual.evenness, 0.0, 1e3),
            edge_strength: self.real(usual.edge_strength, 0.0, 1e3),
            log_alpha: self.flag().then(|| self.one_of(&[1.0, -1.0]) * self.real(30.0, 0.0, 1e30)),
        };
        let (priors, regularity) = (self.one_of(&[usual, odd]), self.real(1.0, 0.01, 100.0));
        Settings { adaptive, regularity, priors, ..Settings::new(self.count()) }
    }

    /// Bytes in square blocks, row by row.
    fn blocks(&mut self, (height, width): (usize, usize)) -> Vec<u8> {
        let side = self.one_of(&[1, 1, 2, 3, 7]);
        let shape = (height.div_ceil(side), width.div_ceil(side));
        let blocks = Array2::from_shape_simple_fn(shape, || self.byte());
        (0..height * width).map(|at| blocks[[at / width / side, at % width / side]]).collect()
    }

    pub fn mask(&mut self, shape: (usize, usize)) -> Option<Vec<bool>> {
        let least = self.flag().then(|| self.byte())?;
        let mask: Vec<_> = self.blocks(shape).into_iter().map(|byte| byte >= least).collect();
        mask.contains(&false).then_some(mask)
    }

    pub fn features(&mut self, shape: (usize, usize), channels: usize) -> Features {
        let mut features = Features::zeroed(Grid::plane(shape.0, shape.1), channels).unwrap();
        let (contrast, quads) = (self.one_of(&[0, 1, 8, 50, 256]), features.quads());
        features.mask = self.mask(shape);
        for channel in 0..channels {
            for (pixel, byte) in features.values.chunks_mut(quads).zip(self.blocks(shape)) {
                pixel.as_flattened_mut()[channel] = i16::from(byte as i8) * contrast;
            }
        }
        features
    }

    pub fn image(&mut self) -> Features {
        let (shape, channels) = (self.shape(), self.channels());
        self.features(shape, channels)
    }

    /// Labels from -1 on, in any number of pieces.
    pub fn labels(&mut self, features: &Features) -> Array2<i32> {
        let (shape, kinds) = ((features.grid.height, features.grid.width), self.count() as i32);
        let labels = self.blocks(shape).into_iter().map(|byte| i32::from(byte) % (kinds + 1) - 1);
        Array2::from_shape_vec(shape, labels.collect()).unwrap()
    }
}
