//! What is at an output's place in a bucket.

use std::collections::BTreeMap;
use std::path::PathBuf;

use partita_runtime::error::{IoContext, Result};
use partita_runtime::text;
use serde::{Deserialize, Serialize};

use crate::commit::Existing;
use crate::commit::destination::{self, Found, Occupant};
use crate::names::SUCCESS;
use crate::objects::{self, JOURNAL, Location, Object, WORKSPACE};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct InBucket {
    /// The objects outside the workspace, by their names from the output on.
    pub objects: BTreeMap<String, Object>,
    /// Whether an object has the output's very key.
    is_object: bool,
    /// Whether a commit has begun, which has removed `_SUCCESS`.
    has_journal: bool,
    output: PathBuf,
}

impl InBucket {
    pub fn list(output: &Location) -> Result<Self> {
        let mut found = Self { output: output.path(), ..Self::default() };
        for object in output.list("").cannot("list", &found.output)? {
            let name = object.location.name_in(output).unwrap_or_default().to_owned();
            match name.split_once('/') {
                Some((WORKSPACE, inner)) => found.has_journal |= inner == JOURNAL,
                _ => _ = found.objects.insert(name, object),
            }
        }
        found.is_object = objects::seems_to_exist(output)?;
        Ok(found)
    }

    pub fn classify(&self, existing: Existing, inputs: &[PathBuf]) -> Result<Occupant> {
        if self.objects.is_empty() && !self.is_object {
            return Ok(Occupant::Nothing);
        }
        destination::classify(self, &self.output, existing, inputs)
    }
}

impl Found for InBucket {
    fn is_folder(&self) -> bool {
        !self.is_object
    }

    fn is_mount_point(&self) -> Result<bool> {
        Ok(false)
    }

    fn input_inside<'a>(&self, inputs: &'a [PathBuf]) -> Result<Option<&'a PathBuf>> {
        Ok(inputs.iter().find(|input| input.starts_with(&self.output)))
    }

    fn why_not_a_result(&self, adoptable: bool) -> Result<Option<String>> {
        let foreign = self.objects.keys().find(|name| !destination::is_of_result(name, adoptable));
        let lacks_marker =
            !self.has_journal && !self.objects.keys().any(|name| destination::shows_table(name, adoptable));
        Ok(foreign
            .map(|name| format!("it holds `{}`", text::printable(name)))
            .or_else(|| lacks_marker.then(|| format!("it has no `{SUCCESS}`"))))
    }
}
