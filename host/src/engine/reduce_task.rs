//! Runs one reducer instance over some slices of one partition. Workers may reduce a partition's slices at
//! the same time, but they write them in order, so the files do not depend on the threads.

use partita_loader::rows::{KeyView, Viewer};
use partita_loader::{Context, Datum, Fault, Outlet, Reducer, Sink, StateBuffer, ValueSource};
use partita_runtime::error::Result;
use partita_runtime::monitor::{Activity, monitor, thread_monitor};
use partita_runtime::threads::InOrder;
use partita_shuffle::{Boundary, Budget, Groups, SpillReclaimer, Values};

use super::counters::Counters;
use super::{Execution, output_error};
use crate::dataset::{DirectFiles, DirectWriter};
use crate::output::{Chunk, Part};
use crate::report::{PartitionSize, Totals};

/// Progress is reported, and failure elsewhere noticed, after this many keys.
const KEYS_PER_STEP: u32 = 4096;

const PART_IS_OPEN: &str = "only the last slice closes a partition's files";

/// Rows for a dataset wait until their slice ends or they have so many bytes, since a worker that encodes in its turn holds up the others.
const WAITING_ROW_BYTES: usize = 8 << 20;

/// A partition's files, which its slices write in order.
pub struct SharedPart<'a> {
    /// The last slice takes them, to close them.
    part: InOrder<Option<Part<'a>>>,
    /// They take the place of its part file, if reducers write a dataset.
    direct: DirectFiles<'a>,
}

impl<'a> SharedPart<'a> {
    pub fn new(part: Part<'a>, partition: u32) -> Self {
        Self { part: InOrder::new(Some(part)), direct: DirectFiles::new(partition) }
    }
}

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
    direct: Option<DirectWriter<'a>>,
    totals: Totals,
}

impl<'a> SliceReducer<'a> {
    pub fn new(
        execution: &'a Execution<'a>,
        groups: Groups<'a>,
        reclaimer: &'a SpillReclaimer<'a>,
        direct: Option<DirectWriter<'a>>,
    ) -> Self {
        Self {
            execution,
            groups,
            reclaimer,
            chunk: Chunk::new(execution.encoders.clone()),
            state: StateBuffer::default(),
            direct,
            totals: Totals::default(),
        }
    }

    pub fn into_totals(self) -> Totals {
        Totals { dataset: self.direct.map(DirectWriter::into_totals).unwrap_or_default(), ..self.totals }
    }

    /// Reduces `slices`, which are all of the partition unless the reducer keeps no state.
    pub fn reduce(
        &mut self,
        partition: u32,
        part: &SharedPart<'a>,
        slices: impl Iterator<Item = Slice>,
    ) -> Result<()> {
        let Self { execution, groups, reclaimer, chunk, state, direct, totals } = self;
        let (program, component) = (execution.program, &execution.program.reducer);
        let context = Context {
            partition,
            reducers: program.reducers,
            splits: partita_abi::split::Splits { end: 0, count: execution.plan.split_count() },
            temp: Some(&execution.settings.temp),
            ..Context::default()
        };
        let mut reducer = (program.reducers > 0).then(|| Reducer::new(component, &context)).transpose()?;
        let Budget { waiting_output, write, .. } = execution.budget;
        // Rows are held twice while they are cut into blocks.
        let (append_at, most_waiting) = match direct {
            Some(_) => (WAITING_ROW_BYTES.min(waiting_output / 2), waiting_output / 2),
            None => (write, waiting_output),
        };
        let mut outlet = Outlet::new(SliceSink {
            chunk,
            direct: direct.as_mut(),
            buffers: Default::default(),
            least_waiting: append_at,
            most_waiting,
            append_at,
            part,
            partition,
            slice: 0,
            counters: Counters::default(),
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
            let size = outlet.sink.end_slice(is_last)?;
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
    direct: Option<&'s mut DirectWriter<'a>>,
    buffers: [Vec<u8>; 2],
    /// The size of the waiting output at which to try writing it, the least that is worth a try, and the most that may wait.
    append_at: usize,
    least_waiting: usize,
    most_waiting: usize,
    part: &'s SharedPart<'a>,
    partition: u32,
    slice: usize,
    counters: Counters,
    named: u64,
    execution: &'a Execution<'a>,
}

impl SliceSink<'_, '_> {
    #[inline(always)]
    fn waiting(&self) -> usize {
        self.chunk.len() + self.direct.as_deref().map_or(0, DirectWriter::len)
    }

    #[inline(always)]
    fn append_if_full(&mut self) -> Result<()> {
        if self.waiting() < self.append_at { Ok(()) } else { self.append() }
    }

    /// Writes the output if the earlier slices are done. It waits for them only when its budget is used up.
    #[cold]
    fn append(&mut self) -> Result<()> {
        let (SharedPart { part, direct: files }, workers) = (self.part, self.execution.thread_group);
        if part.is_turn_of(self.slice) || self.waiting() >= self.most_waiting {
            thread_monitor().during(Activity::HOST, || {
                part.write(self.slice, workers, |part| {
                    part.as_mut().expect(PART_IS_OPEN).append(self.chunk)
                })?;
                self.direct.iter_mut().try_for_each(|direct| {
                    direct.cut(files, false);
                    direct.write(files, false, workers).map(drop)
                })
            })?;
        }
        self.append_at = self.least_waiting.max(self.waiting() + self.execution.budget.write);
        Ok(())
    }

    /// Writes the rest of its slice. The last one closes the files, and gives their size.
    fn end_slice(&mut self, is_last: bool) -> Result<Option<PartitionSize>> {
        let (SharedPart { part, direct: files }, workers) = (self.part, self.execution.thread_group);
        let ended = part.finish(self.slice, workers, |part| {
            part.as_mut().expect(PART_IS_OPEN).append(self.chunk)?;
            self.direct.iter_mut().for_each(|direct| direct.cut(files, is_last));
            Ok(part.take_if(|_| is_last))
        })?;
        match &mut self.direct {
            Some(direct) => direct
                .write(files, is_last, workers)
                .and_then(|size| ended.map_or(Ok(()), Part::finish_named).map(|()| size)),
            None => ended.map(Part::finish).transpose(),
        }
    }
}

impl Sink for SliceSink<'_, '_> {
    #[inline(always)]
    fn emit(&mut self, key: Datum, value: Datum, _order: &[u8]) -> Result<()> {
        let [buffer, scratch] = &mut self.buffers;
        let pushed = match &mut self.direct {
            Some(direct) => (self.execution.encoders.main.row(key, value, buffer, scratch))
                .and_then(|row| row.map_or(Ok(()), |row| direct.push(row))),
            None => self.chunk.push(key, value),
        };
        pushed.map_err(|error| output_error(&self.execution.program.reducer, error))?;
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
