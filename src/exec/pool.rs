//! The process's one pool of helper threads.

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use once_cell::race::OnceBox;
use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

use crate::memory;

/// A thread's stack, and some more.
const THREAD_BYTES: usize = 3 << 20;
/// Waking a sleeping thread takes as long as a whole step on a small image, so a helper that
/// runs out of work stays awake for this long.
pub(super) const PATIENCE: Duration = Duration::from_micros(300);

/// What one process knows of its pool.
///
/// A forked child inherits this, but not the pool's threads, nor the thread that may hold the lock.
/// So it touches neither, and appends a `Slot` of its own, which takes no lock.
struct Slot {
    process: u32,
    /// `None` until it is settled whether there is a pool.
    pool: Mutex<Option<Option<&'static ThreadPool>>>,
    child: OnceBox<Slot>,
}

impl Slot {
    fn of(first: &OnceBox<Self>, process: u32) -> &Self {
        let new = || Box::new(Self { process, pool: Mutex::default(), child: OnceBox::new() });
        let mut slot = first.get_or_init(new);
        // Only the last one counts, since an ancestor that has ended may have had the same id.
        while slot.process != process || slot.child.get().is_some() {
            slot = slot.child.get_or_init(new);
        }
        slot
    }
}

/// Returns a pool with one thread fewer than there are cores, since the caller works too. Returns
/// `None` on a single core, or while the system refuses more threads.
pub(super) fn current() -> Option<&'static ThreadPool> {
    static FIRST: OnceBox<Slot> = OnceBox::new();
    let slot = Slot::of(&FIRST, std::process::id());
    let mut known = slot.pool.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(pool) = *known {
        return pool;
    }
    let pool = match std::thread::available_parallelism().map_or(1, usize::from) {
        1 => None,
        cores => {
            // A thread that finds no memory as it starts aborts the process. So make sure of
            // some, and use none until all have started.
            memory::require_room(cores * THREAD_BYTES).ok()?;
            let builder = ThreadPoolBuilder::new().num_threads(cores - 1);
            let pool = builder.thread_name(|i| format!("bass-rs-{i}")).build().ok()?;
            pool.broadcast(|_| rayon::yield_now());
            Some(&*Box::leak(Box::new(pool)))
        }
    };
    *known = Some(pool);
    pool
}

/// Keeps the calling helper looking for work for a moment after its present job.
pub(super) fn stay_awake(pool: &ThreadPool) {
    thread_local!(static WATCHING: Cell<bool> = const { Cell::new(false) });
    if WATCHING.get() {
        return;
    }
    pool.spawn(|| {
        if WATCHING.replace(true) {
            return;
        }
        let mut last_job = Instant::now();
        while last_job.elapsed() < PATIENCE {
            match rayon::yield_now() {
                Some(Yield::Executed) => last_job = Instant::now(),
                _ => std::thread::yield_now(),
            }
        }
        WATCHING.set(false);
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_never_meets_a_lock_that_an_ancestor_held() {
        let first = OnceBox::new();
        let mut held = Vec::new();
        for process in [7, 8, 7] {
            held.push(Slot::of(&first, process).pool.try_lock().expect("a lock of its own"));
            assert!(Slot::of(&first, process).pool.try_lock().is_err(), "the same lock again");
        }
    }
}
