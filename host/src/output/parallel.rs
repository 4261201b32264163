//! A list of tasks, shared out among threads.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use crate::error::Result;

/// Runs `work` on each task, with a state of the thread's own, until one fails.
///
/// Tasks are taken in order, and one that is taken is run. So a task may wait for an earlier one.
pub(super) fn for_each<T: Sync, S: Default>(
    tasks: &[T],
    threads: usize,
    work: impl Fn(&mut S, &T) -> Result<()> + Sync,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let failure = OnceLock::new();
    let serve = || {
        let mut state = S::default();
        while failure.get().is_none()
            && let Some(task) = tasks.get(next.fetch_add(1, Relaxed))
        {
            if let Err(error) = work(&mut state, task) {
                let _ = failure.set(error);
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads.min(tasks.len()) {
            // A thread that cannot be had leaves its share to the others.
            let _ = thread::Builder::new().name("finish".into()).spawn_scoped(scope, serve);
        }
        serve();
    });
    failure.into_inner().map_or(Ok(()), Err)
}
