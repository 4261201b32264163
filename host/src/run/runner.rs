//! Runs one step of a job, in a worker process or on Spark.

use std::cell::RefCell;
use std::path::Path;

use partita_job::Job;
use partita_loader::LibraryUsed;
use partita_runtime::error::Result;
use partita_runtime::supervisor::{self, Options, WorkerProcess};
use partita_store::commit::Workspace;

use super::Request;
use crate::chain;
use crate::engine::{self, Finished, Program, Settings};
use crate::input::Plan;
use crate::machine::Resources;
use crate::spark::{Submission, TaskResources};

pub struct Runner<'a> {
    request: &'a Request,
    /// What this machine's processes may use.
    pub settings: Settings,
    scratch: &'a Path,
    /// Where tasks on Spark leave their files, unless they share `scratch`.
    workspace: Option<Workspace>,
    /// What the progress bar calls the step.
    pub title: Option<String>,
    /// The latest worker process. It has finished, and frees its memory while the run goes on.
    finished: Option<WorkerProcess>,
    /// The libraries that the steps so far have loaded.
    pub libraries: Vec<LibraryUsed>,
}

impl<'a> Runner<'a> {
    pub fn new(
        request: &'a Request,
        settings: Settings,
        scratch: &'a Path,
        workspace: Option<Workspace>,
    ) -> Self {
        Self { request, settings, scratch, workspace, title: None, finished: None, libraries: Vec::new() }
    }

    /// The run's own folder for temporary files.
    pub fn scratch(&self) -> &Path {
        self.scratch
    }

    /// Waits until the latest step's memory is free again.
    pub fn wait_for_memory(&mut self) {
        self.finished = None;
    }

    /// Runs `job` into `folder`.
    pub fn run(&mut self, job: Job, plan: &RefCell<Plan>, folder: &Path) -> Result<Finished> {
        let finished = self.run_anywhere(job, plan, folder)?;
        for library in &finished.libraries {
            if !self.libraries.contains(library) {
                self.libraries.push(library.clone());
            }
        }
        Ok(finished)
    }

    fn run_anywhere(&mut self, job: Job, plan: &RefCell<Plan>, folder: &Path) -> Result<Finished> {
        self.wait_for_memory();
        // Starting Spark for one task of a later step would take longer than the step.
        let is_small = chain::reads_only_own_rows(&job) && self.request.spark.fits_one_task(&plan.borrow());
        let line_finder = |file: &str, offset| plan.borrow().find_line(file, offset);
        let options = Options {
            progress: true,
            title: self.title.as_deref(),
            line_finder: Some(&line_finder),
            ..Options::default()
        };
        let (request, settings) = (self.request, &self.settings);
        if request.spark.master.is_some() && !is_small {
            let Resources { threads, memory, ref temp, no_combine } = request.resources;
            let temp = temp.as_deref().and_then(|temp| std::path::absolute(temp).ok());
            let resources = TaskResources { threads, memory, temp, combine: !no_combine };
            let submission = Submission {
                flags: &request.spark,
                job_file: &request.job_file,
                job,
                resources,
                settings,
                workspace: self.workspace.as_ref(),
            };
            return submission.run(plan, folder, self.scratch, options);
        }
        let (finished, process) = supervisor::supervise_eagerly(options, || {
            let plan = &mut plan.borrow_mut();
            let program = Program::load(job, plan, &settings.temp)?;
            program.log_advice();
            engine::run(&program, plan, settings, folder, &|error| supervisor::fail_now(error))
        })?;
        self.finished = process;
        Ok(finished)
    }
}
