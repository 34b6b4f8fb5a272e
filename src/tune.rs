use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
pub static KNOBS: [AtomicU64; 64] = [const { AtomicU64::new(u64::MAX) }; 64];
pub fn k(i: usize, default: f64) -> f64 {
    let v = f64::from_bits(KNOBS[i].load(Relaxed));
    if v.is_nan() { default } else { v }
}
