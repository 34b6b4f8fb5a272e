//! The process's one pool of helper threads.

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

use crate::memory;

/// A thread's stack, and some more.
const THREAD_BYTES: usize = 3 << 20;
/// Waking a sleeping thread takes as long as a whole step on a small image, so a helper that
/// runs out of work stays awake for this long.
pub(super) const PATIENCE: Duration = Duration::from_micros(300);

/// Returns a pool with one thread fewer than there are cores, since the caller works too. Returns
/// `None` on a single core, or while the system refuses more threads.
///
/// A forked child inherits the pool but not its threads. So the pool is keyed by process id, and an
/// inherited one is leaked, because dropping it would signal threads that do not exist.
///
/// The lock must not be held during a fork. The bindings ensure that by calling this only while
/// they hold the GIL, which `os.fork` needs too.
pub(super) fn current() -> Option<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, Option<&'static ThreadPool>)>> = Mutex::new(None);
    let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    if let Some((owner, pool)) = *slot
        && owner == process
    {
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
    *slot = Some((process, pool));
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
