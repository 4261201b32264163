//! Runs a job on Apache Spark, which schedules its tasks, retries them and carries its shuffle.
//!
//! ```text
//! partita run --spark -> spark-submit -> driver.py -> Spark -> Python worker -> partita spark-task
//!        ^----------------- events ----------'                       '<- frames, a report --'
//! ```
//!
//! The submitting process checks the job, takes the sample and seals the result. Each attempt at a
//! task writes in a folder of its own, and only the files of the attempts that Spark kept are moved into
//! the result. So however often a task is retried, the output has the same bytes as a local run's.

mod application;
mod attempts;
mod bundle;
mod events;
mod flags;
mod frame;
mod outcome;
mod task;
mod task_plan;

use std::cell::RefCell;
use std::path::Path;

pub use bundle::TaskResources;
pub use flags::{Flags, plan};
pub use task::{TaskArgs, run_task};

use self::application::{Application, Launcher};
use self::attempts::Attempts;
use self::bundle::Bundle;
use self::task_plan::TaskPlan;
use crate::engine::{self, Ending, Finished, Program, Settings};
use crate::input::Plan;
use partita_job::Job;
use partita_runtime::error::Result;
use partita_runtime::supervisor::{Options, supervise};
use partita_runtime::text;
use partita_store::commit::Workspace;

/// A job to run on Spark.
pub struct Submission<'a> {
    /// The master to submit to, and Spark's settings.
    pub flags: &'a Flags,
    /// The job's file, after which the application is named.
    pub job_file: &'a Path,
    pub job: Job,
    /// What each task may use.
    pub resources: TaskResources,
    /// What this process may use, to sample and to seal.
    pub settings: &'a Settings,
    /// Where tasks leave their files, if the output is in an object store.
    pub workspace: Option<&'a Workspace>,
}

impl Submission<'_> {
    /// Runs the job into `folder`. Unless there is a workspace, every node must reach `scratch`.
    pub fn run(
        self,
        plan: &RefCell<Plan>,
        folder: &Path,
        scratch: &Path,
        options: Options,
    ) -> Result<Finished> {
        let Self { flags, job_file, job, resources, settings, workspace } = self;
        let launcher = Launcher::new()?;
        let attempts = Attempts::new(scratch, workspace)?;
        let (task_plan, ending) = supervise(options, || {
            let plan = &mut plan.borrow_mut();
            let program = Program::load(job.clone(), plan, &settings.temp)?;
            program.log_advice();
            flags::refuse_copies(plan)?;
            let ending = Ending::new(&program, plan)?;
            let sample = engine::sample(&program, plan, settings)?;
            attempts.share_own_input(&program.job, plan, settings.memory)?;
            let task_plan = TaskPlan::new(plan, program.partitions(), flags.task_size);
            Bundle::pack(
                &launcher.bundle_folder(),
                &program,
                plan,
                sample,
                &task_plan,
                &resources,
                &attempts.place,
            )?;
            Ok((task_plan, ending))
        })?;
        let name = format!("partita {}", text::path(job_file));
        // The supervisor owns the application, so that Spark has stopped before the staging folder is
        // cleared.
        let mut application = Application::start(launcher, flags, &name, &task_plan, &resources)?;
        let finished = supervise(options, || {
            let plan = plan.borrow();
            let kept = events::follow(&application, &attempts, &task_plan, &job, &plan)?;
            let totals = attempts.gather(kept, folder)?;
            ending.finish(folder, &plan, totals, settings.threads)
        })?;
        application.wait_for_exit();
        Ok(finished)
    }
}
