//! Keeps what a run reads of its pipes, since a job starts again if later rows contradict the first.

use std::collections::HashMap;
use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use partita_runtime::error::{IoContext, Result};

use super::Plan;
use super::stored::PipeCopy;

/// The copy of each pipe, by its path. The worker process writes it. It is empty if that has given it up.
#[derive(Default)]
pub struct PipeCopies(HashMap<PathBuf, Option<Arc<File>>>);

impl PipeCopies {
    /// Has the pipes of a new `plan` give what they gave before.
    pub fn replay(&self, plan: Plan) -> Result<Plan> {
        for file in plan.files() {
            if let Some(Some(copy)) = self.0.get(&file.path) {
                let rewound = copy.try_clone().and_then(|mut copy| copy.rewind().map(|()| copy));
                file.pipe().handle = Some(rewound.cannot("read the copy of", &file.path)?);
            }
        }
        Ok(plan)
    }

    /// Has each pipe copied to an unnamed file in `temp` as it is read, unless there is a copy.
    pub fn keep(&mut self, plan: &Plan, temp: &Path) {
        for file in plan.files().iter().filter(|file| file.is_pipe() || file.is_spooled()) {
            self.0.entry(file.path.clone()).or_insert_with(|| {
                file.spool.clone().or_else(|| {
                    let copy = PipeCopy::new(temp).ok()?;
                    Some(file.pipe().copy.insert(copy).file.clone())
                })
            });
        }
    }

    /// Whether every pipe can be read again.
    pub fn are_whole(&self) -> bool {
        let is_whole = |copy: &Arc<File>| copy.metadata().is_ok_and(|copy| copy.len() > 0);
        self.0.values().all(|copy| copy.as_ref().is_some_and(is_whole))
    }
}
