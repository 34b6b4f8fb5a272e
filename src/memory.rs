//! Allocation that fails with an error, where the standard library would abort the process.

use bytemuck::Zeroable;

use crate::{Error, Result};

pub const HUGE_PAGE: usize = 2 << 20;

/// Zeros whose pages are first touched by whoever writes them, so in parallel.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    // Small blocks come from the allocator's quick cache only if it need not clear them.
    if len.saturating_mul(size_of::<T>()) <= 1024 {
        return collect((0..len).map(|_| T::zeroed()));
    }
    let mut values = bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory)?;
    prefer_huge_pages(&mut values);
    Ok(values)
}

pub fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len)?;
    prefer_huge_pages(values.spare_capacity_mut());
    Ok(values)
}

/// Fails unless so many bytes could be allocated. Work that makes many small allocations, any of
/// which would abort, asks first.
pub fn require_room(bytes: usize) -> Result<()> {
    let mut room = Vec::<u8>::new();
    room.try_reserve_exact(bytes)?;
    drop(std::hint::black_box(room));
    Ok(())
}

pub fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    collect(std::iter::repeat_n(value, len))
}

pub fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut values = with_capacity(items.len())?;
    values.extend(items);
    Ok(values)
}

pub fn copy<T: Copy>(values: &[T]) -> Result<Vec<T>> {
    collect(values.iter().copied())
}

pub fn concat<T: Copy>(parts: &[impl AsRef<[T]>]) -> Result<Vec<T>> {
    let mut values = with_capacity(parts.iter().map(|part| part.as_ref().len()).sum())?;
    parts.iter().for_each(|part| values.extend_from_slice(part.as_ref()));
    Ok(values)
}

pub fn push<T>(values: &mut Vec<T>, value: T) -> Result<()> {
    values.try_reserve(1)?;
    values.push(value);
    Ok(())
}

/// Faulting in a large buffer 4 KiB at a time costs more than filling it.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn prefer_huge_pages<T>(values: &mut [T]) {
    let (start, bytes) = (values.as_mut_ptr().cast::<u8>(), size_of_val(values));
    if bytes >= 2 * HUGE_PAGE {
        let skipped = start.align_offset(HUGE_PAGE);
        let whole_pages = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies inside `values`, and this advice changes no byte of it.
        unsafe { libc::madvise(start.add(skipped).cast(), whole_pages, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages<T>(_: &mut [T]) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_impossible_size_is_an_error() {
        assert!(matches!(zeroed::<u64>(1 << 58), Err(Error::OutOfMemory)));
        assert!(matches!(filled(1 << 58, 1u64), Err(Error::OutOfMemory)));
    }
}
