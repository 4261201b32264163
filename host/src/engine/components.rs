//! Loads a job's components, and has them check their options before any input is read.

use std::path::Path;

use partita_abi::{instance_flag, setup_flag};
use partita_sdk::Declaration;
use partita_sdk::schema::{ValueUse, Wants};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::input::{CsvRules, Plan, Preview};
use crate::job::{Format, Job, OutputFormat, Reducers};
use crate::limits::MAX_REDUCERS;
use crate::monitor::{Activity, thread_monitor};
use crate::plugin::{Component, Context, Instance, Plugins, Role, Schemas, Value, ValueSource};
use crate::rows::Need;

/// What each input's mapper learned in its survey. With these notes, any process can build the same
/// [`Program`](super::Program) without reading the input.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Notes(Vec<Option<Vec<u8>>>);

/// A job whose components have accepted their options.
pub struct Components {
    pub(super) job: Job,
    mappers: Vec<Component>,
    pub(super) partitioner: Component,
    pub(super) reducer: Component,
    pub(super) reducers: u32,
    /// What the partitioner and the reducer, in that order, need of values.
    pub(super) needs: [Need; 2],
    /// What the partitioner and the reducer declare. It is `None` for one that does not use the schema.
    pub(super) declarations: [Option<Declaration>; 2],
    pub(super) wants: Wants,
    takes_sample: bool,
}

impl Components {
    /// Loads the job's plugins, and has each component check its options.
    pub fn load(mut job: Job) -> Result<Self> {
        let mut plugins = Plugins::new(&job.plugin_folders);
        let mappers = job.inputs.iter().map(|input| plugins.bind(&job, &input.mapper, Role::Mapper));
        let mappers = mappers.collect::<Result<Vec<_>>>()?;
        let partitioner = plugins.bind(&job, &job.partitioner, Role::Partitioner)?;
        let reducer = plugins.bind(&job, &job.reducer, Role::Reducer)?;

        let reducers = match job.reducers {
            Reducers::Count(count) => count,
            Reducers::Auto => declared_count(&partitioner).map_err(|error| match error.place {
                Some(_) => error,
                None => error.at(&job.reducers_place),
            })?,
        };
        for (input, mapper) in (0..).zip(&mappers) {
            let declaration = mapper.create(&mapper_trial(&job, input, reducers))?.declare()?;
            let table = &mut job.inputs[input as usize];
            table.format.get_or_insert(
                if declaration.as_ref().is_some_and(|declaration| declaration.reads_csv) {
                    Format::Csv
                } else {
                    Format::Lines
                },
            );
            if declaration.is_none() && !table.nulls.is_empty() {
                return Err(Error::usage(format!(
                    "{mapper} does not take `input.null`, since it declares no columns"
                )));
            }
        }
        let partitioner_trial = partitioner.create(&trial(reducers))?;
        let partitioner_declaration = partitioner_trial.declare()?;
        let partitioner_need = match partitioner_declaration {
            _ if reducers < 2 || partitioner_trial.flags & instance_flag::IGNORES_VALUE != 0 => Need::Nothing,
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
        let value_use = declaration.as_ref().map(|declaration| declaration.value_use);
        let is_table = job.output.format != OutputFormat::Text;
        let reducer_need = match value_use {
            Some(ValueUse::Drops) => Need::Nothing,
            Some(ValueUse::ReadsColumns) => Need::Columns,
            Some(ValueUse::PassesOn) if is_table => Need::Columns,
            Some(ValueUse::PassesOn) | None => Need::Text,
        };
        let wants = Wants {
            text: [partitioner_need, reducer_need].contains(&Need::Text),
            columns: partitioner_need == Need::Columns || value_use == Some(ValueUse::ReadsColumns),
            table: is_table && reducer_need == Need::Columns,
            types: job.output.format == OutputFormat::Jsonl && value_use.is_some(),
        };
        let takes_sample = reducers > 1 && partitioner_trial.sample_size > 0;
        let (needs, declarations) =
            ([partitioner_need, reducer_need], [partitioner_declaration, declaration]);
        Ok(Self { job, mappers, partitioner, reducer, reducers, needs, declarations, wants, takes_sample })
    }

    pub fn job(&self) -> &Job {
        &self.job
    }

    /// Whether the partitioner's answers depend on the input, through its sample or its columns.
    pub fn partitioner_needs_input(&self) -> bool {
        self.takes_sample || self.needs[0] == Need::Columns
    }

    /// Gives `plan` each input's CSV rules, and lets the mappers that ask for a survey read their input.
    pub fn survey(&self, plan: &mut Plan, temp: &Path) -> Result<Notes> {
        let survey = |input| {
            let (_, instance, declaration) = self.mapper(input, &Notes::default())?;
            plan.set_csv_rules(
                input,
                CsvRules::of(&self.job.inputs[input as usize], declaration.as_ref()).as_ref(),
            );
            if !declaration.is_some_and(|declaration| declaration.surveys) {
                return Ok(None);
            }
            for file in plan.files_of(input) {
                let mut preview = Preview::open(file, Some(temp))?;
                let preamble = std::mem::take(&mut preview.preamble);
                if !instance.survey(preamble.describe(file), &mut preview)? {
                    break;
                }
            }
            let declaration = instance.declare().map_err(|error| match plan.files_of(input) {
                [only] => Error::new(error.kind, format!("{error} (in {})", only.name)),
                _ => error,
            })?;
            Ok(declaration.and_then(|declaration| declaration.notes))
        };
        (0..self.mappers.len() as u32).map(survey).collect::<Result<_>>().map(Notes)
    }

    /// Returns an input's mapper bound to its notes, a trial of that mapper, and what the trial declares.
    pub(super) fn mapper(
        &self,
        input: u32,
        notes: &Notes,
    ) -> Result<(Component, Instance, Option<Declaration>)> {
        let notes = notes.0.get(input as usize).cloned().flatten();
        let is_surveyed = notes.is_some();
        let nulls = self.job.inputs[input as usize].nulls.clone();
        let mapper = self.mappers[input as usize].with(Schemas {
            wants: self.wants,
            nulls,
            notes,
            ..Schemas::default()
        });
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

impl ValueSource for Preview<'_> {
    fn next(&mut self) -> Result<Option<Value<'_>>> {
        thread_monitor().tick();
        // The time spent waiting for a pipe must not count against the mapper.
        let record = thread_monitor().during(Activity::HOST, || self.next_record())?;
        Ok(record.map(|text| Value { data: Some(text), order: &[], input: 0 }))
    }

    fn rewind(&mut self) -> Result<()> {
        Err(Error::failed("a mapper has tried to rewind the records of its survey"))
    }
}

/// The context of a partitioner's or a reducer's trial.
pub(super) fn trial(reducers: u32) -> Context<'static> {
    Context { flags: setup_flag::TRIAL, reducers, ..Context::default() }
}

fn mapper_trial(job: &Job, input: u32, reducers: u32) -> Context<'static> {
    Context { flags: setup_flag::TRIAL | input_flags(job, input), input, ..trial(reducers) }
}

/// The [`setup_flag`] bits of an input's mapper.
pub(super) fn input_flags(job: &Job, input: u32) -> u32 {
    let input = &job.inputs[input as usize];
    let header = if input.header { setup_flag::HAS_HEADER } else { 0 };
    header | if input.format == Some(Format::Csv) { setup_flag::CSV } else { 0 }
}

/// The reducer count for `reducers = "auto"`: as many partitions as the partitioner says it fills.
fn declared_count(partitioner: &Component) -> Result<u32> {
    match partitioner.create(&trial(0))?.partitions {
        0 => Err(Error::usage(format!("{partitioner} does not declare how many partitions it fills"))
            .help("give `reducers` a number instead of \"auto\"")),
        count if count > MAX_REDUCERS => {
            Err(Error::usage(format!("{partitioner} fills {count} partitions; the limit is {MAX_REDUCERS}")))
        }
        count => Ok(count),
    }
}
