//! Worker threads that stop together. The first error or panic becomes the result of the whole group, and
//! the other threads learn of it at their next [`ThreadGroup::check`].

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use crate::error::{Error, Result};

/// Each thread gets as much stack as a main thread has, so that a plugin runs the same on either.
const STACK_SIZE: usize = 8 << 20;

/// Starts the threads of each stage of a job, and remembers the first failure of any of them.
pub struct ThreadGroup<'a> {
    first_failure: OnceLock<Error>,
    on_failure: &'a (dyn Fn(&Error) + Sync),
}

impl<'a> ThreadGroup<'a> {
    /// `on_failure` is called at once, on the thread that fails first. It can thus end the process while
    /// other threads are stuck in plugins.
    pub fn new(on_failure: &'a (dyn Fn(&Error) + Sync)) -> Self {
        Self { first_failure: OnceLock::new(), on_failure }
    }

    /// Fails if any thread of the group has failed.
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.first_failure.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Runs `work` on a thread for each of `tasks`, and gives the results in order.
    pub fn each<S: Send, T: Send>(
        &self,
        tasks: impl IntoIterator<Item = S>,
        work: impl Fn(S) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let run_task = |task| {
            let result = catch_unwind(AssertUnwindSafe(|| work(task)));
            self.record_failure(result.unwrap_or_else(|_| Err(Error::failed("a worker thread panicked"))))
        };
        let results = thread::scope(|scope| {
            let spawn =
                |task| {
                    let thread =
                        thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, || run_task(task));
                    self.record_failure(thread.map_err(|cause| {
                        Error::failed(format!("cannot start a thread: {cause}")).transient()
                    }))
                };
            let threads: Vec<_> = tasks.into_iter().filter_map(spawn).collect();
            threads.into_iter().filter_map(|thread| thread.join().ok().flatten()).collect()
        });
        self.check().map(|()| results)
    }

    fn record_failure<T>(&self, result: Result<T>) -> Option<T> {
        let report = |error: Error| {
            if self.first_failure.set(error.clone()).is_ok() {
                (self.on_failure)(&error);
            }
        };
        result.map_err(report).ok()
    }
}

/// Runs `work` on each task until one fails. Each thread has a state of its own, which it reuses.
///
/// Tasks start in order, and one that is taken is always run, so a task may wait for an earlier one.
pub fn for_each_parallel<T: Sync, S: Default>(
    tasks: &[T],
    threads: usize,
    work: impl Fn(&mut S, &T, &ThreadGroup) -> Result<()> + Sync,
) -> Result<()> {
    let (group, next) = (ThreadGroup::new(&|_| ()), AtomicUsize::new(0));
    let serve = |_| {
        let mut state = S::default();
        while let Some(task) = group.check().map(|()| tasks.get(next.fetch_add(1, Relaxed)))? {
            work(&mut state, task, &group)?;
        }
        Ok(())
    };
    group.each(0..threads.min(tasks.len()), serve).map(drop)
}
