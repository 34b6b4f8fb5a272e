//! The one place that owns parallelism: threads, cancellation, row strips and vector dispatch.

mod pool;
mod profile;
mod vectors;

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

pub use profile::Profile;
pub(crate) use vectors::vectorised;
pub use vectors::{Vectors, prefetch};

use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(40);
/// The least and most work in a task, measured in pixels. A task must be worth handing to another
/// thread, and short enough that an interruption is noticed soon.
const TASK_WORK: Range<usize> = 6_000..400_000;

/// Runs the steps of one call. The calling thread works too, helped by the process's pool.
pub struct Executor {
    threads: usize,
    pool: Option<&'static rayon::ThreadPool>,
    vectors: Vectors,
    interrupt: Option<Box<dyn Fn() -> Result<()> + Send>>,
    last_poll: Cell<Instant>,
    profile: OnceCell<RefCell<Profile>>,
}

impl Executor {
    /// `None` takes every core that the process may use. Asking for more threads than there are
    /// cores only makes the tasks smaller.
    pub fn new(threads: Option<usize>) -> Self {
        let pool = (threads != Some(1)).then(pool::current).flatten();
        let cores = 1 + pool.map_or(0, |pool| pool.current_num_threads());
        Self {
            threads: threads.unwrap_or(cores).clamp(1, 1024),
            pool,
            vectors: Vectors::widest(),
            interrupt: None,
            last_poll: Cell::new(Instant::now()),
            profile: OnceCell::new(),
        }
    }

    pub fn with_vectors(self, vectors: Vectors) -> Self {
        Self { vectors, ..self }
    }

    /// `check` is called now and then on the calling thread; its error ends the work.
    pub fn with_interrupt(self, check: impl Fn() -> Result<()> + Send + 'static) -> Self {
        let interrupt = Some(Box::new(check) as _);
        Self { interrupt, ..self }
    }

    /// Makes executors for work within a task, which stays on its thread.
    pub fn within_task(&self) -> impl Fn() -> Self + Sync + use<> {
        let vectors = self.vectors;
        move || Self::new(Some(1)).with_vectors(vectors)
    }

    pub fn vectors(&self) -> Vectors {
        self.vectors
    }

    /// How many threads can work at once.
    pub fn workers(&self) -> usize {
        let helpers = self.pool.map_or(0, |pool| pool.current_num_threads());
        self.threads.min(1 + helpers)
    }

    /// Fails if the caller wants to stop. Long serial loops call this; `map` does so itself.
    pub fn checkpoint(&self) -> Result<()> {
        match &self.interrupt {
            Some(check) if self.last_poll.get().elapsed() >= POLL_INTERVAL => {
                self.last_poll.set(Instant::now());
                check()
            }
            _ => Ok(()),
        }
    }

    /// For a loop with short iterations: calls `checkpoint` only for some values of `turn`.
    #[inline]
    pub fn checkpoint_at(&self, turn: usize) -> Result<()> {
        if turn.is_multiple_of(1 << 14) { self.checkpoint() } else { Ok(()) }
    }

    /// How many of `count` items make one task, if each is as much work as `work` pixels. This
    /// varies with the number of threads, so results must not depend on it.
    pub fn task_len(&self, count: usize, work: usize) -> usize {
        let total = count.saturating_mul(work);
        let tasks = total.div_ceil(TASK_WORK.end).next_multiple_of(self.threads);
        count.div_ceil(tasks.min(total / TASK_WORK.start).max(1)).max(1)
    }

    /// Cuts `0..count` into tasks, such as the row strips of an image `work` pixels wide.
    pub fn ranges(&self, count: usize, work: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let len = self.task_len(count, work);
        (0..count).step_by(len).map(move |start| start..count.min(start + len))
    }

    /// Fills `rows`, each `width` long, by strips; `fill` gets a strip and its first row's index.
    pub fn for_strips<T: Send>(
        &self,
        rows: &mut [T],
        width: usize,
        fill: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<()> {
        let len = self.task_len(rows.len() / width, width);
        let strips = rows.chunks_mut(len * width).enumerate();
        self.map(strips, |(index, strip)| fill(index * len, strip))?;
        Ok(())
    }

    /// Applies `task` to every item in parallel, and returns the results in order.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        task: impl Fn(T) -> R + Sync,
    ) -> Result<Vec<R>> {
        self.try_map(items, |item| Ok(task(item)))
    }

    pub fn try_map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        task: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.try_map_with(&mut vec![(); self.workers()], items, |(), item| task(item))
    }

    /// As `try_map`, but each worker has one of `states`, which it passes to all its tasks. One
    /// that runs out of memory may leave its state half changed, so the worker then skips the rest.
    pub fn try_map_with<S: Send, T: Send, R: Send>(
        &self,
        states: &mut [S],
        items: impl IntoIterator<Item = T>,
        task: impl Fn(&mut S, T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let items = items.into_iter();
        if items.size_hint().1 == Some(1) {
            return items.map(|item| task(&mut states[0], item)).collect();
        }
        let states: Vec<_> = states.iter_mut().map(|state| Mutex::new(Some(state))).collect();
        let slots: Vec<_> = items.map(|item| Mutex::new((Some(item), None))).collect();
        self.run(slots.len(), states.len(), &|worker, index| {
            let mut slot = slots[index].lock().unwrap();
            let item = slot.0.take().expect("each task is handed out once");
            let mut state = states[worker].lock().unwrap();
            let result = state.as_mut().map_or(Err(Error::OutOfMemory), |state| task(state, item));
            state.take_if(|_| matches!(result, Err(Error::OutOfMemory)));
            slot.1 = Some(result);
        })?;
        let results = slots.into_iter().map(|slot| slot.into_inner().unwrap().1);
        results.map(|result| result.expect("every task ran")).collect()
    }

    /// Calls `task(worker, index)` for each index below `count`.
    ///
    /// Each worker starts with its own range of the indices. That range is the same at every step,
    /// so its rows stay in that core's cache. When it is done, it takes indices from the ends of
    /// the other workers' ranges.
    fn run(
        &self,
        count: usize,
        workers: usize,
        task: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<()> {
        let timed = self.profile.get().filter(|_| count > 1).map(|it| (it, Instant::now()));
        let workers = workers.min(count).max(1);
        let shares: Vec<_> = (0..workers)
            .map(|worker| Mutex::new(worker * count / workers..(worker + 1) * count / workers))
            .collect();
        let next = |worker: usize| {
            let own = shares[worker].lock().unwrap().next();
            own.or_else(|| shares.iter().find_map(|share| share.lock().unwrap().next_back()))
        };
        let lead = || {
            while let Some(index) = next(0) {
                self.checkpoint().inspect_err(|_| while next(0).is_some() {})?;
                task(0, index);
            }
            Ok(())
        };
        let busy = AtomicUsize::new(workers - 1);
        let outcome = match self.pool.filter(|_| workers > 1) {
            None => lead(),
            Some(pool) => pool.in_place_scope(|scope| {
                for worker in 1..workers {
                    let (next, busy) = (&next, &busy);
                    scope.spawn(move |_| {
                        std::iter::from_fn(|| next(worker)).for_each(|index| task(worker, index));
                        pool::stay_awake(pool);
                        busy.fetch_sub(1, Ordering::Relaxed);
                    });
                }
                let outcome = lead();
                // Spin for a moment. The wait is usually short, and leaving the scope would put
                // this thread to sleep.
                let idle = Instant::now();
                while busy.load(Ordering::Relaxed) > 0 && idle.elapsed() < pool::PATIENCE {
                    std::thread::yield_now();
                }
                outcome
            }),
        };
        if let Some((profile, start)) = timed {
            profile.borrow_mut().parallel += start.elapsed();
        }
        outcome
    }

    /// Runs `work` and, if a profile is kept, records its time under `name`. Stages do not nest.
    pub fn stage<R>(&self, name: &'static str, work: impl FnOnce() -> R) -> R {
        let timed = self.profile.get().map(|profile| (profile, Instant::now()));
        let result = work();
        timed.inspect(|(profile, start)| profile.borrow_mut().add(name, start.elapsed()));
        result
    }

    /// Reading the clock at every stage would slow a thumbnail, so it is done only from here on.
    pub fn keep_profile(&self) {
        self.profile.get_or_init(RefCell::default);
    }

    pub fn profile(&self) -> Profile {
        self.profile.get().map(|it| it.borrow().clone()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_at_any_thread_count() {
        for threads in [1, 2, 7] {
            let squares = Executor::new(Some(threads)).map(0..100, |i| i * i).unwrap();
            assert_eq!(squares, (0..100).map(|i| i * i).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_state_is_not_used_again_after_memory_ran_out() {
        for threads in [1, 2] {
            let outcome = Executor::new(Some(threads)).try_map_with(
                &mut [false; 2][..threads],
                0..100,
                |is_spoilt, task| {
                    assert!(!*is_spoilt);
                    *is_spoilt = task % 7 == 3;
                    if *is_spoilt { Err(Error::OutOfMemory) } else { Ok(()) }
                },
            );
            assert!(matches!(outcome, Err(Error::OutOfMemory)));
        }
    }

    #[test]
    fn ranges_cover_every_row_once() {
        for (threads, rows, width) in [(1, 0, 5), (3, 1, 1), (2, 321, 481), (8, 9, 1 << 20)] {
            let strips = Executor::new(Some(threads)).ranges(rows, width);
            assert!(strips.flatten().eq(0..rows));
        }
    }

    #[test]
    fn an_interruption_leaves_the_remaining_tasks_undone() {
        let exec = Executor::new(Some(2)).with_interrupt(|| Err(Error::Interrupted("stop".into())));
        let done = AtomicUsize::new(0);
        let outcome = exec.map(0..10_000, |_| {
            std::thread::sleep(Duration::from_millis(1));
            done.fetch_add(1, Ordering::Relaxed);
        });
        assert!(matches!(outcome, Err(Error::Interrupted(_))));
        assert!(done.into_inner() < 10_000);
    }
}
