//! Sets up the component under test: gives it its options, and finds a kind of job that it accepts.

use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use partita_abi::instance_flag::{FOLD, IGNORES_VALUE, STATELESS};
use partita_abi::setup_flag::{CSV, HAS_HEADER, TRIAL};
use partita_job::{ComponentUse, Format, JobOption};
use partita_loader::{BatchInstance, Component, Context, Library, PluginInfo, Role, Surroundings};
use partita_runtime::error::{Error, IoContext, Kind, Result};
use partita_runtime::text;
use partita_sdk::schema::File;
use serde::{Deserialize, Serialize};

use super::check::Step;
use super::job_step::{JobComponent, JobStep, Slot};
use super::made_up_rows;
use super::samples::{Case, Samples};

/// The reducer count, unless a partitioner declares its own.
const REDUCERS: u32 = 8;

/// A component and its options, before its library is loaded.
pub struct Candidate {
    pub source: Provenance,
    pub role: Role,
    pub takes_batches: bool,
    pub used: ComponentUse,
}

/// Where a candidate comes from.
pub enum Provenance {
    /// The library with this path, or else `std`. Its files are relative to the folder.
    Library(Option<PathBuf>, PathBuf),
    Job(Rc<JobStep>, JobComponent),
}

/// The imaginary job that a component is set up for (`csv`, `inputs` and `reducers`), and what it declares
/// in that job.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub csv: bool,
    pub inputs: u32,
    pub reducers: u32,
    pub flags: u32,
    pub partitions: u32,
    pub sample_size: u32,
}

/// A loaded component, and the cases to try it on.
pub struct Subject<'a> {
    pub component: Component,
    pub declared: Declared,
    pub samples: &'a Samples,
    pub cases: Vec<Case>,
}

impl Candidate {
    /// Lists a plugin's components, each with the options that `--with` gives it.
    pub fn all(path: Option<&Path>, plugin: &str, info: &PluginInfo, with: &[String]) -> Result<Vec<Self>> {
        let folder = std::env::current_dir().cannot("find", Path::new("the working folder"))?;
        let candidates = info.components.iter().map(|component| {
            let (plugin, role, takes_batches, component) =
                (plugin.to_owned(), component.role, component.takes_batches, component.name.clone());
            let used = ComponentUse { plugin, component, ..ComponentUse::default() };
            Self {
                source: Provenance::Library(path.map(Path::to_path_buf), folder.clone()),
                role,
                takes_batches,
                used,
            }
        });
        let mut candidates: Vec<_> = candidates.collect();
        for flag in with {
            let place = super::flag_place("--with", text::printable(flag));
            let parts =
                flag.split_once('=').and_then(|(key, value)| Some((key.trim().rsplit_once('.')?, value)));
            let Some(((component, name), written)) = parts else {
                let error = Error::usage("--with needs a component, a dot, an option, `=` and a value");
                return Err(error.at(&place).help("for example: --with 'prefix.prefixes=[\"136\"]'"));
            };
            let component = component.strip_prefix(&format!("{plugin}.")).unwrap_or(component);
            info.component(component).map_err(|error| error.at(&place))?;
            let value = written.trim().parse().unwrap_or_else(|_| toml::Value::from(written));
            let option = JobOption { name: name.to_owned(), value, folder: folder.clone(), place };
            for candidate in candidates.iter_mut().filter(|candidate| candidate.used.component == component) {
                candidate.used.options.retain(|earlier| earlier.name != name);
                candidate.used.options.push(option.clone());
            }
        }
        Ok(candidates)
    }

    /// One that a job's `step` has listed.
    pub fn of_job(step: &Rc<JobStep>, listed: JobComponent) -> Self {
        let (plugin, component) = listed.name.split_once('.').unwrap_or_default();
        let used =
            ComponentUse { plugin: plugin.into(), component: component.into(), ..ComponentUse::default() };
        Self {
            role: listed.role,
            takes_batches: listed.takes_batches,
            used,
            source: Provenance::Job(step.clone(), listed),
        }
    }

    /// An instance of a component of typed columns, with the reducer count that it is made for.
    pub fn batch_instance(&self) -> Result<(BatchInstance, u32)> {
        let component = self.bind(&Declared { inputs: 1, ..Declared::default() })?;
        let declared = made_up_rows::instance(&component, REDUCERS)?.partitions;
        let reducers = if declared > 0 { declared } else { REDUCERS };
        Ok((made_up_rows::instance(&component, reducers)?, reducers))
    }

    /// Replaces the help for a missing option, which speaks of a job file, with help on `--with`.
    pub fn with_flag_help(&self, error: Error) -> Error {
        match error.place {
            Some(_) => error,
            None => error.help(format!("give options with --with {}.OPTION=VALUE", self.used.component)),
        }
    }

    /// The `setup` check. A component may insist on CSV input or on two inputs, so each is offered.
    pub fn set_up(&self, samples: &Samples) -> Result<Declared> {
        if let Provenance::Job(step, JobComponent { slot, reducers, .. }) = &self.source {
            let input = if let Slot::Mapper(input) = slot { *input as usize } else { 0 };
            let (csv, inputs) =
                (step.job.inputs[input].format == Some(Format::Csv), step.job.inputs.len() as u32);
            return self
                .set_up_in(Declared { csv, inputs, reducers: *reducers, ..Declared::default() }, samples);
        }
        let plain = self.set_up_in(Declared { inputs: 1, ..Declared::default() }, samples);
        match plain {
            Err(refusal) if refusal.kind == Kind::Usage => {
                let csv = self.role == Role::Mapper;
                let other = self.set_up_in(Declared { csv, inputs: 2, ..Declared::default() }, samples);
                other.map_err(|error| if error.kind == Kind::Usage && !csv { refusal } else { error })
            }
            result => result,
        }
    }

    fn set_up_in(&self, mut job: Declared, samples: &Samples) -> Result<Declared> {
        let component = self.bind(&job)?;
        let declare = |job: Declared, trial: bool| {
            let context = context(self.role, &job, samples);
            let trial = trial.then_some(Context { flags: context.flags | TRIAL, file: None, ..context });
            let made = component.create(&trial.unwrap_or(context))?;
            Ok(Declared {
                flags: made.flags,
                partitions: made.partitions,
                sample_size: made.sample_size,
                ..job
            })
        };
        // Ask first without a reducer count, as `reducers = "auto"` does. A component may refuse that.
        job.reducers = match declare(job, true) {
            _ if job.reducers > 0 => job.reducers,
            Ok(Declared { partitions, .. }) if partitions > 0 => partitions.max(2),
            _ => REDUCERS,
        };
        let trial: Declared = declare(job, true)?;
        for _ in 0..3 {
            let real = declare(job, false)?;
            if real != trial {
                return Err(Error::failed(format!("its trial instance {trial}, but a later one {real}")));
            }
        }
        Ok(trial)
    }

    fn bind(&self, job: &Declared) -> Result<Component> {
        let (path, folder) = match &self.source {
            Provenance::Library(path, folder) => (path, folder),
            Provenance::Job(step, listed) => return step.component(&listed.slot),
        };
        let library = path.as_deref().map_or_else(Library::built_in, Library::load)?;
        let surroundings = Surroundings { folder: folder.clone(), input_count: job.inputs, shared: None };
        Component::bind(library, &self.used, self.role, surroundings)
    }
}

impl<'a> Subject<'a> {
    pub fn new(candidate: &Candidate, declared: &Declared, samples: &'a Samples) -> Step<Self> {
        let component = candidate.bind(declared)?;
        Ok(Self {
            component,
            declared: *declared,
            samples,
            cases: samples.cases(candidate.role, &candidate.used),
        })
    }

    pub fn role(&self) -> Role {
        self.component.role()
    }

    pub fn context(&self, reducers: u32) -> Context<'a> {
        Context { reducers, ..context(self.role(), &self.declared, self.samples) }
    }
}

fn context<'a>(role: Role, job: &Declared, samples: &'a Samples) -> Context<'a> {
    let plain = Context { reducers: job.reducers, ..Context::default() };
    if role != Role::Mapper {
        return plain;
    }
    let header = samples.header.as_deref();
    let flags = if job.csv { CSV } else { 0 } | if header.is_some() { HAS_HEADER } else { 0 };
    Context { flags, file: Some(File { name: "sample.txt", header, ..File::default() }), ..plain }
}

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flags = [(IGNORES_VALUE, "ignores values"), (STATELESS, "keeps no state"), (FOLD, "is a fold")];
        let mut claims: Vec<String> = flags
            .iter()
            .filter(|(flag, _)| self.flags & flag != 0)
            .map(|(_, claim)| (*claim).into())
            .collect();
        claims.extend((self.partitions > 0).then(|| format!("fills {} partitions", self.partitions)));
        claims.extend((self.sample_size > 0).then(|| format!("samples {} keys", self.sample_size)));
        if claims.is_empty() { f.write_str("declares nothing") } else { f.write_str(&claims.join(", ")) }
    }
}
