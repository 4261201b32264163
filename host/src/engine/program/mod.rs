//! A job whose components are bound to the columns of its input, and what the engine asks of it. A [`Program`]
//! never changes once it is built, so all workers share one.

mod bind;

use std::sync::Arc;

use partita_abi::instance_flag;
use partita_abi::task::DEFERS_OUTPUT;
use partita_job::{Header, Job, Output, OutputFormat, TableLayout, Write};
use partita_loader::rows::{KeyView, Keys, ValuePlan, Viewer};
use partita_loader::{Component, LibraryUsed, Offers, Sample, Shared};
use partita_runtime::error::Result;
use partita_sdk::schema::Needed;
use partita_sdk::{Column, Schema, Type};
use partita_shuffle::Router;
use partita_std::Warning;
use partita_table::DataType;

use super::components::{Notes, mapper_trial};
use super::emit_check::DeclaredTypes;
use super::row_shuffler::DATASET_PARTITIONS;
use crate::input::Plan;
use crate::output::{Encoders, Headers, OutputSchema, PartForm};

/// A job that is ready to run.
pub struct Program {
    /// The job, with the formats that follow from its mappers and its files.
    pub job: Job,
    /// Each input's mapper.
    pub mappers: Vec<Component>,
    /// The partitioner, bound to the keys and values that it gets.
    pub partitioner: Component,
    /// The reducer, bound to the keys and values that it gets.
    pub reducer: Component,
    /// How many reducers there are.
    pub reducers: u32,
    /// How many partitions the partitioner says that it fills, or 0.
    pub declared_partitions: u32,
    /// How many keys the partitioner gets as a sample.
    pub sample_size: usize,
    /// What the mappers' surveys noted.
    pub notes: Notes,
    /// The schema of the mappers' keys, which also makes their sort keys.
    pub keys: Arc<Keys>,
    /// What the part files are. In a dataset, mapped records become rows with no reducer.
    pub form: PartForm,
    /// Whether they are written as those of a dataset only so that the rows can bypass the shuffle.
    pub(super) is_plain_copy: bool,
    /// Whether some mapper reads any table.
    pub(super) reads_tables: bool,
    /// The columns that the partitioner may read, if it takes batches.
    pub(super) offers: Option<Arc<Offers>>,
    /// The columns that the partitioner reads with their own types. The result must store the same types.
    pub(super) routed_types: Vec<(String, DataType)>,
    /// What every instance of the job's components may ask the host for.
    pub shared: Arc<Shared>,
    /// The values as the partitioner takes them.
    pub partitioner_values: ValuePlan,
    /// The values as the reducer takes them, or as the output does if there are no reducers.
    pub(super) reducer_values: ValuePlan,
    /// For each input, the types of its keys and of its values that its records must be held to.
    pub(super) declared_types: Vec<[DeclaredTypes; 2]>,
    /// Whether the reducer checks values as they are emitted.
    pub(super) checks_values: bool,
    /// Which of a key's values the reducer needs.
    pub(super) needed: Needed,
    /// Whether the mappers' keys and their values, in that order, are known to reach the output unchanged.
    pub(super) passes_on: [bool; 2],
    /// How the partitioner and the reducer take keys.
    viewers: [Viewer; 2],
    /// The schemas of the keys and of the values that reach the output.
    written: [Schema; 2],
    reducer_flags: u32,
    /// The files that its plugins were loaded from.
    pub(super) libraries: Vec<LibraryUsed>,
    /// Whether each input's mapper packs its values.
    pub(super) packs: Vec<bool>,
    /// Whether the reducer takes and emits packed values. With no reducers, the output takes them.
    reduces_packed: bool,
    /// Whether the reducer has a `finish` that is never called.
    has_unused_finish: bool,
}

impl Program {
    /// Returns the encoders of the job's records, and the headers that its files start with.
    pub fn encoders(&self, plan: &Plan) -> Result<(Arc<Encoders>, Headers)> {
        let ([key, value], output) = (self.written.clone(), &self.job.output);
        // Undeclared values that are written alone as text are most likely the input's own records.
        let is_input =
            value.undeclared && output.write == Write::Value && output.format == OutputFormat::Text;
        let input_header = if is_input && output.header == Header::Names { plan.header()? } else { None };
        let encoders = Encoders::new(output, [key, value], self.reduces_packed, self.form)?;
        let headers = encoders.headers(output, input_header.as_deref())?;
        Ok((Arc::new(encoders), headers))
    }

    /// The columns by which the rows of each file are sorted, each with whether it descends.
    pub(super) fn sorted_by(&self) -> Result<Vec<(String, bool)>> {
        let is_sorted = self.form == PartForm::Dataset
            && self.reducers > 0
            && self.reads_tables
            && self.job.output.cluster_by.is_empty();
        let mapper = match &self.mappers[..] {
            [only] if is_sorted && self.job.output.format == OutputFormat::Parquet => {
                only.table_mapper(&mapper_trial(&self.job, 0, 1), false)?
            }
            _ => None,
        };
        Ok(mapper.map(|mapper| mapper.sorted_by()).unwrap_or_default())
    }

    /// What the mappers have to say of their columns, unless those end up with a type.
    pub fn warnings(&self) -> Result<Vec<Warning>> {
        let trials = (0..).zip(&self.mappers).map(|(input, mapper)| {
            mapper.table_mapper(&mapper_trial(&self.job, input, self.reducers), false)
        });
        Ok(trials
            .collect::<Result<Vec<_>>>()?
            .iter()
            .flatten()
            .flat_map(|mapper| mapper.warnings())
            .collect())
    }

    /// Whether the surveys have judged only the first rows, so that later ones may make the job start again.
    pub(super) fn guesses(&self) -> bool {
        self.job.inputs.iter().all(|input| input.with_words.is_empty())
    }

    /// What a result remembers of how its rows were placed.
    pub(super) fn table_layout(&self) -> Result<TableLayout> {
        let mut layout = TableLayout::of(&self.job, self.reducers);
        for (input, mapper) in (0..).zip(&self.mappers) {
            let trial = mapper.table_mapper(&mapper_trial(&self.job, input, self.reducers), false)?;
            for (name, notation) in trial.iter().flat_map(|trial| trial.notations()) {
                layout.input_types.entry(name.clone()).or_insert(notation.to_string());
            }
        }
        if self.reducers > 1 {
            layout.options = self.partitioner.described_options()?;
            layout.types = self.routed_types.iter().cloned().collect();
            let names =
                self.keys.schema.columns.iter().map(|column| String::from_utf8_lossy(&column.name).into());
            layout.key_columns = names.filter(|_| !layout.options.contains_key("columns")).collect();
        }
        Ok(layout)
    }

    /// The columns of the rows that the job writes.
    pub fn row_columns(&self) -> Vec<Column> {
        row_columns(&self.job.output, &self.written)
    }

    /// Logs a note where the reducer count leaves a component unused or does not suit the partitioner.
    pub fn log_advice(&self) {
        if self.has_unused_finish {
            log::warn!(
                "{} declares PARTITA_STATELESS, so its `finish` is not called: remove one of them",
                self.reducer
            );
        }
        let (name, reducers, declared) = (self.partitioner.name(), self.reducers, self.declared_partitions);
        match reducers {
            0 => {
                for unused in [&self.partitioner, &self.reducer].into_iter().filter(|c| c.place().is_some()) {
                    log::info!("with 0 reducers, {unused} is not called");
                }
            }
            1 if self.partitioner.place().is_some() => {
                log::info!("with 1 reducer, partitioner {name} is not called: every key goes to one file");
            }
            1 => {}
            _ if reducers < declared => log::warn!(
                "{name} fills {declared} partitions, but the job has {reducers} reducers: \
                 it fails at the first key for a later one"
            ),
            _ if declared > 0 && reducers > declared => {
                let empty = match reducers - declared {
                    1 => "the last file".to_owned(),
                    files => format!("the last {files} files"),
                };
                log::info!("{name} fills {declared} of the {reducers} partitions: {empty} will be empty");
            }
            _ => {}
        }
    }

    /// Creates an instance of the partitioner, and shows it `sample`.
    pub fn router(&self, sample: &Arc<Sample>) -> Result<Router> {
        Router::new(
            &self.partitioner,
            self.partitioner_view(),
            self.reducers,
            &self.job.reducers_place,
            sample.clone(),
        )
    }

    /// A router that calls no partitioner, for a shuffle whose records come with their partitions.
    pub(super) fn no_router(&self) -> Result<Router> {
        Router::new(&self.partitioner, self.partitioner_view(), 0, &self.job.reducers_place, Arc::default())
    }

    /// A view that turns sort keys into the keys that the partitioner takes.
    pub fn partitioner_view(&self) -> KeyView {
        KeyView::new(&self.keys, self.viewers[0])
    }

    /// A view that turns sort keys into the keys that the reducer takes, or the output if there is no
    /// reducer.
    pub fn reducer_view(&self) -> KeyView {
        KeyView::new(&self.keys, self.viewers[1])
    }

    /// How many partitions the shuffle has. A map-only job needs one only to gather each key's records.
    pub fn partitions(&self) -> u32 {
        match self.form {
            PartForm::Dataset => DATASET_PARTITIONS,
            PartForm::Final | PartForm::Rows | PartForm::Direct => {
                self.reducers.max(u32::from(self.job.output.by_key))
            }
        }
    }

    /// Whether the partitioner compares keys with some that the job has written. Their order must then be the one that `which` knows.
    pub(super) fn has_bounds(&self) -> bool {
        self.viewers[0] == Viewer::SortKeys && self.declared_partitions > 0
    }

    /// Whether the job reduces with a fold.
    pub(super) fn folds(&self) -> bool {
        self.reducers > 0 && self.reducer_flags & instance_flag::FOLD != 0
    }

    /// Whether what the reducer emits for one key may stem from earlier ones.
    pub(super) fn reducer_defers_output(&self) -> bool {
        self.reducer_flags & DEFERS_OUTPUT != 0
    }

    /// Whether a partition may be divided into slices that different instances reduce.
    pub(super) fn is_divisible(&self) -> bool {
        self.reducers == 0 || self.reducer_flags & instance_flag::STATELESS != 0
    }
}

fn row_columns(output: &Output, [key, value]: &[Schema; 2]) -> Vec<Column> {
    match output.is_table() {
        // An input with no header or record has shown no columns.
        true if value.provisional => Vec::new(),
        true => OutputSchema::new(output, key.clone(), value.clone()).row_columns(),
        false => vec![Column::new("line", Type::Text)],
    }
}
