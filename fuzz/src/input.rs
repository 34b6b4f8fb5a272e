//! A fuzzer's bytes, read as arguments that the Python layer would let through.

use std::iter::Cycle;
use std::slice::Iter;

use bass_rs::internals::bass::{Priors, Settings};
use bass_rs::internals::exec::{Executor, Vectors};
use bass_rs::internals::image::{Features, Grid};
use bass_rs::internals::scaling::MAX_CHANNELS;
use bass_rs::internals::testing::place;
use ndarray::ArrayD;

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
        self.one_of(&[usual, least, most, (low * (most / low).powf(share)).min(most)])
    }

    /// One thread, since coverage must repeat, and any vector width.
    pub fn executor(&mut self) -> Executor {
        Executor::new(Some(1)).with_vectors(self.one_of(&Vectors::available()).1)
    }

    /// An image or a volume, half of the time with unequal spacing.
    pub fn grid(&mut self) -> Grid {
        let planes: &[&[usize]] = &[&[6, 6], &[12, 12], &[24, 24], &[3, 90], &[90, 3]];
        let volumes: &[&[usize]] =
            &[&[4, 4, 4], &[9, 9, 9], &[2, 16, 16], &[3, 3, 70], &[40, 3, 3]];
        let kind = self.one_of(&[planes, volumes]);
        let shape: Vec<_> = self.one_of(kind).iter().map(|&most| 1 + self.below(most)).collect();
        let lengths: &[f64] = if self.flag() { &[1.0, 1.0, 1.3, 2.0, 10.0, 1e6] } else { &[1.0] };
        let spacing: Vec<_> = shape.iter().map(|_| self.one_of(lengths)).collect();
        Grid::of_shape(&shape).unwrap().with_spacing(&spacing).unwrap()
    }

    pub fn count(&mut self) -> usize {
        let most = self.one_of(&[3, 12, 40, 256]);
        1 + self.below(most)
    }

    pub fn channels(&mut self) -> usize {
        self.one_of(&[1, 2, 3, 3, 3, 4, 5, MAX_CHANNELS])
    }

    /// Within the ranges of `src/bass/checks.rs`.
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

    /// Bytes in square or cubic blocks, in reading order.
    pub fn blocks(&mut self, grid: Grid) -> Vec<u8> {
        let side = self.one_of(&[1, 1, 2, 3, 7]);
        let shape = grid.lengths().map(|len| len.div_ceil(side));
        let blocks = ndarray::Array3::from_shape_simple_fn(shape, || self.byte());
        (0..grid.pixels()).map(|at| blocks[place(grid, at).map(|along| along / side)]).collect()
    }

    pub fn mask(&mut self, grid: Grid) -> Option<Vec<bool>> {
        let least = self.flag().then(|| self.byte())?;
        let mask: Vec<_> = self.blocks(grid).into_iter().map(|byte| byte >= least).collect();
        mask.contains(&false).then_some(mask)
    }

    pub fn features(&mut self, grid: Grid, channels: usize) -> Features {
        let mut features = Features::zeroed(grid, channels).unwrap();
        let (contrast, lanes) = (self.one_of(&[0, 1, 8, 50, 256]), features.lanes);
        features.mask = self.mask(grid);
        for channel in 0..channels {
            for (pixel, byte) in features.flat_mut().chunks_mut(lanes).zip(self.blocks(grid)) {
                pixel[channel] = i16::from(byte as i8) * contrast;
            }
        }
        features
    }

    pub fn image(&mut self) -> Features {
        let (grid, channels) = (self.grid(), self.channels());
        self.features(grid, channels)
    }

    /// Labels from -1 on, in any number of pieces.
    pub fn labels(&mut self, grid: Grid) -> ArrayD<i32> {
        let kinds = self.count() as i32;
        let labels = self.blocks(grid).into_iter().map(|byte| i32::from(byte) % (kinds + 1) - 1);
        ArrayD::from_shape_vec(grid.shape(), labels.collect()).unwrap()
    }
}
