//! Runs one reducer instance over some slices of one partition. Workers may reduce a partition's slices at
//! the same time, but they write them in order, so the files do not depend on the threads.

use partita_loader::rows::{KeyView, Viewer};
use partita_loader::{Context, Datum, Fault, Outlet, Reducer, Sink, StateBuffer, ValueSource};
use partita_runtime::error::Result;
use partita_runtime::monitor::{Activity, monitor, thread_monitor};
use partita_runtime::threads::InOrder;
use partita_shuffle::{Boundary, Groups, SpillReclaimer, Values};

use super::counters::Counters;
use super::{Execution, output_error};
use crate::output::{Chunk, Part};
use crate::report::Totals;

/// Progress is reported, and failure elsewhere noticed, after this many keys.
const KEYS_PER_STEP: u32 = 4096;

const PART_IS_OPEN: &str = "only the last slice closes a partition's files";

/// A partition's files, which its slices write in order. The last slice takes them, to close them.
pub type SharedPart<'a> = InOrder<Option<Part<'a>>>;

/// A range of one partition's keys.
pub struct Slice {
    /// Its number in its partition.
    pub slice: usize,
    /// Whether it ends its partition.
    pub is_last: bool,
    pub start: Boundary,
    pub end: Boundary,
}

/// One worker's reducing: the merge and the buffers that it keeps from slice to slice.
pub struct SliceReducer<'a> {
    execution: &'a Execution<'a>,
    groups: Groups<'a>,
    reclaimer: &'a SpillReclaimer<'a>,
    chunk: Chunk,
    state: StateBuffer,
    pub totals: Totals,
}

impl<'a> SliceReducer<'a> {
    pub fn new(execution: &'a Execution<'a>, groups: Groups<'a>, reclaimer: &'a SpillReclaimer<'a>) -> Self {
        Self {
            execution,
            groups,
            reclaimer,
            chunk: Chunk::new(execution.encoders.clone()),
            state: StateBuffer::default(),
            totals: Totals::default(),
        }
    }

    /// Reduces `slices`, which are all of the partition unless the reducer keeps no state.
    pub fn reduce(
        &mut self,
        partition: u32,
        part: &SharedPart<'a>,
        slices: impl Iterator<Item = Slice>,
    ) -> Result<()> {
        let Self { execution, groups, reclaimer, chunk, state, totals } = self;
        let (program, component) = (execution.program, &execution.program.reducer);
        let context = Context {
            partition,
            reducers: program.reducers,
            splits: partita_abi::split::Splits { end: 0, count: execution.plan.split_count() },
            temp: Some(&execution.settings.temp),
            ..Context::default()
        };
        let mut reducer = (program.reducers > 0).then(|| Reducer::new(component, &context)).transpose()?;
        let (counters, append_at) = (Counters::default(), execution.budget.write);
        let mut outlet = Outlet::new(SliceSink {
            chunk,
            append_at,
            part,
            partition,
            slice: 0,
            counters,
            named: 0,
            execution,
        });

        for Slice { slice, is_last, start, end } in slices {
            (outlet.sink.slice, outlet.sink.append_at) = (slice, append_at);
            groups.enter(&start, end.clone())?;
            match &mut reducer {
                Some(fold) if program.folds() => each_group(groups, &mut outlet, |key, values, outlet| {
                    fold_group(fold, state, key, values, outlet)
                }),
                Some(reducer) => {
                    each_group(groups, &mut outlet, |key, values, outlet| reducer.reduce(key, values, outlet))
                }
                None => each_group(groups, &mut outlet, copy_group),
            }?;
            if let Some(stateful) = reducer.take_if(|_| !program.is_divisible()) {
                outlet.sink.chunk.set_group(None, &[]);
                let when = if program.reducer_defers_output() { "" } else { "in its finish, " };
                let subject = format_args!("{when}in partition {partition}");
                stateful.finish(&mut outlet).map_err(|fault| fault.explain(component, subject))?;
            }
            let size = part.finish(slice, execution.thread_group, |part| {
                part.as_mut().expect(PART_IS_OPEN).append(outlet.sink.chunk)?;
                part.take_if(|_| is_last).map(Part::finish).transpose()
            })?;
            totals.partitions.extend(size.map(|size| (partition, size)));
            reclaimer.pass(&start, &end);
        }
        totals.records_named += outlet.sink.named;
        outlet.sink.counters.move_into(component, totals)
    }
}

#[inline(never)]
fn each_group<'s, 'a>(
    groups: &mut Groups,
    outlet: &mut Outlet<SliceSink<'s, 'a>>,
    mut reduce: impl FnMut(Datum, &mut Values, &mut Outlet<SliceSink<'s, 'a>>) -> Result<(), Fault>,
) -> Result<()> {
    let execution = outlet.sink.execution;
    let mut keys_left = KEYS_PER_STEP;
    let mut view = execution.program.reducer_view();
    let mut folders =
        outlet.sink.chunk.is_by_key().then(|| KeyView::new(&execution.program.keys, Viewer::TextOrField));
    while let Some((sort_key, mut values)) = groups.next_group()? {
        let key = view.of(sort_key);
        if let Some(folders) = &mut folders {
            outlet.sink.chunk.set_group(key, folders.of(sort_key).unwrap_or_default());
        }
        reduce(key, &mut values, outlet).map_err(|fault| match execution.program {
            program if program.reducer_defers_output() => {
                fault.explain(&program.reducer, format_args!("in partition {}", outlet.sink.partition))
            }
            program => fault.on_key(&program.reducer, key),
        })?;
        keys_left -= 1;
        if keys_left == 0 {
            keys_left = KEYS_PER_STEP;
            monitor().advance(groups.take_progress());
            execution.thread_group.check()?;
        }
    }
    monitor().advance(groups.take_progress());
    Ok(())
}

#[inline(always)]
fn fold_group(
    fold: &mut Reducer,
    state: &mut StateBuffer,
    key: Datum,
    values: &mut Values,
    outlet: &mut Outlet<SliceSink>,
) -> Result<(), Fault> {
    fold.start(state, values.next_operand().map_err(Fault::Host)?.expect("a group has a record"))?;
    while let Some(later) = values.next_operand().map_err(Fault::Host)? {
        fold.fold(state, later)?;
    }
    fold.output(key, state.bytes(), outlet)
}

/// Writes a group's records unchanged, for a map-only job that shuffles only to gather each key's records.
fn copy_group(key: Datum, values: &mut Values, outlet: &mut Outlet<SliceSink>) -> Result<(), Fault> {
    while let Some(value) = values.next().map_err(Fault::Host)? {
        outlet.sink.emit(key, value.data, &[]).map_err(Fault::Host)?;
    }
    Ok(())
}

/// Encodes what a reducer emits, and appends it to the part once the earlier slices are written.
struct SliceSink<'s, 'a> {
    chunk: &'s mut Chunk,
    /// The size of `chunk` at which to try writing it.
    append_at: usize,
    part: &'s SharedPart<'a>,
    partition: u32,
    slice: usize,
    counters: Counters,
    named: u64,
    execution: &'a Execution<'a>,
}

impl SliceSink<'_, '_> {
    #[inline(always)]
    fn append_if_full(&mut self) -> Result<()> {
        if self.chunk.len() < self.append_at { Ok(()) } else { self.append() }
    }

    /// Writes the chunk if the earlier slices are done. It waits for them only when its budget is used up.
    #[cold]
    fn append(&mut self) -> Result<()> {
        if self.part.is_turn_of(self.slice) || self.chunk.len() >= self.execution.budget.waiting_output {
            let append = |part: &mut Option<Part>| part.as_mut().expect(PART_IS_OPEN).append(self.chunk);
            thread_monitor().during(Activity::HOST, || {
                self.part.write(self.slice, self.execution.thread_group, append)
            })?;
        }
        self.append_at = self.chunk.len() + self.execution.budget.write;
        Ok(())
    }
}

impl Sink for SliceSink<'_, '_> {
    #[inline(always)]
    fn emit(&mut self, key: Datum, value: Datum, _order: &[u8]) -> Result<()> {
        self.chunk.push(key, value).map_err(|error| output_error(&self.execution.program.reducer, error))?;
        self.append_if_full()
    }

    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()> {
        self.named += 1;
        let pushed = self.chunk.push_named(name, key, value);
        pushed.map_err(|error| output_error(&self.execution.program.reducer, error))?;
        self.append_if_full()
    }

    fn count(&mut self, name: &[u8], amount: i64) -> Result<()> {
        self.counters.add(name, amount)
    }
}
