//! Finds and loads plugins, and calls their components.
//!
//! [`Plugins`] loads a [`Library`] and binds a [`Component`] in it to its options. Any thread can then create
//! a [`Mapper`], a [`Partitioner`] or a [`Reducer`] from that. Their calls are safe, and each is noted on the
//! monitor, so that a crash can be traced to its plugin.

mod calls;
mod catalog;
mod component;
mod host;
mod image;
mod info;
mod instance;
mod library;
mod names;
mod option_tree;
mod options;
mod outlet;
mod reducer;
mod schema_calls;
mod schemas;
mod search;
mod state;

use std::path::PathBuf;

pub use calls::{Fault, Mapper, Partitioner};
pub use component::{Component, Surroundings};
pub use host::NO_REASON;
pub use image::is_unrelated_library;
pub use info::{ComponentInfo, OptionInfo, OptionKind, PluginInfo, Role};
pub use instance::{Context, Instance};
pub use library::{LAYOUT_DIFFERS, Library};
pub use names::{BUILT_IN, plugin_name};
pub use outlet::{Datum, Outlet, Sink, Value, ValueSource};
pub use reducer::{Adder, Operand, Reducer};
pub use schema_calls::Acceptor;
pub use schemas::Schemas;
pub use search::SearchPath;
pub use state::StateBuffer;

use crate::error::{Error, Place, Result};
use crate::job::{ComponentUse, Job};

/// The plugins that a job can name.
pub struct Plugins {
    search: SearchPath,
}

impl Plugins {
    /// Looks in `folders` first, and then in the usual places.
    pub fn new(folders: &[PathBuf]) -> Self {
        Self { search: SearchPath::new(folders) }
    }

    /// Finds and loads the plugin that `used` names, and checks the component's role and options.
    pub fn bind(&mut self, job: &Job, used: &ComponentUse, role: Role) -> Result<Component> {
        let library = self.load(&used.plugin).map_err(|error| placed(error, used.place.as_ref()))?;
        let surroundings = Surroundings { folder: job.folder.clone(), input_count: job.inputs.len() as u32 };
        Component::bind(library, used, role, surroundings)
    }

    /// Finds and loads the plugin with this name. A process loads each library once.
    pub fn load(&self, name: &str) -> Result<&'static Library> {
        if name == BUILT_IN { Library::built_in() } else { Library::load(&self.search.find(name)?) }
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
    match crate::text::nearest(wrong, names.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if names.is_empty() => format!("it has no {things}"),
        None => format!("its {things} are `{}`", names.join("`, `")),
    }
}
