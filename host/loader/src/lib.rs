//! Finds and loads plugins, and calls their components.
//!
//! [`Plugins`] loads a [`Library`], and [`Shared`] binds a [`Component`] in it to its options. Any thread can then create
//! a [`Mapper`], a [`Partitioner`] or a [`Reducer`] from that. Their calls are safe, and each is noted on the
//! monitor, so that a crash can be traced to its plugin.

#![expect(
    missing_docs,
    reason = "only the host uses this package, so a name that says it all has no comment"
)]

mod barrier;
mod batch;
mod calls;
mod catalog;
mod component;
mod host;
mod image;
mod info;
mod instance;
mod library;
mod linked;
mod names;
mod option_tree;
mod options;
mod outlet;
mod python;
mod reducer;
pub mod rows;
mod sample;
mod schema_calls;
mod schemas;
mod search;
mod shared;
mod side_data;
mod state;

use std::collections::HashMap;
use std::path::PathBuf;

pub use batch::{BatchInstance, Guess, Offers};
pub use calls::{Fault, Mapper, Partitioner};
pub use component::{Component, Surroundings};
pub use host::NO_REASON;
pub use image::is_unrelated_library;
pub use info::{ComponentInfo, LibraryUsed, OptionInfo, OptionKind, PluginInfo, Role};
pub use instance::{Context, Instance};
pub use library::{LAYOUT_DIFFERS, Library};
pub use names::{BUILT_IN, plugin_name};
pub use outlet::{Datum, Outlet, Sink, Value, ValueSource};
pub use python::{is_python, outline};
pub use reducer::{Adder, Operand, Reducer};
pub use sample::Sample;
pub use schema_calls::Acceptor;
pub use schemas::Schemas;
pub use search::SearchPath;
pub use shared::Shared;
pub use state::StateBuffer;

use partita_job::ComponentUse;
use partita_runtime::error::{Error, Place, Result};
use partita_runtime::text;

/// The plugins that a job can name.
pub struct Plugins {
    search: SearchPath,
    /// The library that each plugin's first component came from.
    bound: HashMap<String, &'static Library>,
}

impl Plugins {
    /// Looks in `folders` first, and then in the usual places.
    pub fn new(folders: &[PathBuf]) -> Self {
        Self { search: SearchPath::new(folders), bound: HashMap::new() }
    }

    /// Finds and loads the plugin that `used` names. A job has one build of each.
    fn load(&mut self, used: &ComponentUse) -> Result<&'static Library> {
        let library = self.load_pinned(used).map_err(|error| placed(error, used.place.as_ref()))?;
        let first = *self.bound.entry(used.plugin.clone()).or_insert(library);
        if first.sha256 != library.sha256 {
            let [one, other] =
                [first, library].map(|library| library.path.as_deref().map(text::path).unwrap_or_default());
            let error =
                Error::usage(format!("the job would use two builds of one plugin, {one} and {other}"))
                    .help("give each of its components the same `version`");
            return Err(placed(error, used.place.as_ref()));
        }
        Ok(library)
    }

    /// Finds and loads a plugin, and holds it to the job's pins. A process loads each library once.
    fn load_pinned(&self, used: &ComponentUse) -> Result<&'static Library> {
        let (name, version) = (&used.plugin, used.version.as_deref());
        let library = match (&**name, &used.sha256) {
            (BUILT_IN, Some(_)) => {
                return Err(Error::usage("`std` is built in, so it has no file for `sha256` to pin"));
            }
            (BUILT_IN, None) => Library::built_in()?,
            (_, sha256) => {
                Library::load_pinned(&self.search.find_version(name, version)?, sha256.as_deref())?
            }
        };
        match version.filter(|version| !names::has_version(&library.info.version, version)) {
            Some(version) => {
                let (file, found) =
                    (library.path.as_deref().map_or(BUILT_IN.into(), text::path), &library.info.version);
                Err(Error::failed(format!(
                    "the job pins version `{}`, but {file} has `{found}`",
                    text::printable(version)
                ))
                .help("build the plugin again, put the right one first with --plugins, or change `version`"))
            }
            None => Ok(library),
        }
    }

    /// The libraries of these components, each once. It notes those that shadow another.
    pub fn libraries<'c>(&self, components: impl IntoIterator<Item = &'c Component>) -> Vec<LibraryUsed> {
        let mut libraries = Vec::new();
        for component in components.into_iter().map(Component::named) {
            let Library { path: Some(path), info, sha256, .. } = component.0.library else { continue };
            let (name, version) = (text::printable(component.plugin()), info.version.clone());
            let used = LibraryUsed { name, path: text::path(path), version, sha256: sha256.clone() };
            if !libraries.contains(&used) {
                self.search.note_shadowed(component.plugin(), path);
                libraries.push(used);
            }
        }
        libraries
    }
}

fn placed(error: Error, place: Option<&Place>) -> Error {
    match place {
        Some(place) => error.at(place),
        None => error,
    }
}

/// A sentence that offers the name nearest to `wrong`, or else lists the `names` of these `things`.
fn offer(wrong: &str, things: &str, names: &[&str]) -> String {
    match text::nearest(wrong, names.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if names.is_empty() => format!("it has no {things}"),
        None => format!("its {things} are `{}`", names.join("`, `")),
    }
}
