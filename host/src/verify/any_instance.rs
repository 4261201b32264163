//! Wraps a mapper, a partitioner or a reducer, so that the checks can call them all in one way.

use partita_abi::instance_flag::FOLD;
use partita_loader::{
    Datum, Fault, Mapper, Operand, Outlet, Partitioner, Reducer, Role, Sample, Sink, StateBuffer, Value,
    ValueSource,
};
use partita_runtime::error::Result;
use partita_runtime::limits::MAX_SAMPLE_KEYS;

use super::check::{Status, Step};
use super::guard_page::GuardedBuffer;
use super::reply::refusal;
use super::samples::{Case, OwnedDatum};
use super::subject::Subject;

pub enum AnyInstance {
    /// A mapper, and the offset of its next record.
    Mapper(Mapper, u64),
    /// A partitioner, and the reducer count.
    Partitioner(Partitioner, u32),
    Reducer(Reducer),
    Fold(Reducer, StateBuffer),
}

/// Hands a case's values to an instance. If the job has two inputs, the later half come from the second.
pub struct CaseValues<'a> {
    values: &'a [OwnedDatum],
    next: usize,
    inputs: u32,
    /// If there is one, each value is copied into it, so that reading past the value's end crashes.
    guard: Option<&'a mut GuardedBuffer>,
}

impl AnyInstance {
    /// Makes an instance. A partitioner that asks for a sample gets one from the keys of `sampled`.
    pub fn new(subject: &Subject, reducers: u32, sampled: &[Case]) -> Step<Self> {
        let (component, context) = (&subject.component, &subject.context(reducers));
        Ok(match subject.role() {
            Role::Mapper => Self::Mapper(Mapper::new(component, context)?, 0),
            Role::Function => unreachable!("a function takes batches"),
            Role::Reducer if subject.declared.flags & FOLD == 0 => {
                Self::Reducer(Reducer::new(component, context)?)
            }
            Role::Reducer => Self::Fold(Reducer::new(component, context)?, StateBuffer::default()),
            Role::Partitioner => {
                let mut partitioner = Partitioner::new(component, context)?;
                let wanted = (partitioner.instance().sample_size as usize).min(MAX_SAMPLE_KEYS);
                let records = sampled.iter().filter_map(|case| {
                    let (key, value) =
                        (case.key.clone()?, case.values.first()?.as_deref().unwrap_or_default());
                    let bytes = (key.len() + value.len() + 2) as u64;
                    Some((key, bytes))
                });
                let records = records.step_by(sampled.len().div_ceil(wanted.max(1)).max(1)).take(wanted);
                if let Err(fault) = partitioner.sample(&Sample::of(records.collect())) {
                    let reason = refusal(fault, "on its sample")?;
                    return Err(
                        Status::Skipped.because(format!("it refused its sample: {reason}; try --keys"))
                    );
                }
                Self::Partitioner(partitioner, reducers)
            }
        })
    }

    /// Runs one case, and gives a partitioner's answer.
    #[inline(always)]
    pub fn call(
        &mut self,
        key: Datum,
        mut values: CaseValues,
        outlet: &mut Outlet<impl Sink>,
    ) -> Result<Option<i64>, Fault> {
        match self {
            Self::Partitioner(partitioner, reducers) => {
                return partitioner.partition(key, values.take().flatten(), *reducers).map(Some);
            }
            Self::Mapper(mapper, offset) => {
                let record = key.unwrap_or_default();
                let start = std::mem::replace(offset, *offset + record.len() as u64 + 1);
                mapper.map(record, start, outlet)?;
            }
            Self::Reducer(reducer) => reducer.reduce(key, &mut values, outlet)?,
            Self::Fold(reducer, state) => {
                reducer.start(state, Operand::Value(values.take().flatten()))?;
                while let Some(value) = values.take() {
                    reducer.fold(state, Operand::Value(value))?;
                }
                reducer.output(key, state.bytes(), outlet)?;
            }
        }
        Ok(None)
    }
}

impl<'a> CaseValues<'a> {
    #[inline]
    pub fn new(case: &'a Case, inputs: u32, guard: Option<&'a mut GuardedBuffer>) -> Self {
        Self { values: &case.values, next: 0, inputs, guard }
    }

    #[inline]
    fn take(&mut self) -> Option<Datum<'_>> {
        let value = self.values.get(self.next)?.as_deref();
        self.next += 1;
        Some(match &mut self.guard {
            Some(guard) => guard.place(value),
            None => value,
        })
    }
}

impl ValueSource for CaseValues<'_> {
    fn next(&mut self) -> Result<Option<Value<'_>>> {
        let input = u32::from(self.inputs > 1 && self.next * 2 >= self.values.len());
        Ok(self.take().map(|data| Value { data, order: &[], input }))
    }

    fn rewind(&mut self) -> Result<()> {
        self.next = 0;
        Ok(())
    }
}
