//! How each region differs from those that it touches.

use crate::exec::Executor;
use crate::{Result, memory};

/// For each region and band, its mean minus its neighbours', weighted by the borders' `lengths`.
///
/// `means` has `bands` entries for each region. Those that are NaN are skipped, and with no
/// neighbour left the result is NaN.
pub fn neighbour_differences(
    exec: &Executor,
    (pairs, lengths): (&[[i64; 2]], &[f64]),
    means: &[f64],
    bands: usize,
) -> Result<Vec<f64>> {
    let mut sums = memory::zeroed::<[f64; 2]>(means.len())?;
    for (index, (pair, &length)) in pairs.iter().zip(lengths).enumerate() {
        for band in 0..bands {
            exec.checkpoint_at(index * bands + band)?;
            let [a, b] = pair.map(|region| region as usize * bands + band);
            let difference = (means[a] - means[b]) * length;
            if !difference.is_nan() {
                sums[a] = [sums[a][0] + difference, sums[a][1] + length];
                sums[b] = [sums[b][0] - difference, sums[b][1] + length];
            }
        }
    }
    super::map_each(exec, &sums, |[differences, lengths]| differences / lengths)
}
