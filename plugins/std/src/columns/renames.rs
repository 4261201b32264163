//! The option `rename`, which applies first, to each file that has the column.

use std::collections::BTreeMap;

use partita_sdk::{Column, Datum, Error, Opt, Result, Setup};
use serde::{Deserialize, Serialize};

use super::{Header, numbered_name};

pub const RENAME: Opt =
    Opt::table("rename", r#"new names for columns, as in { old = "new" }; it applies first"#);

/// New names, by the old ones. Those match whatever their letter case and outer spaces.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Renames(pub BTreeMap<String, String>);

impl Renames {
    pub(crate) fn read(setup: &Setup) -> Result<Self> {
        let renames = Self(setup.option_or("rename", BTreeMap::new())?);
        match renames.0.iter().find(|(_, new)| new.trim().is_empty()) {
            Some((old, _)) => Err(Error::option("rename", format_args!("the new name of {old:?} is empty"))),
            None => Ok(renames),
        }
    }

    /// The new name of a column, if it gets one.
    pub fn of(&self, name: &[u8]) -> Option<&str> {
        let is_alike = |old: &String| Column::fold_name(old.as_bytes()) == Column::fold_name(name);
        let exact = self.0.iter().find(|(old, _)| old.as_bytes() == name);
        exact.or_else(|| self.0.iter().find(|(old, _)| is_alike(old))).map(|(_, new)| &**new)
    }

    /// Whether it gives some column this name.
    pub fn gives(&self, name: &[u8]) -> bool {
        self.0.values().any(|new| Column::fold_name(new.as_bytes()) == Column::fold_name(name))
    }

    /// The names of one file's columns, or why they cannot be renamed. A column with no name goes by its number, as in `column1`.
    pub fn apply(&self, mut names: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, String> {
        if self.0.is_empty() {
            return Ok(names);
        }
        let (old, mut renamed) = (Header::new(names.clone()), Vec::new());
        for (index, name) in names.iter_mut().enumerate() {
            // Of two columns that differ only in their letter case, the job means the one that it spells.
            let is_meant = |new: &&str| {
                old.count(name) < 2
                    || name.is_empty()
                    || str::from_utf8(name).is_ok_and(|name| self.0.get(name).is_some_and(|own| own == new))
            };
            if let Some(new) =
                self.of(&if name.is_empty() { numbered_name(index) } else { name.clone() }).filter(is_meant)
            {
                *name = new.into();
                renamed.push(new);
            }
        }
        let new = Header::new(names.clone());
        match renamed.into_iter().find(|name| new.count(name.as_bytes()) > 1) {
            Some(name) => {
                Err(format!("`rename` would give two columns the name {}", Datum::new(name.as_bytes())))
            }
            None => Ok(names),
        }
    }
}
