//! Binds a job's components to the columns of its input, and decides the form in which each takes keys and
//! values. A [`Program`] never changes once it is built, so all workers share one.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use partita_abi::instance_flag;
use partita_abi::task::DEFERS_OUTPUT;
use partita_job::{Header, Job, Output, OutputFormat, TableLayout, Write};
use partita_loader::rows::{self, KeyView, Keys, Need, ValuePlan, Viewer};
use partita_loader::{BatchInstance, Component, LibraryUsed, Offers, Sample, Schemas, Shared};
use partita_runtime::error::{Error, Result};
use partita_runtime::limits::MAX_SAMPLE_KEYS;
use partita_sdk::schema::{Needed, ValueUse};
use partita_sdk::{Column, Form, Schema, Type};
use partita_shuffle::Router;
use partita_std::{Packing, Warning};
use partita_table::DataType;
use partita_table::call::Offer;

use super::components::{Components, Notes, mapper_trial, trial};
use super::emit_check::DeclaredTypes;
use super::row_shuffler::DATASET_PARTITIONS;
use super::sample;
use crate::dataset;
use crate::input::Plan;
use crate::output::{Encoders, Headers, OutputSchema, PartForm};

/// So many records show the types of a partitioner's columns.
const FIRST_RECORDS: u64 = 20_000;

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
    /// Those that it reads as their own types, which must be the ones that the result stores.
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
    /// Loads the job's components, and has them learn the columns of its input.
    pub fn load(job: Job, plan: &mut Plan, temp: &Path) -> Result<Self> {
        plan.refuse_blank_replacement(&job.inputs)?;
        let mut components = Components::load(job, Some(plan))?;
        let notes = components.survey(plan, temp, u64::MAX)?;
        let mut program = Self::new(components, notes)?.with_first_types(plan, temp)?;
        if program.form == PartForm::Dataset && !program.job.output.cluster_by.is_empty() {
            program.notes.ranks = Some(sample::ranks(&program, plan, temp)?);
        }
        let (functions, own) = (program.shared.functions(), [&program.partitioner, &program.reducer]);
        let libraries =
            program.shared.plugins().libraries(program.mappers.iter().chain(own).chain(&functions));
        Ok(Self { libraries, ..program })
    }

    /// The same program, whose partitioner gets the types of the first rows for any columns that no survey has judged.
    fn with_first_types(self, plan: &mut Plan, temp: &Path) -> Result<Self> {
        let is_unjudged = |Offer { column, sampled }: &Offer| {
            let name = String::from_utf8_lossy(&column.name);
            sampled.is_some_and(|sampled| !sampled.has_values())
                && self.routed_types.iter().any(|(routed, _)| *routed == name)
        };
        if !self.offers.iter().flat_map(|offers| &offers.columns).any(is_unjudged) {
            return Ok(self);
        }
        plan.spool(temp)?;
        // Any fault shows again in the run.
        _ = sample::quietly(|| sample::map_first(&self, plan, FIRST_RECORDS, temp, &mut |_, _| Ok(())));
        let Self { mut job, notes, shared, .. } = self;
        job.settled_types.extend(
            shared.guesses.made().into_iter().filter_map(|(name, guess)| Some((name, guess.correction()?))),
        );
        Self::new(Components::load(job, Some(plan))?, notes)
    }

    /// Has the mappers declare their columns, and the partitioner and the reducer accept them.
    pub fn new(components: Components, notes: Notes) -> Result<Self> {
        let (mut mappers, mut emitted_keys, mut emitted_values) =
            (Vec::<Component>::new(), Vec::new(), Vec::new());
        for input in 0..components.job.inputs.len() as u32 {
            let (mapper, _, declaration) = components.mapper(input, &notes)?;
            let declaration = declaration.unwrap_or_default();
            mappers.push(mapper);
            emitted_keys.push(declaration.key.unwrap_or_else(|| Schema::undeclared("key")));
            emitted_values.push(declaration.value.unwrap_or_else(|| Schema::undeclared("value")));
        }
        let (needs, wants) = (components.needs(), components.wants());
        let reads_tables = components.traits.iter().any(|traits| traits.reads_tables);
        let all_read_tables = components.traits.iter().all(|traits| traits.reads_tables);
        let Components { job, partitioner, reducer, reducers, declarations, shared, .. } = components;
        let [routing, reducing] = declarations;
        let viewers = [
            match routing {
                _ if partitioner.takes_batches() => Viewer::Row,
                Some(declaration) if declaration.sort_keys => Viewer::SortKeys,
                Some(_) => Viewer::RowOrField,
                None => Viewer::TextOrField,
            },
            if reducing.is_some() { Viewer::Row } else { Viewer::Text },
        ];
        rows::check_units(&emitted_keys)?;
        if !reducing.as_ref().is_some_and(|own| own.inputs_apart) {
            rows::check_units(&emitted_values)?;
        }
        let keys = Keys::new(&emitted_keys, reducing.is_none())?;
        let keys = Arc::new(match job.comparator.as_ref().filter(|_| reducers > 0) {
            Some((comparator, place)) => keys.sorted_by(comparator).map_err(|error| error.at(place))?,
            None if reads_tables && mappers.iter().all(Component::is_table_mapper) => {
                keys.of_tables(&emitted_keys)
            }
            None => keys,
        });
        let reduces_packed = match if reducers == 0 { Packing::Either } else { reducer.packing(wants) } {
            Packing::Never => false,
            Packing::Always => true,
            Packing::Either => job.output.format.is_columnar() || job.output.format == OutputFormat::Rows,
        };
        let packs = mappers.iter().zip(&emitted_values).map(|(mapper, value): (&Component, &Schema)| {
            reduces_packed
                && mapper.is_table_mapper()
                && value.form != Form::Both
                && (wants.columns || wants.table)
        });
        let packs = Vec::from_iter(packs);
        let routed = ValuePlan::together(&emitted_values, needs[0], true)
            .with_packing(&packs, partitioner.takes_batches());
        let reduced = match &reducing {
            Some(declaration) if declaration.inputs_apart => ValuePlan::apart(&emitted_values, needs[1]),
            _ => ValuePlan::together(
                &emitted_values,
                needs[1],
                reducing.as_ref().is_some_and(|own| own.reads_named),
            ),
        }
        .with_packing(&packs, reduces_packed);
        let with_schemas = |component: &Component, viewer, values: &ValuePlan| {
            let (key, values) = (KeyView::new(&keys, viewer).schema(), values.schemas.clone());
            component.with(Schemas { key, values, wants, keys: Some(keys.clone()), ..Schemas::default() })
        };
        let (partitioner, reducer) =
            (with_schemas(&partitioner, viewers[0], &routed), with_schemas(&reducer, viewers[1], &reduced));

        let (mut offers, mut routed_types) = (None, Vec::new());
        let (declared_partitions, sample_size) = if partitioner.takes_batches() {
            let tables = (0..)
                .zip(&mappers)
                .map(|(input, mapper)| mapper.table_mapper(&mapper_trial(&job, input, reducers), false));
            let tables =
                all_read_tables.then(|| tables.filter_map(Result::transpose).collect()).transpose()?;
            let values = if needs[0] == Need::Nothing {
                &Schema { provisional: reducers < 2, ..Schema::default() }
            } else {
                &routed.schemas[0]
            };
            let offers = offers.insert(Arc::new(super::offers::of(&job, [&keys.schema, values], tables)));
            let instance = BatchInstance::new(&partitioner, &trial(reducers), offers.clone())?;
            let own = instance.columns_read().filter(|(.., is_own)| *is_own && !offers.is_provisional);
            routed_types.extend(own.map(|(name, data_type, _)| (name.to_owned(), data_type.clone())));
            (instance.partitions, 0)
        } else {
            let instance = partitioner.create(&trial(reducers))?;
            (instance.partitions, instance.sample_size as usize)
        };
        let instance = reducer.create(&trial(reducers))?;
        let declaration = if reducers == 0 { reducing } else { instance.declare()? };
        let passes_on = [
            declaration.as_ref().is_some_and(|declaration| declaration.key.is_none())
                && job.output.write != Write::Value,
            declaration.as_ref().is_some_and(|declaration| declaration.value_use == ValueUse::PassesOn)
                && job.output.write != Write::Key,
        ];
        // Only a plugin's own reducer can unpack what its mapper has packed.
        let never_unpacks = reducers == 0 || reducer.library().is_none();
        let needs_text = [
            never_unpacks && job.output.write != Write::Value,
            passes_on[1] || never_unpacks && needs[1] != Need::Nothing && job.output.write != Write::Key,
        ];
        let mappers =
            Vec::from_iter(mappers.iter().map(|mapper: &Component| mapper.needing_text(needs_text)));
        let is_stored = job.output.is_typed() || job.output.feeds_a_step;
        let declared_types = Vec::from_iter(
            mappers.iter().zip(emitted_keys.iter().zip(&emitted_values)).map(|(mapper, (key, value))| {
                [key, value].map(|schema| {
                    if is_stored && mapper.library().is_some() {
                        DeclaredTypes::of(schema)
                    } else {
                        Default::default()
                    }
                })
            }),
        );
        let written = match &declaration {
            _ if reducers == 0 => [keys.schema.clone(), reduced.schemas[0].clone()],
            Some(declaration) => [
                declaration.key.clone().unwrap_or_else(|| keys.schema.clone()),
                declaration.value.clone().unwrap_or_else(|| Schema::undeclared("value")),
            ],
            None => ["key", "value"].map(Schema::undeclared),
        };
        let names_values = job.output.is_table() || job.output.header == Header::Names;
        let is_named = names_values
            && declaration.is_some()
            && needs[1] != Need::Nothing
            && job.output.write != Write::Key;
        if let Some(input) = reduced.misfit.filter(|_| is_named) {
            return Err(Error::usage(format!("the values of input {} have other columns than those before, so no one header names them", input + 1))
                .at(&job.inputs[input].paths[0].place)
                .help("choose as many columns in each input's `value`, or write whole records with `format = \"csv\"` in [output]"));
        }
        let copies = reducers == 0 || declaration.as_ref().is_some_and(|declaration| declaration.copies);
        if !copies && !job.output.bucket_by.is_empty() && needs[0] != Need::Nothing {
            return Err(Error::usage(
                "`bucket_by` has a column that is not in the key, so it would divide the reducer's groups",
            )
            .at(&job.output.place)
            .help("bucket by columns of the key, or add a [[step]] that only copies the rows"));
        }
        let is_dataset = job.output.asks_for_dataset()
            || dataset::needs_inference(&row_columns(&job.output, &written), &job.output);
        let keeps_order =
            reducers == 1 && keys.schema.columns.is_empty() && mappers.iter().all(Component::is_table_mapper);
        let is_plain_copy = !is_dataset
            && copies
            && reads_tables
            && keeps_order
            && may_bypass(&job, &row_columns(&job.output, &written));
        let form = match (is_dataset, copies && !job.output.by_key) {
            _ if job.output.rewrites.is_some() || is_plain_copy => PartForm::Dataset,
            (false, _) => PartForm::Final,
            (true, false) => PartForm::Rows,
            (true, true) => PartForm::Dataset,
        };
        Ok(Self {
            form,
            is_plain_copy,
            reads_tables,
            job,
            mappers,
            partitioner,
            reducer,
            reducers,
            declared_partitions,
            sample_size: if reducers > 1 { sample_size.min(MAX_SAMPLE_KEYS) } else { 0 },
            notes,
            keys,
            declared_types,
            offers,
            routed_types,
            shared,
            partitioner_values: routed,
            reducer_values: reduced,
            needed: declaration.as_ref().map_or(Needed::All, |declaration| declaration.needed),
            checks_values: declaration.is_some_and(|declaration| declaration.checks_values),
            passes_on,
            viewers,
            written,
            reducer_flags: instance.flags,
            libraries: Vec::new(),
            packs,
            reduces_packed,
            has_unused_finish: reducers > 0 && instance.has_unused_finish(),
        })
    }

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
            PartForm::Final | PartForm::Rows => self.reducers.max(u32::from(self.job.output.by_key)),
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

/// Whether a job asks for no order, and the writer of datasets would give these columns the bytes that a reducer does.
fn may_bypass(Job { inputs, output, .. }: &Job, columns: &[Column]) -> bool {
    let has_order = inputs.iter().any(|input| input.mapper.option("order").is_some());
    let is_plain = output.compression().is_none()
        && !output.by_key
        && !output.short_names
        && !matches!(output.header, Header::Text(_));
    let names = HashSet::<_>::from_iter(columns.iter().map(|column| String::from_utf8_lossy(&column.name)));
    matches!(output.format, OutputFormat::Csv | OutputFormat::Jsonl)
        && is_plain
        && !has_order
        && names.len() == columns.len().max(1)
}

fn row_columns(output: &Output, [key, value]: &[Schema; 2]) -> Vec<Column> {
    match output.is_table() {
        // An input with no header or record has shown no columns.
        true if value.provisional => Vec::new(),
        true => OutputSchema::new(output, key.clone(), value.clone()).row_columns(),
        false => vec![Column::new("line", Type::Text)],
    }
}
