//! Chooses the checks and components, and runs each check in a worker process with a time limit.

use std::cell::RefCell;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use partita_job::{ComponentUse, Job};
use partita_loader::{BUILT_IN, LAYOUT_DIFFERS, Library, PluginInfo, Role, SearchPath, plugin_name};
use partita_runtime::error::{Error, Kind, Result};
use partita_runtime::{supervisor, text};
use partita_table::Arena;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::batches::{self, Trial};
use super::check::{Check, Outcome, Status, Step};
use super::findings::Findings;
use super::job_step::JobStep;
use super::runner::InstanceRunner;
use super::samples::Samples;
use super::subject::{Candidate, Declared, Provenance, Subject};
use super::{Request, edge_cases, fold, made_up_rows, partitioner, purity, speed};
use crate::chain::{self, Chain};

pub struct Session<'a> {
    pub request: &'a Request,
    pub seed: u32,
}

/// The file of the plugin that a command line gives, or `None` for the built-in one.
pub fn find_library(given: &Path, folders: &[PathBuf]) -> Result<Option<PathBuf>> {
    let is_path = given.as_os_str().as_bytes().contains(&b'/') || given.extension().is_some();
    Ok(match given.to_str() {
        Some(BUILT_IN) => None,
        Some(name) if !is_path => {
            let search = SearchPath::new(folders);
            Some(search.find(name).inspect(|path| search.note_shadowed(name, path))?)
        }
        _ => Some(existing(given)?),
    })
}

impl Session<'_> {
    /// Verifies each component that a job takes from a plugin, on a sample of the rows that it gets there.
    pub fn verify_job(&self, job: Job, findings: &mut Findings) -> Result<()> {
        let (mut chain, temp, mut is_any_chosen) = (Chain::new(job), std::env::temp_dir(), false);
        let (mut plan, _) = chain.plan(chain::plan_of, &temp)?;
        // Each check reads the input again.
        plan.spool(&temp)?;
        let mut plan = RefCell::new(plan);
        let _scratch = chain.bind(&plan, None, &temp)?;
        let only = self
            .request
            .library
            .as_deref()
            .map(|given| plugin_name(given).or(given.to_str()).unwrap_or_default());
        for index in 0..=chain.last() {
            let step = Rc::new(JobStep { job: chain.job(index), plan });
            let listed = supervisor::supervise(Default::default(), || step.list())
                .map_err(|error| chain.blame(index, error))?;
            for candidate in listed.into_iter().map(|listed| Candidate::of_job(&step, listed)) {
                let (ComponentUse { plugin, component, .. }, names) =
                    (&candidate.used, &self.request.component);
                let is_named = names.is_empty()
                    || names.iter().any(|name| [component, &format!("{plugin}.{component}")].contains(&name));
                if is_named && only.is_none_or(|only| only == plugin) {
                    is_any_chosen = true;
                    self.verify_in_job(&candidate, findings)?;
                }
            }
            if index == chain.last() {
                break;
            }
            supervisor::supervise(Default::default(), || {
                crate::check::substitute_sample(&chain, index, &mut step.plan.borrow_mut())
            })
            .map_err(|error| chain.blame(index, error))?;
            plan = chain::plan_of(&chain.job(index + 1))?.into();
        }
        is_any_chosen.then_some(()).ok_or_else(|| {
            Error::usage("the job calls no such component of a plugin")
                .help("`partita check` tries a job itself")
        })
    }

    fn verify_in_job(&self, candidate: &Candidate, findings: &mut Findings) -> Result<()> {
        let sampled = match &candidate.source {
            Provenance::Job(step, listed) if !candidate.takes_batches => {
                self.isolated(|| Ok(step.sample(&listed.slot)?))?
            }
            _ => Ok(Default::default()),
        };
        match sampled {
            Ok(sampled) => self.verify_component(candidate, &sampled.into_samples(self.seed), findings),
            Err(outcome) => findings.add(Some(candidate), Check::Setup, outcome),
        }
    }

    /// Verifies the plugin with this `path`, or else the built-in one.
    pub fn verify_library(
        &self,
        path: Option<&Path>,
        mut samples: Samples,
        findings: &mut Findings,
    ) -> Result<()> {
        let loaded = self.isolated(|| {
            let library = path.map_or_else(Library::built_in, Library::load);
            library
                .map(|library| (library.name.clone(), library.info.clone(), library.has_layout))
                .map_err(load_failure)
        })?;
        let (name, info, has_layout) = match loaded {
            Ok(loaded) => loaded,
            Err(outcome) if outcome.detail.contains(LAYOUT_DIFFERS) => {
                return findings.add(None, Check::Layout, outcome);
            }
            Err(outcome) => return findings.add(None, Check::Abi, outcome),
        };
        let candidates = Candidate::all(path, &name, &info, &self.request.with)?;
        let chosen = self.choose(&name, &info, &candidates)?;
        if self.wants(Check::Abi) {
            let detail = format!("version {}; components: {}", partita_abi::VERSION, info.components.len());
            findings.add(None, Check::Abi, Status::Passed.because(detail))?;
        }
        if has_layout && self.wants(Check::Layout) {
            findings.add(None, Check::Layout, Status::Passed.because("the same structs as the host's"))?;
        }
        if self.request.check.iter().all(|check| matches!(check, Check::Abi | Check::Layout))
            && !self.request.check.is_empty()
        {
            return Ok(());
        }
        // Every mapper runs, chosen or not, so that a replay of one component gets the same samples.
        for mapper in
            candidates.iter().filter(|candidate| candidate.role == Role::Mapper && !candidate.takes_batches)
        {
            let emitted = self.isolated(|| {
                let declared = mapper.set_up(&samples)?;
                InstanceRunner::new(&Subject::new(mapper, &declared, &samples)?).emitted_pairs()
            })?;
            samples.add_mapper_output(emitted.unwrap_or_default());
        }
        chosen.into_iter().try_for_each(|candidate| self.verify_component(candidate, &samples, findings))
    }

    fn choose<'c>(
        &self,
        plugin: &str,
        info: &PluginInfo,
        all: &'c [Candidate],
    ) -> Result<Vec<&'c Candidate>> {
        let prefix = format!("{plugin}.");
        let names = self.request.component.iter().map(|name| name.strip_prefix(&prefix).unwrap_or(name));
        let names = names.map(|name| Ok(&info.component(name)?.name)).collect::<Result<Vec<_>>>()?;
        Ok(all.iter().filter(|one| names.is_empty() || names.contains(&&one.used.component)).collect())
    }

    fn wants(&self, check: Check) -> bool {
        self.request.check.is_empty() || self.request.check.contains(&check)
    }

    fn verify_component(
        &self,
        candidate: &Candidate,
        samples: &Samples,
        findings: &mut Findings,
    ) -> Result<()> {
        let name = &candidate.used.component;
        let mut add = |check, outcome| findings.add(Some(candidate), check, outcome);
        let set_up = || match &candidate.source {
            _ if !candidate.takes_batches => candidate.set_up(samples),
            // Listing the job's components has made its instances.
            Provenance::Job(..) => Ok(Declared::default()),
            Provenance::Library(..) => candidate
                .batch_instance()
                .map(|(own, _)| Declared { partitions: own.partitions, ..Declared::default() }),
        };
        let declared = match self.isolated(|| Ok(set_up()))? {
            Ok(Ok(declared)) => declared,
            Ok(Err(error)) if error.kind == Kind::Usage && !candidate.used.options.is_empty() => {
                return Err(candidate.with_flag_help(error));
            }
            Ok(Err(error)) if error.kind == Kind::Usage => {
                let detail =
                    format!("{error}; give options with --with {name}.OPTION=VALUE, or a job with --job");
                return add(Check::Setup, Status::Skipped.because(detail));
            }
            Ok(Err(error)) => return add(Check::Setup, error.into()),
            Err(outcome) => return add(Check::Setup, outcome),
        };
        if self.wants(Check::Setup) {
            add(
                Check::Setup,
                Status::Passed.because(if candidate.takes_batches {
                    "takes typed columns".into()
                } else {
                    declared.to_string()
                }),
            )?;
        }
        for &check in Check::value_variants() {
            if self.wants(check) && candidate.takes_batches && check.applies_to_batches(candidate.role) {
                add(
                    check,
                    self.isolated(|| Self::run_on_batches(check, candidate, samples))?
                        .unwrap_or_else(|outcome| outcome),
                )?;
            } else if self.wants(check)
                && !candidate.takes_batches
                && check.applies(candidate.role, declared.flags)
            {
                add(check, self.run(check, candidate, &declared, samples)?)?;
            }
        }
        Ok(())
    }

    fn run_on_batches(check: Check, candidate: &Candidate, samples: &Samples) -> Step<Outcome> {
        if let Provenance::Job(step, listed) = &candidate.source {
            return step.check_batches(check, listed);
        }
        let ((instance, reducers), arena) = (candidate.batch_instance()?, Arena::default());
        let columns = made_up_rows::columns(&instance, &mut samples.rng(), &arena);
        let trial = Trial::new(&instance, &columns, made_up_rows::ROWS);
        let accepted = trial.run(check, reducers).map_err(|outcome| {
            match outcome.detail.split_once(batches::FAILED_THE_JOB) {
                Some((_, why)) if instance.takes_any_types() => Status::Skipped.because(format!(
                    "it states no types, and fails on made-up text ({}); give it a job's own rows with --job",
                    why.lines().next().unwrap_or_default()
                )),
                _ => outcome,
            }
        })?;
        Ok(batches::passed(candidate.role, accepted, "made-up rows"))
    }

    fn run(
        &self,
        check: Check,
        candidate: &Candidate,
        declared: &Declared,
        samples: &Samples,
    ) -> Result<Outcome> {
        let subject = || Subject::new(candidate, declared, samples);
        let work: fn(&Subject) -> Step<Outcome> = match check {
            Check::Range => partitioner::range,
            Check::IgnoresValue => partitioner::ignores_value,
            Check::Balance => partitioner::balance,
            Check::AcrossInstances => purity::across_instances,
            Check::Stateless => purity::stateless,
            Check::Fold => fold::groupings,
            Check::Speed => speed::measure,
            Check::OddRecords | Check::OddKeys | Check::OddValues => {
                let edge_cases = edge_cases::EdgeCases::new(check, candidate, samples);
                return Ok(self
                    .isolated(|| edge_cases.run(&subject()?))?
                    .unwrap_or_else(|outcome| edge_cases.name_culprit(outcome)));
            }
            Check::AcrossProcesses => {
                let first = match self.isolated(|| subject()?.transcript())? {
                    Ok(first) => first,
                    Err(outcome) => return Ok(outcome),
                };
                let second = self.isolated(|| {
                    purity::move_addresses();
                    purity::across_processes(&subject()?, &first)
                });
                return Ok(second?.unwrap_or_else(|outcome| outcome));
            }
            Check::Abi | Check::Layout | Check::Setup | Check::Batching => {
                unreachable!("{check} does not apply")
            }
        };
        Ok(self.isolated(|| work(&subject()?))?.unwrap_or_else(|outcome| outcome))
    }

    /// Runs `work` in a worker process. A crash or a timeout becomes an outcome, so the outer error is only
    /// for an interruption by the user.
    fn isolated<T: Serialize + DeserializeOwned>(&self, work: impl FnOnce() -> Step<T>) -> Result<Step<T>> {
        let limit = Duration::from_secs(self.request.time_limit.get().into());
        let options = supervisor::Options { time_limit: Some(limit), ..Default::default() };
        let started = Instant::now();
        let work = || {
            // A plugin's log lines would repeat for each check, so they are shown only with -v.
            if log::max_level() < log::LevelFilter::Debug {
                log::set_max_level(log::LevelFilter::Off);
            }
            Ok(work())
        };
        match supervisor::supervise(options, work) {
            Err(error) if matches!(error.kind, Kind::Interrupted(_)) => Err(error),
            Err(error) if started.elapsed() >= limit => Ok(Err(Status::Failed.because(&error.message))),
            Err(error) => Ok(Err(Status::Crashed.because(&error.message))),
            done => done,
        }
    }
}

fn existing(path: &Path) -> Result<PathBuf> {
    path.symlink_metadata().map(|_| path.into()).map_err(|cause| {
        let error = Error::usage(format!("cannot find {}: {cause}", text::path(path)));
        match plugin_name(path) {
            Some(_) => error.help("build the plugin first"),
            None => error.help("give a library's file or a plugin's name; --component picks a component"),
        }
    })
}

fn load_failure(error: Error) -> Outcome {
    Status::Failed.because(format!("{error}; {}", error.help.as_deref().unwrap_or_default()))
}
