//! Lets threads that finish their tasks in any order use one writer in the tasks' order.
//!
//! It cannot deadlock if tasks are handed out in order and a thread has one at a time: the task whose
//! turn it is then always has a thread that is not waiting.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::group::ThreadGroup;
use crate::error::Result;

/// How soon a waiting thread notices that another has failed.
const CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// A writer, and the number of the task that may use it. Tasks are numbered from 0.
pub struct InOrder<W> {
    writer: Mutex<W>,
    turn: AtomicUsize,
    turn_passed: Condvar,
}

impl<W> InOrder<W> {
    pub fn new(writer: W) -> Self {
        Self { writer: Mutex::new(writer), turn: AtomicUsize::new(0), turn_passed: Condvar::new() }
    }

    /// Whether `task` could write without waiting.
    pub fn is_turn_of(&self, task: usize) -> bool {
        self.turn.load(Relaxed) == task
    }

    /// Waits for the turn of `task`, and calls `write`. The task keeps the turn, so it may write again. The
    /// wait ends with an error if any of `threads` fails.
    pub fn write<T>(
        &self,
        task: usize,
        threads: &ThreadGroup,
        write: impl FnOnce(&mut W) -> Result<T>,
    ) -> Result<T> {
        let mut writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        threads.check()?;
        while !self.is_turn_of(task) {
            writer = self
                .turn_passed
                .wait_timeout(writer, CHECK_INTERVAL)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
            threads.check()?;
        }
        write(&mut writer)
    }

    /// As [`write`](Self::write), and then passes the turn to the next task.
    pub fn finish<T>(
        &self,
        task: usize,
        threads: &ThreadGroup,
        write: impl FnOnce(&mut W) -> Result<T>,
    ) -> Result<T> {
        self.write(task, threads, |writer| {
            let written = write(writer)?;
            self.turn.store(task + 1, Relaxed);
            self.turn_passed.notify_all();
            Ok(written)
        })
    }
}
