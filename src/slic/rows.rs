//! The rows that one iteration looks at.

/// `count` evenly spaced rows of an image.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    height: u64,
    count: u64,
    /// Where each row lies in its stretch of the image, in sixteenths.
    phase: u64,
}

impl Rows {
    pub fn all(height: usize) -> Self {
        Self::sample(height, height, 0)
    }

    pub fn sample(height: usize, count: usize, sixteenths: u64) -> Self {
        Self { height: height as u64, count: count.min(height) as u64, phase: sixteenths }
    }

    pub fn count(self) -> usize {
        self.count as usize
    }

    pub fn spacing(self) -> f32 {
        self.height as f32 / self.count as f32
    }

    /// The image row of the `index`-th.
    #[inline(always)]
    pub fn y(self, index: usize) -> usize {
        ((16 * index as u64 + self.phase) * self.height / (16 * self.count)) as usize
    }

    /// How many lie above image row `y`.
    #[inline(always)]
    pub fn above(self, y: usize) -> usize {
        let sixteenths = (16 * self.count * (y as u64).min(self.height)).div_ceil(self.height);
        sixteenths.saturating_sub(self.phase).div_ceil(16) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn above_counts_the_rows_before() {
        for (height, count, phase) in [(1, 1, 15), (9, 9, 0), (9, 20, 8), (50, 7, 5), (33, 2, 11)] {
            let rows = Rows::sample(height, count, phase);
            assert!(rows.y(rows.count() - 1) < height);
            for y in 0..height + 3 {
                assert_eq!(rows.above(y), (0..rows.count()).filter(|&i| rows.y(i) < y).count());
            }
        }
    }
}
