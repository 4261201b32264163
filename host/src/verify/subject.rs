//! Sets up the component under test: gives it its options, and finds a kind of job that it accepts.

use std::fmt;
use std::path::{Path, PathBuf};

use partita_abi::instance_flag::{FOLD, IGNORES_VALUE, STATELESS};
use partita_abi::setup_flag::{CSV, HAS_HEADER, TRIAL};
use partita_job::{ComponentUse, JobOption};
use partita_loader::{Component, Context, Library, PluginInfo, Role, Surroundings};
use partita_runtime::error::{Error, IoContext, Kind, Result};
use partita_runtime::text;
use partita_sdk::schema::File;
use serde::{Deserialize, Serialize};

use super::check::Step;
use super::samples::{Case, Samples};

/// The reducer count, unless a partitioner declares its own.
const REDUCERS: u32 = 8;

/// A component and its options, before its library is loaded.
pub struct Candidate {
    path: Option<PathBuf>,
    folder: PathBuf,
    pub role: Role,
    pub used: ComponentUse,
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
            let (plugin, role, component) = (plugin.to_owned(), component.role, component.name.clone());
            let used = ComponentUse { plugin, component, ..ComponentUse::default() };
            Self { path: path.map(Path::to_path_buf), folder: folder.clone(), role, used }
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

    /// Replaces the help for a missing option, which speaks of a job file, with help on `--with`.
    pub fn with_flag_help(&self, error: Error) -> Error {
        match error.place {
            Some(_) => error,
            None => error.help(format!("give options with --with {}.OPTION=VALUE", self.used.component)),
        }
    }

    /// The `setup` check. A component may insist on CSV input or on two inputs, so each is offered.
    pub fn set_up(&self, samples: &Samples) -> Result<Declared> {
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
        let library = self.path.as_deref().map_or_else(Library::built_in, Library::load)?;
        let surroundings = Surroundings { folder: self.folder.clone(), input_count: job.inputs };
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
