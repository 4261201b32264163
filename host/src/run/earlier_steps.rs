//! Runs the steps before a job's last, and keeps what the result needs of them.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use partita_runtime::disk;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;
use partita_store::{Contents, names};

use super::runner::Runner;
use crate::chain::{self, Chain};
use crate::input::Plan;
use crate::report::StepTotals;

/// What the earlier steps leave, apart from their rows.
#[derive(Default)]
pub struct EarlierSteps {
    pub totals: Vec<StepTotals>,
    /// The files of their rejected records, in order.
    pub rejects: Vec<PathBuf>,
}

/// Runs every step but the last, the first over `plan`. It gives the plan of the last.
pub fn run(chain: &Chain, mut plan: Plan, runner: &mut Runner) -> Result<(EarlierSteps, Plan)> {
    let mut earlier = EarlierSteps::default();
    for index in 0..chain.last() {
        earlier.run_step(chain, index, plan, runner).map_err(|error| chain.blame(index, error))?;
        plan = chain::plan_of(&chain.job(index + 1)).map_err(|error| chain.blame(index + 1, error))?;
    }
    runner.title = chain.title(chain.last());
    Ok((earlier, plan))
}

impl EarlierSteps {
    fn run_step(&mut self, chain: &Chain, index: usize, plan: Plan, runner: &mut Runner) -> Result<()> {
        let (started, folder) = (Instant::now(), chain.make_folder(index)?);
        runner.title = chain.title(index);
        let finished = runner.run(chain.job(index), &plan.into(), &folder)?;
        for file in finished.files.top_level()? {
            match file.contents {
                Contents::Part(_) => {}
                Contents::Rejected => {
                    let kept = self.rejects.push_mut(folder.with_extension("rejected"));
                    fs::rename(&file.path, kept).cannot("rename", &file.path)?;
                }
                Contents::Named(name) => {
                    let name = text::excerpt(name.as_bytes());
                    return Err(Error::failed(format!(
                        "`{name}` is a named output, which only the last step may write"
                    )));
                }
            }
        }
        for source in chain.sources(index).filter(|source| !chain.is_read_after(*source, index)) {
            disk::if_found(fs::remove_dir_all(chain.folder(source)))
                .cannot("remove", &chain.folder(source))?;
        }
        self.totals.push(StepTotals {
            name: chain.name(index),
            sources: chain.sources(index).collect(),
            time: started.elapsed(),
            totals: finished.totals,
        });
        Ok(())
    }
}

/// Puts the records in `rejects` before those that the result in `folder` lists.
pub fn prepend_rejects(rejects: &[PathBuf], folder: &Path) -> Result<()> {
    let Some(first) = rejects.first() else { return Ok(()) };
    let (own, joined) = (folder.join(names::rejects(0)), first.with_extension("joined"));
    let mut all = disk::create_new(&joined)?;
    for path in rejects.iter().chain([&own]) {
        if let Some(mut file) = disk::if_found(File::open(path)).cannot("read", path)? {
            io::copy(&mut file, &mut all).cannot("write", &joined)?;
        }
    }
    disk::close(all, &joined)?;
    fs::rename(&joined, &own).cannot("rename", &joined)
}
