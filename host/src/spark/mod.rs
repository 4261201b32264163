//! Runs a job on Apache Spark, which schedules its tasks, retries them and carries its shuffle.
//!
//! ```text
//! partita run --spark -> spark-submit -> driver.py -> Spark -> Python worker -> partita spark-task
//!        ^----------------- events ----------'                       '<- parcels, a receipt -'
//! ```
//!
//! The submitting process checks the job, takes the sample and seals the result. Each attempt at a
//! task writes in a folder of its own, and the files of those that Spark kept are moved into the result.

mod application;
mod attempts;
mod flags;
mod follow;
mod layout;
mod order;
mod parcel;
mod receipt;
mod task;

use std::cell::RefCell;
use std::path::Path;

pub use flags::{Flags, plan};
pub use order::Means;
pub use task::{TaskArgs, run_task};

use self::application::{Application, Launcher};
use self::attempts::Attempts;
use self::layout::Layout;
use self::order::Order;
use crate::engine::{self, Program, Settings};
use crate::error::Result;
use crate::input::Plan;
use crate::job::Job;
use crate::output::{Folder, Staging};
use crate::report::Totals;
use crate::supervisor::{Options, supervise};
use crate::text;

/// A job to run on Spark.
pub struct Submission<'a> {
    /// Which Spark, and its settings.
    pub flags: &'a Flags,
    /// The job's file, after which the application is named.
    pub job_file: &'a Path,
    /// The job.
    pub job: Job,
    /// What each task may use.
    pub means: Means,
    /// What this process may use, to sample and to seal.
    pub settings: &'a Settings,
}

impl Submission<'_> {
    /// Fills and seals the staging folder. Gives the figures and the number of reducers.
    pub fn run(self, plan: &RefCell<Plan>, staging: &Staging, options: Options) -> Result<(Totals, u32)> {
        let Self { flags, job_file, job, means, settings } = self;
        let launcher = Launcher::new()?;
        let attempts = Attempts::new(staging.scratch())?;
        let (layout, reducers, headers) = supervise(options, || {
            let plan = &mut plan.borrow_mut();
            let program = Program::load(job.clone(), plan, &settings.temp)?;
            program.advise();
            let (_, headers) = program.layouts(plan)?;
            let sample = engine::sample(&program, plan, settings)?;
            let layout = Layout::new(plan, program.partitions(), flags.task_size);
            Order::pack(&launcher.cargo(), &program, plan, sample, &layout, &means, attempts.folder())?;
            Ok((layout, program.reducers, headers))
        })?;
        let name = format!("partita {}", text::path(job_file));
        // This process owns the application, so that it has ended before the staging folder is cleared.
        let mut application = Application::start(launcher, flags, &name, &layout, &means)?;
        let totals = supervise(options, || {
            let plan = plan.borrow();
            let kept = follow::follow(&application, &attempts, &layout, &job, &plan)?;
            let totals = attempts.gather(kept, staging.folder())?;
            Folder::new(staging.folder(), &job.output, headers).seal(&plan, settings.threads)?;
            engine::settle(totals)
        })?;
        application.let_finish();
        Ok((totals, reducers))
    }
}
