//! Products of rows of `f32`, with the same order of sums at any vector width.

use crate::exec::vectorised;

#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
    let mut lanes = [0.0; 32];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..32 {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    lanes.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

#[inline]
pub fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

vectorised! {
    /// Adds each of the `rows`, times its factor, to `sums`.
    pub fn combine<S: Simd>(_: S, factors: &[f32], rows: &[Vec<f32>], sums: &mut [f32]) {
        for (&factor, row) in factors.iter().zip(rows) {
            add_scaled(sums, factor, row);
        }
    }
}

vectorised! {
    /// The dot product of `row` with the start of each of the `others`.
    pub fn dots<S: Simd>(_: S, row: &[f32], others: &[Vec<f32>], out: &mut [f32]) {
        for (out, other) in out.iter_mut().zip(others) {
            *out = dot(row, &other[..row.len()]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Vectors;
    use crate::hashing::scramble;

    /// Sums of small whole numbers are exact in any order.
    #[test]
    fn products_are_those_of_plain_loops() {
        let row = |i: u64| (0..75).map(|j| (scramble(75 * i + j) % 99) as f32 - 40.0).collect();
        let rows: Vec<Vec<f32>> = (0..3).map(row).collect();
        for (_, vectors) in Vectors::available() {
            let (mut sums, mut products) = ([0.0; 75], [0.0; 3]);
            combine(vectors, &[2.0, -1.0, 5.0], &rows, &mut sums);
            assert!((0..75).map(|j| 2.0 * rows[0][j] - rows[1][j] + 5.0 * rows[2][j]).eq(sums));
            dots(vectors, &rows[0][..70], &rows, &mut products);
            let plain = |row: &Vec<f32>| (0..70).map(|j| rows[0][j] * row[j]).sum::<f32>();
            assert!(rows.iter().map(plain).eq(products));
        }
    }
}
