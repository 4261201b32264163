//! The steps of a job, as jobs that pass rows through folders. A job with no `[[step]]` is a chain of one.
//!
//! Each step but the last writes [row files](partita_loader::rows::row_file). If a mapper that knows nothing of tables
//! reads them, it writes text with a header instead.

use std::cell::RefCell;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use partita_job::{Format, Header, Input, Job, Output, OutputFormat};
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::supervisor::{Interrupts, Options, supervise};
use partita_runtime::text;
use partita_store::Manifest;
use partita_store::objects::Location;
use tempfile::TempDir;

use crate::engine::{Components, Ending, Program};
use crate::input::{Plan, is_delta_on_disk};

/// The folder of the steps' rows. It is removed when this is dropped, after a signal too.
pub struct Scratch {
    _folder: TempDir,
    _interrupts: Interrupts,
}

#[derive(Clone)]
pub struct Chain {
    steps: Vec<Job>,
    /// The folder that holds each step's own.
    scratch: PathBuf,
}

impl Chain {
    pub fn new(mut last: Job) -> Self {
        let mut steps = std::mem::take(&mut last.earlier_steps);
        for step in &mut steps {
            let (path, place) = (last.output.path.clone(), last.output.place.clone());
            step.output =
                Output { path, place, header: Header::Names, feeds_a_step: true, ..Output::default() };
            (step.output.stated.format, step.output.stated.header) = (true, true);
            step.output.set_format(OutputFormat::Rows, false);
        }
        steps.push(last);
        Self { steps, scratch: PathBuf::new() }
    }

    /// The index of the last step.
    pub fn last(&self) -> usize {
        self.steps.len() - 1
    }

    /// The job's own output.
    pub fn output(&mut self) -> &mut Output {
        &mut self.steps.last_mut().expect("a chain has a step").output
    }

    /// Gives the last step what it does not state of the layout of the result that it adds to. It has named no folders
    /// itself if it `takes_folders`.
    pub fn follow_earlier(&mut self, earlier: &Manifest, takes_folders: bool) -> Result<()> {
        let last = self.steps.last_mut().expect("a chain has a step");
        last.inputs.iter_mut().for_each(|input| input.remembered.clone_from(&earlier.input_types));
        earlier.layout.as_ref().map_or(Ok(()), |layout| layout.lend_to(last, takes_folders))
    }

    /// Tells every input of files that the run would replace these stored `rows`.
    pub fn note_replaced(&mut self, rows: &str) {
        let inputs = self.steps.iter_mut().flat_map(|step| &mut step.inputs);
        inputs.filter(|input| !input.is_own).for_each(|input| input.replaces = Some(rows.into()));
    }

    /// What a step is called, unless it is the only one.
    pub fn title(&self, index: usize) -> Option<String> {
        let name =
            self.steps[index].name.as_ref().map(|name| format!(" ({})", text::excerpt(name.as_bytes())));
        (self.last() > 0).then(|| format!("step {}{}", index + 1, name.unwrap_or_default()))
    }

    pub fn name(&self, index: usize) -> Option<String> {
        self.steps[index].name.clone()
    }

    /// Adds to an error the step that it has happened in.
    pub fn blame(&self, index: usize, error: Error) -> Error {
        let error = error.in_step(index);
        match self.title(index) {
            Some(title) => error.within(&title),
            None => error,
        }
    }

    /// A step with just those of its inputs that are files.
    fn with_files_alone(&self, index: usize) -> Job {
        let mut step = self.steps[index].clone();
        step.inputs.retain(|input| input.step.is_none());
        step
    }

    /// The earlier steps that this one reads, once for each input.
    pub fn sources(&self, index: usize) -> impl Iterator<Item = usize> {
        self.steps[index].inputs.iter().filter_map(|input| input.step)
    }

    /// Whether a step after `index` reads the rows of `source`.
    pub fn is_read_after(&self, source: usize, index: usize) -> bool {
        (index + 1..self.steps.len()).any(|later| self.sources(later).any(|read| read == source))
    }

    /// The folder of a step's rows.
    pub fn folder(&self, index: usize) -> PathBuf {
        self.scratch.join(folder_name(index))
    }

    /// Makes that folder, and leaves it empty.
    pub fn make_folder(&self, index: usize) -> Result<PathBuf> {
        let folder = self.folder(index);
        partita_runtime::disk::if_found(fs::remove_dir_all(&folder)).cannot("remove", &folder)?;
        fs::create_dir(&folder).cannot("create", &folder).map(|()| folder)
    }

    /// Gives a step these rows, with their header, in place of running it.
    pub fn substitute_sample(&self, index: usize, rows: &[u8]) -> Result<()> {
        let file = self.make_folder(index)?.join("sample");
        fs::write(&file, rows).cannot("write", &file)
    }

    /// A step as a job, which reads the folders of earlier ones.
    pub fn job(&self, index: usize) -> Job {
        let uses = |later_uses, step: &Job| Some(Job { later_uses, ..step.clone() }.uses_of_rows());
        let mut step = Job {
            later_uses: self.steps[index + 1..].iter().rev().fold(None, uses),
            ..self.steps[index].clone()
        };
        for input in &mut step.inputs {
            let Some(source) = input.step else { continue };
            let is_text = self.steps[source].output.format == OutputFormat::Text;
            (input.paths[0].written, input.paths[0].folder) =
                (folder_name(source).into(), self.scratch.clone());
            input.format = Some(if is_text { Format::Lines } else { Format::Rows });
            (input.header, input.header_is_explicit) = (true, true);
        }
        step
    }

    /// Has every step accept the columns that it will get, and settles the steps' outputs. `first` is the first
    /// step's plan.
    ///
    /// It gives the new folder in which the steps have theirs, each with a header and no rows so far. That lies in
    /// the result's own `scratch` if there is one, and else in `temp`, where only this user may read it.
    pub fn bind(
        &mut self,
        first: &RefCell<Plan>,
        scratch: Option<&Path>,
        temp: &Path,
    ) -> Result<Option<Scratch>> {
        if self.last() == 0 {
            return Ok(None);
        }
        let (interrupts, parent) = (Interrupts::catch()?, scratch.unwrap_or(temp));
        let permissions = Permissions::from_mode(if scratch.is_some() { 0o777 } else { 0o700 });
        let folder =
            tempfile::Builder::new().prefix("partita-steps-").permissions(permissions).tempdir_in(parent);
        let folder = folder.cannot("create a folder in", parent)?;
        self.scratch = std::path::absolute(folder.path()).cannot("find", folder.path())?;
        let bound = || self.clone().bind_steps(&mut first.borrow_mut(), temp);
        let outputs = supervise(Options { progress: true, ..Options::default() }, bound)?;
        self.steps.iter_mut().zip(outputs).for_each(|(step, output)| step.output = output);
        Ok(Some(Scratch { _folder: folder, _interrupts: interrupts }))
    }

    fn bind_steps(mut self, first: &mut Plan, temp: &Path) -> Result<Vec<Output>> {
        self.choose_forms()?;
        for index in 0..self.steps.len() {
            self.bind_step(index, first, temp).map_err(|error| self.blame(index, error))?;
        }
        Ok(self.steps.into_iter().map(|step| step.output).collect())
    }

    /// Has each step write what its readers' mappers take.
    fn choose_forms(&mut self) -> Result<()> {
        let mut takes_rows = vec![None; self.steps.len()];
        for (index, step) in self.steps.iter().enumerate().skip(1) {
            let components =
                Components::load(self.job(index), None).map_err(|error| self.blame(index, error))?;
            for (number, input) in step.inputs.iter().enumerate() {
                let reads_tables = components.reads_tables(number);
                if input
                    .step
                    .is_some_and(|source| *takes_rows[source].get_or_insert(reads_tables) != reads_tables)
                {
                    return Err(Error::usage(
                        "a step's rows go either to std.rows or to mappers of text, not to both",
                    )
                    .at(&input.paths[0].place));
                }
            }
        }
        let as_text =
            self.steps.iter_mut().zip(takes_rows).filter(|(_, takes_rows)| *takes_rows == Some(false));
        as_text.for_each(|(step, _)| step.output.set_format(OutputFormat::Text, false));
        Ok(())
    }

    fn bind_step(&mut self, index: usize, first: &mut Plan, temp: &Path) -> Result<()> {
        let (job, mut own) = (self.job(index), None);
        let plan = if index == 0 { first } else { own.insert(Plan::new(&job)?) };
        let mut components = Components::load(job, Some(plan))?;
        let notes = components.survey(plan, temp, u64::MAX)?;
        if let Some(format) = components.table_format().filter(|_| index == 0) {
            self.output().follow(format, plan.is_tsv(0));
            notes.delimiter().into_iter().for_each(|delimiter| self.output().keep_delimiter(delimiter));
            self.output().stated.format = true;
        }
        if index == 0
            && self.steps.iter().skip(1).flat_map(|step| &step.inputs).all(|input| input.step.is_some())
        {
            self.output().annotate(plan.annotations().for_other_values(|_| true));
        }
        // Only now is it known whether the result has types.
        components.follow(self.job(index).later_uses);
        let program = Program::new(components, notes)?;
        match index == self.last() {
            true => Ending::new(&program, plan).map(drop),
            false => self.substitute_sample(index, &program.encoders(plan)?.1.main),
        }
    }

    /// Lists the first step's input, and gives it with the files that all steps read. `list` makes a step's plan.
    ///
    /// Every step's input is looked at before it is run, so only the first may have a pipe, which is copied to `temp`.
    pub fn plan(
        &self,
        mut list: impl FnMut(&Job) -> Result<Plan>,
        temp: &Path,
    ) -> Result<(Plan, Vec<PathBuf>)> {
        let mut first = list(&self.steps[0])?;
        let mut paths = Vec::from_iter(first.paths());
        for index in 1..self.steps.len() {
            let later = list(&self.with_files_alone(index))?;
            if let Some(pipe) = later.files().iter().find(|file| file.is_pipe()) {
                let error =
                    Error::usage(format!("only the first step can read {}, which is a pipe", pipe.name));
                return Err(self.blame(index, error));
            }
            paths.extend(later.paths());
        }
        if self.last() > 0 {
            first.spool(temp)?;
        }
        Ok((first, paths))
    }
}

/// Lists a job's input for the supervising process. Where that takes threads, for an object store or a Delta log, a child does it.
pub fn plan_of(job: &Job) -> Result<Plan> {
    let has_objects = |input: &Input| {
        input.is_own && job.output.location().is_some()
            || input.paths.iter().any(|entry| {
                Location::of(&entry.written).is_some() || !input.is_own && is_delta_on_disk(entry)
            })
    };
    if job.inputs.iter().any(has_objects) {
        supervise(Options::default(), || Plan::new(job))
    } else {
        Plan::new(job)
    }
}

fn folder_name(index: usize) -> String {
    format!("step-{}", index + 1)
}

/// Whether all that a job reads are files that this run has written.
pub fn reads_only_own_rows(job: &Job) -> bool {
    job.inputs.iter().all(|input| input.is_own)
}
