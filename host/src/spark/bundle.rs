//! The bundle that Spark ships to the executors: the binary, the job's plugins and files, and a description
//! of the job. Tasks use these copies alone, so nodes need nothing of Partita installed.
//!
//! Spark puts all files in one folder and reads their names as URLs, so they travel under plain, generated
//! names. On an executor, links give them their real names back.

use std::borrow::Cow;
use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use partita_job::{ComponentUse, Job};
use partita_loader::{Component, Sample};
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::limits::MAX_THREADS;
use serde::{Deserialize, Serialize};

use super::attempts::SharedPlace;
use super::task_plan::TaskPlan;
use crate::engine::{Notes, Program, Settings};
use crate::input::Plan;
use crate::machine;

/// `driver.py` spells this name too.
const BINARY: &str = "partita-binary";
/// The file that holds the serialized [`Bundle`].
const DESCRIPTION: &str = "partita-bundle.json";
/// The folder of links to the plugins.
const PLUGINS: &str = "partita-plugins";
/// A task's default memory budget, for each of its threads.
const MEMORY_PER_THREAD: u64 = 512 << 20;

/// What each task may use. Whatever is `None` gets its default on the executor.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskResources {
    pub threads: Option<usize>,
    /// The memory budget, in bytes.
    pub memory: Option<u64>,
    /// The folder for spills.
    pub temp: Option<PathBuf>,
    /// Whether a fold may combine records before they are sorted.
    pub combine: bool,
}

impl TaskResources {
    /// The memory budget of a task that Spark gives this many cores.
    pub(super) fn memory(&self, cores: usize) -> u64 {
        self.memory.unwrap_or(MEMORY_PER_THREAD * self.threads.unwrap_or(cores) as u64)
    }

    pub(super) fn settings(&self, cores: usize, local_folder: &Path) -> Settings {
        Settings {
            threads: self.threads.unwrap_or(cores).clamp(1, MAX_THREADS),
            memory: machine::within_address_limit(self.memory(cores.max(1))),
            temp: self.temp.clone().unwrap_or_else(|| local_folder.into()),
            combine: self.combine,
        }
    }
}

/// Everything that a task knows about the job. `P` lets the plan be borrowed for packing.
#[derive(Serialize, Deserialize)]
pub struct Bundle<'a, P = Plan> {
    /// The job as TOML, since JSON would not carry every number of an option unchanged.
    job: String,
    pub plan: P,
    pub notes: Notes,
    pub sample: Arc<Sample>,
    pub task_plan: Cow<'a, TaskPlan>,
    pub resources: TaskResources,
    /// The place in which each attempt makes a folder of its own.
    pub attempts: SharedPlace,
    /// How the submitter reaches S3. Credentials are not among these.
    pub s3: partita_s3::Settings,
    pub log_level: String,
    /// The path of each shipped file's link, indexed by the file's number.
    links: Vec<OsString>,
}

impl Bundle<'_> {
    /// Fills `bundle_folder` with everything to ship.
    pub fn pack(
        bundle_folder: &Path,
        program: &Program,
        plan: &Plan,
        sample: Arc<Sample>,
        task_plan: &TaskPlan,
        resources: &TaskResources,
        attempts: &SharedPlace,
    ) -> Result<()> {
        let binary = std::env::current_exe().cannot("find", Path::new("this program"))?;
        fs::copy(&binary, bundle_folder.join(BINARY)).cannot("copy for Spark", &binary)?;
        let mut job = program.job.clone();
        let mut files: Vec<(PathBuf, PathBuf)> = Vec::new();
        let components = program.mappers.iter().chain([&program.partitioner, &program.reducer]);
        for function in program.shared.functions() {
            job.function_pins
                .extend(ship(&function, &mut files).map(|sha256| (function.plugin().into(), sha256)));
        }
        for (component, used) in components.map(Component::named).zip(uses(&mut job)) {
            used.sha256 = ship(component, &mut files);
            for option in &mut used.options {
                let folder = format!("partita-option-{}", files.len());
                let mut entries = toml::Table::new();
                for file in component.files().iter().filter(|file| file.name == option.name) {
                    let name = file.entry.as_deref().map_or_else(
                        || file.path.file_name().unwrap_or_default().to_string_lossy(),
                        Cow::from,
                    );
                    let link = format!("{folder}/{name}");
                    files.push((file.path.clone(), link.clone().into()));
                    entries.extend(file.entry.clone().map(|entry| (entry, link.clone().into())));
                    (option.value, option.folder) = (link.into(), PathBuf::new());
                }
                if !entries.is_empty() {
                    option.value = entries.into();
                }
            }
        }
        for (number, (path, _)) in files.iter().enumerate() {
            fs::copy(path, bundle_folder.join(shipped_name(number))).cannot("copy for Spark", path)?;
        }
        let bundle = Bundle {
            job: toml::to_string(&job).map_err(unsendable)?,
            plan,
            notes: program.notes.clone(),
            sample,
            task_plan: Cow::Borrowed(task_plan),
            resources: resources.clone(),
            attempts: attempts.clone(),
            s3: partita_s3::Settings::shareable(),
            log_level: log::max_level().to_string(),
            links: files.into_iter().map(|(_, link)| link.into()).collect(),
        };
        let path = bundle_folder.join(DESCRIPTION);
        fs::write(&path, serde_json::to_vec(&bundle).map_err(unsendable)?).cannot("write", &path)
    }

    /// Reads the bundle from the folder where Spark has put the shipped files.
    pub fn read(shipped: &Path) -> Result<Self> {
        let path = shipped.join(DESCRIPTION);
        serde_json::from_slice(&fs::read(&path).cannot("read", &path)?).cannot("read", &path)
    }

    /// Makes the links, and gives the job with the shipped copies in place of its plugins and files.
    pub fn unpack(&self, shipped: &Path) -> Result<Job> {
        for (number, link) in self.links.iter().enumerate() {
            let link = shipped.join(link);
            let made = fs::create_dir_all(link.parent().unwrap_or(shipped))
                .and_then(|()| symlink(shipped.join(shipped_name(number)), &link));
            match made {
                // Another task of this executor came first.
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                made => made.cannot("create", &link)?,
            }
        }
        let mut job: Job = toml::from_str(&self.job).map_err(unsendable)?;
        job.plugin_folders = vec![shipped.join(PLUGINS)];
        for option in uses(&mut job).flat_map(|used| &mut used.options) {
            // Only a shipped file's folder is relative, so this leaves the other options as they are.
            option.folder = shipped.join(&option.folder);
        }
        Ok(job)
    }
}

/// Adds a component's library to the `files` to ship, and gives its hash. One that is rebuilt before it is copied must not stand in
/// for the one that was loaded.
fn ship(component: &Component, files: &mut Vec<(PathBuf, PathBuf)>) -> Option<String> {
    let library = component.library()?;
    let link = Path::new(PLUGINS).join(library.file_name().unwrap_or_default());
    if !files.iter().any(|(_, known)| *known == link) {
        files.push((library.into(), link));
    }
    Some(component.sha256().into())
}

/// The job's components, in the order in which a [`Program`] has them.
fn uses(job: &mut Job) -> impl Iterator<Item = &mut ComponentUse> {
    job.inputs.iter_mut().map(|input| &mut input.mapper).chain([&mut job.partitioner, &mut job.reducer])
}

fn shipped_name(number: usize) -> String {
    format!("partita-file-{number}")
}

fn unsendable(cause: impl std::fmt::Display) -> Error {
    Error::usage(format!("cannot send the job to Spark: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use partita_job::Overrides;

    #[test]
    fn every_kind_of_option_survives_serialization() {
        let text = r#"
            input.paths = "a"
            output = { path = "b", header = "c", compress = "zstd" }
            [mapper]
            use = "p.m"
            [mapper.with]
            floats = [inf, nan, -0.0, 5e-324, 0.1234567890123456789, 1.0]
            when = 2024-02-29T01:02:03+04:00
            nested = { z = [{ b = 1, a = "\u0000\r\n" }], a = -9223372036854775808 }
        "#;
        let job = Job::parse(text, Path::new("/"), &Overrides::default()).unwrap();
        let arrived: Job = toml::from_str(&toml::to_string(&job).unwrap()).unwrap();
        assert_eq!(format!("{arrived:?}"), format!("{job:?}"));
    }
}
