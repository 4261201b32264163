//! Asks a job's partitioner about single keys, and gets the answers that a run would.

use partita_job::Job;
use partita_loader::rows;
use partita_runtime::error::{Error, Result};
use partita_runtime::supervisor::{self, Options};
use partita_runtime::text;
use partita_sdk::{Column, Datum, Schema};
use partita_table::packed;

use crate::chain::{self, Chain};
use crate::engine::{self, BatchRouter, Components, Notes, Program};
use crate::input::Plan;
use crate::machine::Resources;

/// For each key, gives its partition or the reason why it has none. Keys are given as text, and each is
/// paired with `value`. Among steps, it asks the last.
pub fn partitions_of(job: Job, keys: &[&[u8]], value: &[u8]) -> Result<Vec<Result<u32>>> {
    let (mut chain, temp) = (Chain::new(job), std::env::temp_dir());
    let first = (chain.last() > 0).then(|| chain.plan(chain::plan_of, &temp)).transpose()?;
    let _scratch = first.map(|(plan, _)| chain.bind(&plan.into(), None, &temp)).transpose()?;
    let job = chain.job(chain.last());
    supervisor::supervise(Options { progress: true, ..Options::default() }, || route(job, keys, value))
}

fn route(job: Job, keys: &[&[u8]], value: &[u8]) -> Result<Vec<Result<u32>>> {
    // The input need not exist, unless the partitioner's answers depend on it.
    let listed = Plan::new(&job);
    let components = Components::load(job.clone(), listed.as_ref().ok())?;
    let settings = Resources::default().settings(&std::env::temp_dir());
    let mut plan = components.partitioner_needs_input().then_some(listed).transpose()?;
    let program = match &mut plan {
        Some(plan) => Program::load(job, plan, &settings.temp)?,
        None => Program::new(components, Notes::default())?,
    };
    if program.reducers == 0 {
        return Err(Error::usage("a job with 0 reducers has no partitions")
            .at(&program.job.reducers_place)
            .help("pass --reducers N"));
    }
    if program.sample_size > 0 && program.job.inputs.iter().any(|input| input.step.is_some()) {
        return Err(Error::usage(
            "the partitioner samples the rows of an earlier step, which only a run gives",
        ));
    }
    program.log_advice();
    let sample = plan
        .as_mut()
        .map_or_else(|| Ok(Default::default()), |plan| engine::sample(&program, plan, &settings))?;
    let mut router = program.router(&sample)?;
    // A partitioner takes the values of all inputs in one schema.
    let (schema, mut batches) = (&program.partitioner_values.schemas[0], BatchRouter::of(&program)?);
    let given = rows::from_text(schema, value);
    let route = |text: &&[u8]| {
        let key = program.keys.sort_key_of_text(text).map_err(|why| Error::usage(text::printable(why)))?;
        let Some(batches) = &mut batches else { return router.route(Some(&key), Some(&given)) };
        let own = value
            .is_empty()
            .then(|| rows::from_text(schema, &value_of_key(text, &program.keys.schema, schema)));
        let mut packed = Vec::new();
        packed::push_all(schema, Datum::new(own.as_ref().unwrap_or(&given)), &mut packed);
        let answer = batches.route([(Some(&*key), Some(&*packed))].into_iter()).remove(0);
        answer.map_err(|fault| fault.on_key(&program.partitioner, Some(text)))
    };
    Ok(keys.iter().map(route).collect())
}

/// The text of a value that has those of its columns that a `key` has too, since a partitioner may read them in either.
fn value_of_key(key: &[u8], key_schema: &Schema, value_schema: &Schema) -> Vec<u8> {
    let fields = Vec::from_iter(
        key_schema.columns.iter().zip(key.splitn(key_schema.columns.len(), |byte| *byte == b'\t')),
    );
    let field =
        |column: &Column| fields.iter().find(|(own, _)| own.name == column.name).map_or(&[][..], |own| own.1);
    Vec::from_iter(value_schema.columns.iter().map(field)).join(&b'\t')
}
