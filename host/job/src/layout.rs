//! What a result remembers of how its rows were placed, so that a later run places its own alike.

use std::collections::{BTreeMap, BTreeSet};

use partita_runtime::error::{Error, Place, Result};
use partita_runtime::text;
use partita_table::DataType;
use serde::{Deserialize, Serialize};

use super::{ComponentUse, Job, JobOption, Output, Reducers, Roll};

/// A part of the manifest, so its fields may be added to but never change their meaning.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TableLayout {
    pub reducers: u32,
    /// With more than one reducer, the partitioner, and each of its options as TOML.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub partitioner: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub options: BTreeMap<String, String>,
    /// The names of the columns of the key that it has got.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub key_columns: Vec<String>,
    /// The columns that it has read as their own types.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub types: BTreeMap<String, DataType>,
    /// The options `key` and `order` of `std.rows`, as TOML.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub rows: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bucket_by: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cluster_by: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bloom: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_group_size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_rows: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_size: Option<u64>,
    /// The entries of the mapper's `columns`, up to the last that names folders.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub computed: Vec<String>,
    /// The types that runs have stated for columns of their input, and the notations that they have stated or found. A
    /// manifest keeps them beside the layout, since it may have none.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub input_types: BTreeMap<String, String>,
}

/// Whether a job only copies the rows of tables, so that its key and its order are those of the result.
pub fn copies_rows(job: &Job) -> bool {
    job.reducer.is_built_in("identity")
        && job
            .inputs
            .iter()
            .all(|input| input.mapper.is_built_in("rows") && input.mapper.option("value").is_none())
}

fn folded(names: &[String]) -> Vec<String> {
    names.iter().map(|name| name.trim().to_lowercase()).collect()
}

/// The columns of `folders` that a list of `selected` columns lacks, and so must be given.
pub fn unselected_folders(selected: &[String], folders: &[String]) -> Vec<String> {
    let mut known = BTreeSet::from_iter(folded(selected));
    let unselected = folders.iter().zip(folded(folders)).filter(|(_, name)| known.insert(name.clone()));
    unselected.map(|(folder, _)| folder.clone()).collect()
}

/// The folded name of the column that an entry of `columns` computes.
fn computed_name(entry: &str) -> String {
    partita_sql::parse(entry).map(|parsed| parsed.name().to_lowercase()).unwrap_or_default()
}

impl TableLayout {
    /// What the job itself says, apart from what its partitioner is given.
    pub fn of(job: &Job, reducers: u32) -> Self {
        let Output {
            bucket_by,
            cluster_by,
            bloom,
            row_group_size,
            roll: Roll { max_rows, max_size, .. },
            ..
        } = job.output.clone();
        let rows = ["key", "order"].into_iter().filter(|_| copies_rows(job) && reducers > 0);
        let rows =
            rows.filter_map(|name| Some((name.into(), job.inputs[0].mapper.option(name)?.to_string())));
        let ComponentUse { plugin, component, .. } = &job.partitioner;
        let partitioner = if reducers > 1 { format!("{plugin}.{component}") } else { String::new() };
        let columns = job.inputs[0].mapper.option("columns").and_then(toml::Value::as_array);
        let mut computed = Vec::from_iter(columns.into_iter().flatten().filter_map(|entry| entry.as_str()));
        let names_folders = |entry: &&str| folded(&job.output.partition_by).contains(&computed_name(entry));
        computed.truncate(computed.iter().rposition(names_folders).map_or(0, |last| last + 1));
        let stated = job.inputs.iter().flat_map(|input| &input.types);
        Self {
            computed: computed.into_iter().filter(|_| copies_rows(job)).map(String::from).collect(),
            input_types: stated.map(|(name, data_type)| (name.clone(), data_type.to_string())).collect(),
            reducers,
            partitioner,
            rows: rows.collect(),
            bucket_by,
            cluster_by,
            bloom,
            row_group_size,
            max_rows,
            max_size,
            ..Self::default()
        }
    }

    /// Gives a job what it does not state itself. It has stated no `partition_by` if it `takes_folders`.
    pub fn lend_to(&self, job: &mut Job, takes_folders: bool) -> Result<()> {
        let computes_folders = takes_folders && copies_rows(job);
        for input in job.inputs.iter_mut().filter(|_| computes_folders) {
            let own =
                input.mapper.option("columns").and_then(toml::Value::as_array).cloned().unwrap_or_default();
            let is_lent = |entry: &&String| {
                own.iter()
                    .filter_map(toml::Value::as_str)
                    .all(|own| computed_name(own) != computed_name(entry))
            };
            let lent =
                Vec::from_iter(self.computed.iter().filter(is_lent).map(|entry| entry.as_str().into()));
            if !lent.is_empty() {
                input.mapper.set_option("columns", [own, lent].concat());
            }
            // As `--by` would have them, the folders' columns are selected too.
            if let Some(mut selected) = input.mapper.option("select").and_then(toml::Value::as_array).cloned()
            {
                let names =
                    Vec::from_iter(selected.iter().filter_map(|name| Some(name.as_str()?.to_owned())));
                selected
                    .extend(unselected_folders(&names, &job.output.partition_by).into_iter().map(Into::into));
                input.mapper.set_option("select", selected);
            }
        }
        let (place, shown) = (job.output.place.clone(), text::path(&job.output.path));
        let option = |(name, value): (&String, &String)| {
            let value = value.parse().map_err(|_| {
                Error::usage(format!(
                    "the rows of {shown} were placed by {}, whose option `{}` names a file",
                    text::printable(&self.partitioner),
                    text::printable(name)
                ))
                .help("give this run the same partitioner and options")
            })?;
            Ok(JobOption { name: name.clone(), value, folder: Default::default(), place: Place::default() })
        };
        let states_order = job.inputs.iter().any(|input| input.mapper.option("order").is_some());
        let states_clustering = !job.output.cluster_by.is_empty();
        if copies_rows(job) && job.reducers != Reducers::Count(0) {
            for input in &mut job.inputs {
                let is_lent = |(name, _): &(&String, _)| {
                    input.mapper.option(name).is_none() && !(*name == "order" && states_clustering)
                };
                let lent = self.rows.iter().filter(is_lent).map(option).collect::<Result<Vec<_>>>()?;
                input.mapper.options.extend(lent);
            }
        }
        if let Some((plugin, component)) = self.partitioner.split_once('.') {
            if job.partitioner.place.is_none() {
                let options = self.options.iter().map(option).collect::<Result<_>>()?;
                job.partitioner = ComponentUse {
                    plugin: plugin.into(),
                    options,
                    place: Some(place),
                    ..ComponentUse::built_in(component)
                };
            }
            job.reducers = if job.states_reducers { job.reducers } else { Reducers::Count(self.reducers) };
        }
        let output = &mut job.output;
        for (own, stored) in [(&mut output.bucket_by, &self.bucket_by), (&mut output.bloom, &self.bloom)] {
            if own.is_empty() {
                own.clone_from(stored);
            }
        }
        if !states_clustering && !states_order {
            output.cluster_by.clone_from(&self.cluster_by);
        }
        if output.roll == Roll::default() {
            (output.roll.max_rows, output.roll.max_size) = (self.max_rows, self.max_size);
        }
        output.row_group_size = output.row_group_size.or(self.row_group_size);
        Ok(())
    }

    /// Refuses to put keys in other partitions than the `earlier` result has them in.
    pub fn check_follows(&self, earlier: &Self, output: &Output) -> Result<()> {
        let options = |layout: &Self| {
            Vec::from_iter(layout.options.iter().map(|(name, value)| format!("{name} = {value}"))).join(", ")
        };
        let retyped = self.types.iter().find_map(|(name, own)| {
            let (_, stored) =
                earlier.types.iter().find(|(stored, _)| stored.to_lowercase() == name.to_lowercase())?;
            Some((name, own, stored)).filter(|_| own != stored)
        });
        let (what, stored, own) = if self.reducers.max(1) != earlier.reducers.max(1) {
            ("number of reducers".into(), earlier.reducers.to_string(), self.reducers.to_string())
        } else if self.partitioner != earlier.partitioner {
            ("partitioner".into(), earlier.partitioner.clone(), self.partitioner.clone())
        } else if self.options != earlier.options {
            (
                "partitioner's `with`".into(),
                format!("{{{}}}", options(earlier)),
                format!("{{{}}}", options(self)),
            )
        } else if folded(&self.key_columns) != folded(&earlier.key_columns) {
            ("key".into(), format!("{:?}", earlier.key_columns), format!("{:?}", self.key_columns))
        } else if let Some((name, own, stored)) = retyped {
            (format!("type of `{}`", text::excerpt(name.as_bytes())), stored.to_string(), own.to_string())
        } else {
            return Ok(());
        };
        let ([stored, own], result) =
            ([stored, own].map(|value| text::excerpt(value.as_bytes())), text::path(&output.path));
        Err(Error::usage(format!("the {what} is {stored} in {result}, but {own} in this run, so a key's rows would lie in two partitions"))
            .at(&output.place)
            .help("place the rows as the result has them, or replace the whole result with --overwrite"))
    }
}
