//! One step of a job as the source of what is verified: its plugins' components, with its own options, columns and rows.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use partita_job::Job;
use partita_loader::{Component, Role};
use partita_runtime::error::Result;
use serde::{Deserialize, Serialize};

use super::batches::{self, Trial};
use super::check::{Check, Outcome, Status, Step};
use super::samples::{OwnedDatum, Samples};
use crate::engine::{self, Program};
use crate::input::{Plan, Preview};

/// So many records of the input are mapped.
const RECORDS: u64 = 2000;

/// Which of a step's components one is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Slot {
    /// The mapper of the input with this index.
    Mapper(u32),
    Partitioner,
    Reducer,
    Function(String),
}

/// A component that the step takes from a plugin.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JobComponent {
    pub slot: Slot,
    pub name: String,
    pub role: Role,
    pub takes_batches: bool,
    pub reducers: u32,
}

/// What a component of records gets in the step.
#[derive(Default, Serialize, Deserialize)]
pub struct Sampled {
    header: Option<Vec<u8>>,
    records: Vec<Vec<u8>>,
    pairs: Vec<(OwnedDatum, OwnedDatum)>,
}

impl Sampled {
    pub fn into_samples(self, seed: u32) -> Samples {
        Samples::of_job(seed, self.header, self.records, self.pairs)
    }
}

/// Its methods load plugins, so only a worker process calls them.
pub struct JobStep {
    pub job: Job,
    pub plan: RefCell<Plan>,
}

impl JobStep {
    fn program(&self) -> Result<Program> {
        Program::load(self.job.clone(), &mut self.plan.borrow_mut(), &std::env::temp_dir())
    }

    fn components(program: &Program) -> Vec<(Slot, Component)> {
        let mappers =
            (0..).zip(&program.mappers).map(|(input, mapper)| (Slot::Mapper(input), mapper.named().clone()));
        let functions = program
            .shared
            .functions()
            .into_iter()
            .map(|function| (Slot::Function(function.name().into()), function));
        let partitioner = (program.reducers > 1).then(|| (Slot::Partitioner, program.partitioner.clone()));
        let reducer = (program.reducers > 0).then(|| (Slot::Reducer, program.reducer.clone()));
        mappers
            .chain(functions)
            .chain(partitioner)
            .chain(reducer)
            .filter(|(_, component)| component.library().is_some())
            .collect()
    }

    pub fn list(&self) -> Result<Vec<JobComponent>> {
        let program = self.program()?;
        let listed = |(slot, component): (Slot, Component)| {
            let (name, role, takes_batches) =
                (component.name().into(), component.role(), component.takes_batches());
            JobComponent { slot, name, role, takes_batches, reducers: program.reducers }
        };
        Ok(Self::components(&program).into_iter().map(listed).collect())
    }

    /// A component, bound as the step binds it.
    pub fn component(&self, slot: &Slot) -> Result<Component> {
        let found = Self::components(&self.program()?).into_iter().find(|(own, _)| own == slot);
        Ok(found.expect("the step has listed it").1)
    }

    pub fn sample(&self, slot: &Slot) -> Result<Sampled> {
        let (program, plan, mut sampled) = (self.program()?, self.plan.borrow(), Sampled::default());
        if let Slot::Mapper(input) = slot {
            for file in plan.files_of(*input).iter().take(1) {
                let mut preview = Preview::open(&plan, file, None)?;
                sampled.header = preview.preamble.header.clone();
                while let Some(record) =
                    preview.next_record()?.filter(|_| sampled.records.len() < RECORDS as usize)
                {
                    sampled.records.push(record.into());
                }
            }
            return Ok(sampled);
        }
        let mut view =
            if *slot == Slot::Partitioner { program.partitioner_view() } else { program.reducer_view() };
        engine::map_sample(&program, &plan, RECORDS, &std::env::temp_dir(), &mut |record, _| {
            let value = if *slot == Slot::Partitioner { record.routed_value } else { record.value };
            if sampled.pairs.len() < RECORDS as usize {
                sampled.pairs.push((view.of(record.key).map(Vec::from), value.map(Vec::from)));
            }
            Ok(())
        })?;
        Ok(sampled)
    }

    /// Runs a check on each batch that a component of typed columns gets as a sample is mapped.
    pub fn check_batches(
        &self,
        check: Check,
        JobComponent { name, role, reducers, .. }: &JobComponent,
    ) -> Step<Outcome> {
        let (program, found) = (self.program()?, Arc::new(Mutex::new((0, None::<Outcome>))));
        let (own, name, role, reducers) = (found.clone(), name.clone(), *role, *reducers);
        _ = program.shared.observer.set(Box::new(move |instance, columns, rows| {
            let (component, (count, outcome)) =
                (&instance.component, &mut *own.lock().expect("no check panics"));
            if (component.name(), component.role()) == (&name, role)
                && !outcome.as_ref().is_some_and(|own| own.status.is_failure())
            {
                match Trial::new(instance, columns, rows).run(check, reducers) {
                    Ok(accepted) => *count += accepted,
                    Err(other) => *outcome = Some(other),
                }
            }
        }));
        let mapped =
            engine::map_sample(&program, &self.plan.borrow(), RECORDS, &std::env::temp_dir(), &mut |_, _| {
                Ok(())
            });
        match (found.lock().expect("no check panics").clone(), mapped) {
            ((count, Some(outcome)), _) if count == 0 || outcome.status.is_failure() => Err(outcome),
            ((0, _), Err(error)) => {
                Err(Status::Skipped.because(format!("the job fails before any row reaches it: {error}")))
            }
            ((count, _), _) => Ok(batches::passed(role, count, "of the job's rows")),
        }
    }
}
