//! Descriptions of a plugin, its components and their options.

use std::fmt;

use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use serde::{Deserialize, Serialize};

/// What a component does in a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Turns records into keys and values.
    Mapper,
    /// Picks a key's reducer.
    Partitioner,
    /// Turns a key's values into output.
    Reducer,
    /// Computes a value in an expression.
    Function,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Mapper => "mapper",
            Self::Partitioner => "partitioner",
            Self::Reducer => "reducer",
            Self::Function => "function",
        })
    }
}

/// What an option takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OptionKind {
    /// Whatever the component accepts.
    Any,
    /// `true` or `false`.
    Boolean,
    /// A whole number.
    Integer,
    /// Any number.
    Float,
    /// A string.
    Text,
    /// An array.
    List,
    /// A table.
    Table,
    /// The path of a file, relative to the job.
    File,
    /// A list of such paths, or a table of names and paths.
    Files,
}

impl fmt::Display for OptionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// One option of a component. Its texts are printable.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OptionInfo {
    /// Its key in `with`.
    pub name: String,
    /// What it takes.
    pub kind: OptionKind,
    /// Whether a job must give it.
    pub required: bool,
    /// One line on what it does.
    pub about: String,
}

/// One component of a plugin. Its texts are printable.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ComponentInfo {
    /// What follows the dot in `use`.
    pub name: String,
    pub role: Role,
    /// Whether it takes typed columns, through `partita.batch/1`.
    pub takes_batches: bool,
    /// One line on what it does.
    pub about: String,
    pub options: Vec<OptionInfo>,
}

/// A plugin's description of itself. Its texts are printable.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PluginInfo {
    /// Its own version.
    pub version: String,
    /// One line on what it is for.
    pub about: String,
    pub components: Vec<ComponentInfo>,
}

/// The file that a run has loaded for a plugin. Its texts are printable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LibraryUsed {
    pub name: String,
    pub path: String,
    pub version: String,
    pub sha256: String,
}

impl PluginInfo {
    /// Escapes the texts that a plugin in Python has given.
    pub(crate) fn printable(mut self) -> Self {
        let of_components = self.components.iter_mut().flat_map(|own| [&mut own.name, &mut own.about]);
        of_components
            .chain([&mut self.version, &mut self.about])
            .for_each(|own| *own = text::printable(&own));
        self
    }

    /// The component that a command line names.
    pub fn component(&self, name: &str) -> Result<&ComponentInfo> {
        self.components.iter().find(|component| component.name == name).ok_or_else(|| {
            let names: Vec<_> = self.components.iter().map(|component| component.name.as_str()).collect();
            Error::usage(format!("the plugin has no component `{}`", text::printable(name)))
                .help(super::offer(name, "components", &names))
        })
    }
}
