//! Loads a job's components, and has them check their options before any input is read.

use std::sync::Arc;

use partita_abi::{instance_flag, setup_flag};
use partita_job::{Format, Input, Job, OutputFormat, Reducers};
use partita_loader::rows::Need;
use partita_loader::{BatchInstance, Component, Context, Instance, Role, Schemas, Shared};
use partita_runtime::error::{Error, Result};
use partita_runtime::limits::MAX_REDUCERS;
use partita_sdk::schema::{ValueUse, Wants};
use partita_sdk::{Column, Declaration, Form, Schema, Type};
use partita_std::{KnownTable, TableFormat, Usage, Uses};
use partita_table::call::BatchCall;
use partita_table::notation::Verdict;
use serde::{Deserialize, Serialize};

use super::offers;
use crate::dataset::Ranks;
use crate::input::{KnownColumns, Plan};

/// What is known of the input before the run. With these notes, any process can build the same
/// [`Program`](super::Program) without reading the input.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Notes {
    pub(super) inputs: Vec<InputNotes>,
    /// The ranks by which rows are clustered.
    pub(super) ranks: Option<Ranks>,
}

impl Notes {
    /// The delimiter of the first input, if that is CSV.
    pub fn delimiter(&self) -> Option<u8> {
        self.inputs.first()?.delimiter
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct InputNotes {
    /// The columns that its files and folders declare.
    pub columns: KnownColumns,
    /// What its mapper learned in its survey.
    pub survey: Option<Vec<u8>>,
    /// Whether that has had only the first records, and the mapper must tell if they do not show all columns.
    pub is_guess: bool,
    /// The delimiter of its first file that is not blank, if that is CSV.
    pub delimiter: Option<u8>,
}

/// A job whose components have accepted their options.
pub struct Components {
    pub(super) job: Job,
    mappers: Vec<Component>,
    /// What each mapper declares from its options alone.
    pub(super) traits: Vec<Declaration>,
    pub(super) partitioner: Component,
    pub(super) reducer: Component,
    pub(super) reducers: u32,
    /// What the partitioner needs of values.
    partitioner_need: Need,
    /// What the partitioner and the reducer declare. It is `None` for one that does not use the schema.
    pub(super) declarations: [Option<Declaration>; 2],
    pub(super) takes_sample: bool,
    pub(super) shared: Arc<Shared>,
}

impl Components {
    /// Loads the job's plugins, and has each component check its options.
    /// A `plan` shows which inputs are columnar.
    pub fn load(mut job: Job, plan: Option<&Plan>) -> Result<Self> {
        for (input, table) in (0..).zip(&mut job.inputs) {
            if let Some(format) = plan
                .and_then(|plan| plan.columnar_format(input))
                .or(table.format.filter(|own| own.is_columnar()))
            {
                (table.format, table.header) = (Some(format), true);
            }
        }
        let shared = Shared::new(&job);
        let mappers = job.inputs.iter().map(|input| shared.bind(&job, &input.mapper, Role::Mapper));
        let mappers = mappers.collect::<Result<Vec<_>>>()?;
        let partitioner = shared.bind(&job, &job.partitioner, Role::Partitioner)?;
        let reducer = shared.bind(&job, &job.reducer, Role::Reducer)?;

        let reducers = match job.reducers {
            Reducers::Count(count) => Ok(count),
            Reducers::Auto => {
                partitions_of(&partitioner).and_then(|count| checked_count(&partitioner, count))
            }
            Reducers::AutoOrOne => {
                checked_count(&partitioner, partitions_of(&partitioner).unwrap_or(0).max(1))
            }
        };
        let reducers = reducers.map_err(|error| match error.place {
            Some(_) => error,
            None => error.at(&job.reducers_place),
        })?;
        let mut traits = Vec::new();
        for ((input, table), mapper) in (0..).zip(&job.inputs).zip(&mappers) {
            let declaration = mapper.create(&mapper_trial(&job, input, reducers))?.declare()?;
            if declaration.is_none() && !table.nulls.is_empty() {
                return Err(Error::usage(format!(
                    "{mapper} does not take `input.null`, since it declares no columns"
                )));
            }
            let declaration = declaration.unwrap_or_default();
            let states_types = !table.types.is_empty() || !table.notations.is_empty();
            if states_types && !declaration.applies_types {
                return Err(Error::usage(format!("{mapper} does not take `input.types`")));
            }
            traits.push(declaration);
        }
        let key = traits[0].key.clone().unwrap_or_else(|| Schema::undeclared("key"));
        let (partitioner_declaration, ignores_value, sample_size) =
            try_partitioner(&partitioner, key, reducers)?;
        let partitioner_need = match partitioner_declaration {
            _ if reducers < 2 || ignores_value => Need::Nothing,
            Some(_) => Need::Columns,
            None => Need::Text,
        };
        let declaration = reducer.create(&trial(reducers))?.declare()?;
        // With no reducers, the output takes what a reducer would pass on to it.
        let declaration = if reducers == 0 {
            Some(Declaration { value_use: ValueUse::PassesOn, ..Declaration::default() })
        } else {
            declaration
        };
        let takes_sample = reducers > 1 && sample_size > 0;
        let declarations = [partitioner_declaration, declaration];
        let mut this = Self {
            job,
            mappers,
            traits,
            partitioner,
            reducer,
            reducers,
            partitioner_need,
            declarations,
            takes_sample,
            shared,
        };
        for (table, traits) in
            this.job.inputs.iter_mut().zip(&this.traits).filter(|(_, traits)| !traits.reads_tables)
        {
            table.format = table.format.or(traits.reads_csv.then_some(Format::Csv));
        }
        Ok(this)
    }

    /// Takes what the later steps need of the job's rows.
    pub fn follow(&mut self, later_uses: Option<Uses>) {
        self.job.later_uses = later_uses;
    }

    /// Whether an input's mapper is a built-in one of tables.
    pub(super) fn is_table_mapper(&self, input: u32) -> bool {
        self.mappers[input as usize].is_table_mapper()
    }

    fn value_use(&self) -> Option<ValueUse> {
        self.declarations[1].as_ref().map(|declaration| declaration.value_use)
    }

    /// What the partitioner and the reducer, in that order, need of values.
    pub(super) fn needs(&self) -> [Need; 2] {
        let reducer_need = match self.value_use() {
            Some(ValueUse::Drops) => Need::Nothing,
            Some(ValueUse::ReadsColumns) => Need::Columns,
            Some(ValueUse::PassesOn) if self.job.output.is_table() => Need::Columns,
            Some(ValueUse::PassesOn) | None => Need::Text,
        };
        [self.partitioner_need, reducer_need]
    }

    pub(super) fn wants(&self) -> Wants {
        let (needs, output) = (self.needs(), &self.job.output);
        Wants {
            text: needs.contains(&Need::Text),
            columns: needs[0] == Need::Columns || self.value_use() == Some(ValueUse::ReadsColumns),
            table: output.is_table() && needs[1] == Need::Columns,
            types: (output.is_typed() || output.format == OutputFormat::Rows) && self.value_use().is_some(),
        }
    }

    /// The columns of values that the partitioner and the reducer name, and whether they read no others.
    fn needed_columns(&self) -> (Schema, bool) {
        let readers = self.declarations.iter().zip(self.needs()).filter(|(_, need)| *need != Need::Nothing);
        let readers = Vec::from_iter(readers.map(|(declaration, _)| declaration.as_ref()));
        let names = readers.iter().flatten().flat_map(|declaration| &declaration.names);
        let needed = Schema::new(Form::Row, names.map(|name| Column::new(name.clone(), Type::Text)));
        (needed, readers.iter().all(|reader| reader.is_some_and(|declaration| declaration.reads_named)))
    }

    /// What follows the mappers needs of their columns.
    fn uses(&self) -> Uses {
        let mut uses = self.job.uses();
        if self.reducers > 1 && self.partitioner.library().is_some() && !self.partitioner.takes_batches() {
            uses.keys = Usage::Text;
            uses.values = if self.partitioner_need == Need::Nothing { uses.values } else { Usage::Text };
        }
        uses
    }

    /// Whether the partitioner's answers depend on the input, through its sample, its columns or
    /// their types.
    pub fn partitioner_needs_input(&self) -> bool {
        self.takes_sample
            || self.partitioner.takes_batches() && self.job.output.is_typed()
            || self.partitioner_need == Need::Columns
            || self.declarations[0].as_ref().is_some_and(|declaration| declaration.reads_named)
            || self.traits.iter().any(|traits| traits.reads_tables)
    }

    /// Returns an input's mapper bound to its notes, a trial of that mapper, and what the trial declares.
    pub(super) fn mapper(
        &self,
        input: u32,
        notes: &Notes,
    ) -> Result<(Component, Instance, Option<Declaration>)> {
        self.mapper_for(self.wants(), input, notes)
    }

    /// The columns that some component reads or changes, in a job of one columnar input. It is `None` if that may be any.
    pub(super) fn read_columns(&self, notes: &Notes) -> Result<Option<Vec<Vec<u8>>>> {
        let [Input { format: Some(Format::Parquet | Format::Arrow), nulls, .. }] = &self.job.inputs[..]
        else {
            return Ok(None);
        };
        let routed = match (self.partitioner_need, &self.declarations[0]) {
            (Need::Nothing, _) => &[][..],
            (Need::Columns, Some(declaration)) if declaration.reads_named => &declaration.names,
            _ => return Ok(None),
        };
        // A plugin's mapper has not promised to pass on the columns that it does not name.
        if !nulls.is_empty() || !self.reads_tables(0) || self.mappers[0].named().library().is_some() {
            return Ok(None);
        }
        // With nothing wanted of its values, a mapper names only the columns that it needs itself.
        let own = self.mapper_for(Wants::default(), 0, notes)?.2.unwrap_or_default().names;
        let is_by_number = |name: &Vec<u8>| {
            Column::fold_name(name)
                .strip_prefix(b"column")
                .is_some_and(|rest| rest.first().is_some_and(u8::is_ascii_digit))
        };
        Ok((!routed.iter().any(is_by_number)).then(|| [&own, routed].concat()))
    }

    fn mapper_for(
        &self,
        wants: Wants,
        input: u32,
        notes: &Notes,
    ) -> Result<(Component, Instance, Option<Declaration>)> {
        let InputNotes { columns, survey: notes, .. } =
            notes.inputs.get(input as usize).cloned().unwrap_or_default();
        let (is_surveyed, nulls) = (notes.is_some(), self.job.inputs[input as usize].nulls.clone());
        let (needed, needs_no_others) = self.needed_columns();
        let table = KnownTable {
            needed,
            needs_no_others,
            uses: self.uses(),
            ..table_of(&self.job.inputs[input as usize], columns)
        };
        let schemas = Schemas { wants, nulls, table, notes, ..Schemas::default() };
        let mapper = self.mappers[input as usize].with(schemas);
        let instance = mapper.create(&mapper_trial(&self.job, input, self.reducers))?;
        let mut declaration = instance.declare()?;
        if let Some(Declaration { surveys: true, value: Some(value), .. }) =
            declaration.as_mut().filter(|_| !is_surveyed)
        {
            value.provisional = value.whole_record || value.text_header.is_some();
        }
        Ok((mapper, instance, declaration))
    }
}

/// An input as its mapper is told of it.
fn table_of(input: &Input, KnownColumns { own, folders, verdicts, are_results }: KnownColumns) -> KnownTable {
    let schema = |columns: Vec<_>| Schema::new(Form::Row, columns);
    let stated = input.types.iter().map(|(name, data_type)| data_type.column(name.clone()));
    let with_words = input.with_words.iter().map(|name| Column::new(name.clone(), Type::Text));
    KnownTable {
        format: match input.format {
            None | Some(Format::Lines) => TableFormat::Lines,
            Some(Format::Csv) => TableFormat::Csv,
            Some(Format::Jsonl) => TableFormat::JsonLines,
            Some(Format::Parquet | Format::Arrow) => TableFormat::ChosenRows,
            Some(Format::Rows) => TableFormat::Rows,
        },
        columns: schema(own),
        folders: schema(folders),
        verdicts: verdicts
            .into_iter()
            .chain(input.notations.iter().map(|(name, own)| (name.clone(), Verdict::Stated(*own))))
            .collect(),
        remembered: input.remembered.clone().into_iter().collect(),
        kept: input.kept_columns.clone(),
        header_is_known: input.header_is_explicit || are_results,
        types: schema(stated.chain(with_words).collect()),
        ..KnownTable::default()
    }
}

/// The context of a partitioner's or a reducer's trial.
pub(super) fn trial(reducers: u32) -> Context<'static> {
    Context { flags: setup_flag::TRIAL, reducers, ..Context::default() }
}

pub(super) fn mapper_trial(job: &Job, input: u32, reducers: u32) -> Context<'static> {
    Context { flags: setup_flag::TRIAL | input_flags(job, input), input, ..trial(reducers) }
}

/// The [`setup_flag`] bits of an input's mapper.
pub(super) fn input_flags(job: &Job, input: u32) -> u32 {
    let input = &job.inputs[input as usize];
    let header = if input.header { setup_flag::HAS_HEADER } else { 0 };
    header | if input.format == Some(Format::Csv) { setup_flag::CSV } else { 0 }
}

/// What a partitioner declares before the input is seen, whether it then ignores values, and the size of its sample.
fn try_partitioner(
    partitioner: &Component,
    key: Schema,
    reducers: u32,
) -> Result<(Option<Declaration>, bool, u32)> {
    let key = Schema { provisional: true, ..key };
    let with_key = partitioner.with(Schemas { key: key.clone(), ..Schemas::default() });
    if partitioner.takes_batches() {
        let instance = BatchInstance::new(&with_key, &trial(reducers), offers::provisional(&key).into())?;
        // One that reads nothing so far may be waiting to see the columns.
        let names = instance.value_names.clone().filter(|_| !instance.signature().reads.is_empty());
        let ignores_value = names.as_ref().is_some_and(Vec::is_empty);
        let declaration = Declaration {
            reads_named: names.is_some(),
            names: names.unwrap_or_default(),
            ..Declaration::default()
        };
        return Ok((Some(declaration), ignores_value, 0));
    }
    let mut instance = partitioner.create(&trial(reducers))?;
    if instance.declare()?.is_some_and(|declaration| declaration.reads_named) {
        // Only the key's names can tell it whether it needs values.
        instance = with_key.create(&trial(reducers))?;
    }
    Ok((instance.declare()?, instance.flags & instance_flag::IGNORES_VALUE != 0, instance.sample_size))
}

/// How many partitions a job's partitioner says that it fills, or 0.
pub fn declared_partitions(job: &Job) -> Result<u32> {
    partitions_of(&Shared::new(job).bind(job, &job.partitioner, Role::Partitioner)?)
}

fn partitions_of(partitioner: &Component) -> Result<u32> {
    match partitioner.takes_batches() {
        true => BatchInstance::new(partitioner, &trial(0), offers::provisional(&Schema::default()).into())
            .map(|own| own.partitions),
        false => partitioner.create(&trial(0)).map(|instance| instance.partitions),
    }
}

/// The reducer count for `reducers = "auto"`: the partitions that a partitioner has `declared`, within the limits.
fn checked_count(partitioner: &Component, declared: u32) -> Result<u32> {
    match declared {
        0 => Err(Error::usage(format!("{partitioner} does not declare how many partitions it fills"))
            .help("give `reducers` a number instead of \"auto\"")),
        count if count > MAX_REDUCERS => {
            Err(Error::usage(format!("{partitioner} fills {count} partitions; the limit is {MAX_REDUCERS}")))
        }
        count => Ok(count),
    }
}
