//! Finds a component in its library, and binds it to the options that a job gives it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use partita_job::{ComponentUse, JobOption};
use partita_runtime::error::{Error, IoContext, Place, Result};
use partita_runtime::monitor::{Activity, Call, Label, monitor, thread_monitor};
use partita_runtime::text;
use sha2::{Digest, Sha256};

use super::host::ReportedFailure;
use super::option_tree::OptionTree;
use super::options::{self, Checked, FileOption};
use super::{ComponentInfo, Library, Role, Schemas, Shared, barrier, host, offer, placed, python};

/// What every instance is told of its job.
#[derive(Clone)]
pub struct Surroundings {
    /// The job file's folder, absolute.
    pub folder: PathBuf,
    /// How many `[[input]]` tables the job has.
    pub input_count: u32,
    /// What the job's components share, unless there is no job.
    pub shared: Option<Arc<Shared>>,
}

/// A component with checked options, from which any thread can make instances. It displays as its
/// role and name, such as "mapper phone.traffic".
#[derive(Clone)]
pub struct Component(pub(super) Arc<Binding>, pub(super) Arc<Schemas>);

pub(super) struct Binding {
    pub library: &'static Library,
    /// Its index among the library's components.
    pub index: usize,
    pub options: OptionTree,
    /// The options as JSON, for a plugin in Python.
    pub options_as_json: String,
    pub surroundings: Surroundings,
    /// It is equal for bindings whose instances share their side data.
    pub side_data_owner: String,
    /// For `std.rows`, the plugin's mapper that takes its rows first.
    pub inner: Option<Component>,
    name: String,
    label: Label,
    files: Vec<FileOption>,
    used: ComponentUse,
}

impl Component {
    /// Finds the component that `used` names in `library`, and checks its role and options.
    pub fn bind(
        library: &'static Library,
        used: &ComponentUse,
        role: Role,
        surroundings: Surroundings,
    ) -> Result<Self> {
        let name = text::printable(format!("{}.{}", used.plugin, used.component));
        let index = find(library, used, &name, role).map_err(|error| placed(error, used.place.as_ref()))?;
        let checked = options::check(&name, &library.info.components[index].options, used)?;
        let files = checked.iter().flat_map(|(name, value)| {
            let file =
                |entry, path: &PathBuf| FileOption { name: (*name).to_owned(), entry, path: path.clone() };
            match value {
                Checked::File(path) => vec![file(None, path)],
                Checked::Files(files) => {
                    files.iter().map(|(entry, path)| file(Some(entry.clone()), path)).collect()
                }
                _ => Vec::new(),
            }
        });
        Ok(Self(
            Arc::new(Binding {
                library,
                index,
                options: OptionTree::new(&checked),
                options_as_json: python::options_as_json(&checked),
                side_data_owner: format!("{library:p} {index} {checked:?}"),
                surroundings,
                inner: None,
                label: monitor().label(&format!("{role} {name}")),
                name,
                files: files.collect(),
                used: used.clone(),
            }),
            Arc::default(),
        ))
    }

    /// Like [`bind`](Self::bind), but a mapper of batches becomes a part of `std.rows`.
    pub(super) fn bind_in_job(
        library: &'static Library,
        used: &ComponentUse,
        role: Role,
        surroundings: Surroundings,
    ) -> Result<Self> {
        let find = |library: &'static Library, name: &str| {
            library.info.components.iter().find(|info| info.name == name && info.role == role)
        };
        let Some(own) =
            find(library, &used.component).filter(|info| info.takes_batches && role == Role::Mapper)
        else {
            return Self::bind(library, used, role, surroundings);
        };
        let (built_in, rows) = (Library::built_in()?, ComponentUse::built_in("rows"));
        let takes = |info: &ComponentInfo, option: &JobOption| {
            info.options.iter().any(|known| known.name == option.name)
        };
        let is_for_rows = |option: &JobOption| {
            !takes(own, option) && find(built_in, &rows.component).is_some_and(|info| takes(info, option))
        };
        let (for_rows, options) = used.options.iter().cloned().partition(is_for_rows);
        let inner =
            Self::bind(library, &ComponentUse { options, ..used.clone() }, role, surroundings.clone())?;
        let mut outer = Self::bind(
            built_in,
            &ComponentUse { options: for_rows, place: used.place.clone(), ..rows },
            role,
            surroundings,
        )?;
        Arc::get_mut(&mut outer.0).expect("it has just been made").inner = Some(inner);
        Ok(outer)
    }

    /// The component that the job names: itself, or the mapper of batches in it.
    pub fn named(&self) -> &Self {
        self.0.inner.as_ref().unwrap_or(self)
    }

    /// Whether it takes typed columns, through `partita.batch/1`.
    pub fn takes_batches(&self) -> bool {
        self.0.library.info.components[self.0.index].takes_batches
    }

    pub fn shared(&self) -> Option<&Arc<Shared>> {
        self.0.surroundings.shared.as_ref()
    }

    /// The same component, whose instances are told of these schemas.
    pub fn with(&self, schemas: Schemas) -> Self {
        Self(self.0.clone(), Arc::new(schemas))
    }

    /// The same mapper, whose instances are told whether their keys and their values must be text.
    pub fn needing_text(&self, needs_text: [bool; 2]) -> Self {
        self.with(Schemas { needs_text, ..(*self.1).clone() })
    }

    /// Its full name, such as "phone.prefix", printable.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its plugin's name, as the job gives it.
    pub fn plugin(&self) -> &str {
        &self.0.used.plugin
    }

    pub fn role(&self) -> Role {
        self.0.library.info.components[self.0.index].role
    }

    /// The label under which the monitor shows its role and name.
    #[inline]
    pub fn label(&self) -> Label {
        self.0.label
    }

    /// Its plugin's file; `None` for the built-in plugin.
    pub fn library(&self) -> Option<&Path> {
        self.0.library.path.as_deref()
    }

    /// The SHA-256 of that file as it was loaded.
    pub fn sha256(&self) -> &str {
        &self.0.library.sha256
    }

    /// Makes a call that is not on a hot path, and shows it on the monitor.
    pub(super) fn during<T>(&self, call: Call, work: impl FnOnce() -> T) -> T {
        thread_monitor().during(Activity::new(self.label(), call), || barrier::behind(work))
    }

    /// The files that its options name.
    pub fn files(&self) -> &[FileOption] {
        &self.0.files
    }

    /// Each option as TOML. One that names files is their hashes instead, which do not depend on where they lie.
    pub fn described_options(&self) -> Result<BTreeMap<String, String>> {
        let describe = |option: &JobOption| {
            let mut files = self.files().iter().filter(|file| file.name == option.name).peekable();
            if files.peek().is_none() {
                return Ok(option.value.to_string());
            }
            let mut hasher = Sha256::new();
            files.try_for_each(|file| {
                std::fs::read(&file.path).cannot("read", &file.path).map(|bytes| hasher.update(bytes))
            })?;
            Ok(hasher.finalize().iter().fold("sha256 ".to_owned(), |text, byte| format!("{text}{byte:02x}")))
        };
        self.0.used.options.iter().map(|option| Ok((option.name.clone(), describe(option)?))).collect()
    }

    /// Where the job names it; `None` for a default.
    pub fn place(&self) -> Option<&Place> {
        self.0.used.place.as_ref()
    }

    pub(super) fn setup_error(&self, failure: &ReportedFailure) -> Error {
        if let Some(inner) = host::take_inner_failure() {
            return inner;
        }
        let reason = failure.lines();
        if !failure.of_options {
            return Error::failed(format!("{self} failed in its setup: {reason}"));
        }
        let Some(option) = &failure.option else {
            return placed(Error::usage(format!("{self} refuses its options: {reason}")), self.place());
        };
        let given = self.0.used.options.iter().find(|given| given.name.as_bytes() == option);
        let error =
            Error::usage(format!("{self} refuses the option `{}`: {reason}", text::printable(option)));
        placed(error, given.map(|given| &given.place).or(self.place()))
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.role(), self.named().name())
    }
}

impl fmt::Debug for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn find(library: &'static Library, used: &ComponentUse, name: &str, role: Role) -> Result<usize> {
    let fitting = library.info.components.iter().filter(|info| info.role == role);
    let fitting: Vec<_> = fitting.map(|info| info.name.as_str()).collect();
    let (plugin, roles) = (text::printable(&used.plugin), format!("{role}s"));
    let named = library.info.components.iter().enumerate().filter(|(_, info)| info.name == used.component);
    match named.min_by_key(|(_, info)| info.role != role) {
        Some((index, info)) if info.role == role => Ok(index),
        Some((_, info)) => {
            let others = match fitting.join("`, `") {
                names if names.is_empty() => format!("`{plugin}` has no {roles}"),
                names => format!("the {roles} of `{plugin}` are `{names}`"),
            };
            let place = if info.role == Role::Function {
                "in an expression".into()
            } else {
                format!("under [{}]", info.role)
            };
            Err(Error::usage(format!("`{name}` is a {}, but a {role} is needed here", info.role))
                .help(format!("it belongs {place}; {others}")))
        }
        None => {
            let file = library.path.as_deref().map(|path| format!(" ({})", text::path(path)));
            let (file, wrong) = (file.unwrap_or_default(), text::printable(&used.component));
            Err(Error::usage(format!("the plugin `{plugin}`{file} has no {role} `{wrong}`")).help(offer(
                &used.component,
                &roles,
                &fitting,
            )))
        }
    }
}
