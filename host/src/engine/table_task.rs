//! A map task whose mapper is one of `std`'s mappers of tables. That takes many records at a time, or a batch of Parquet.

use partita_loader::rows::Conversion;
use partita_loader::{Fault, Sink};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::thread_monitor;
use partita_sdk::Datum;
use partita_shuffle::Mapped;
use partita_std::{Aggregator, FILTERED_ROWS, Findings, Input, RowSink, Stopped, Stray, TableMapper};
use partita_table::Frame;

use super::emit_check::EmitCheck;
use super::map_task::{Converting, MapOutput, MapTask};
use super::pending::PendingEmits;
use crate::input::{Block, Split};

/// Sends the states of an aggregator to `emit`, and gives how many rows they stand for, and how many they are.
pub fn drain(aggregator: &mut Aggregator, mut emit: impl FnMut(Mapped) -> Result<()>) -> Result<(u64, u64)> {
    let mut states = 0;
    let rows = aggregator.drain(|key, state| {
        states += 1;
        emit(state_record(key.optional(), state))
    })?;
    Ok((rows, states))
}

/// The partitioner of a job that aggregates on the map side ignores values.
fn state_record<'a>(key: Option<&'a [u8]>, state: &'a [u8]) -> Mapped<'a> {
    Mapped { key, value: Some(state), routed_value: Some(&[]), order: &[] }
}

/// The text, the offset and the line of the record with this index among these `records`, or in the block's batch.
#[cold]
fn find(
    task: &MapTask,
    block: &Block,
    (texts, offsets): (&[&[u8]], &[u64]),
    record: u32,
) -> (Vec<u8>, u64, Option<u64>) {
    let index = record as usize;
    block.batch_row(index).unwrap_or_else(|| {
        (task.text_of(texts[index]).into_owned(), offsets[index], block.line_at(offsets[index]))
    })
}

/// Takes the rows that the mapper makes of some records.
struct TaskSink<'a, 'p, O> {
    task: &'a MapTask<'p>,
    block: &'a Block<'a>,
    /// The text and the offset of each record, unless the block is a batch.
    records: (&'a [&'a [u8]], &'a [u64]),
    check: &'a mut EmitCheck<'p>,
    /// It is set if a record's rows must wait until it is known to be good.
    pending: Option<&'a mut PendingEmits<'p>>,
    converting: Converting<'a, O>,
    /// Whether there is nothing to check in a row, and it need not wait.
    is_plain: bool,
    /// How many nulls the check had counted before the record at hand.
    nulls_before: u64,
    failure: Option<Error>,
    /// The strays that the split has had so far.
    strays: &'a mut Vec<Stray>,
}

impl<O: MapOutput> TaskSink<'_, '_, O> {
    #[inline(never)]
    fn emit_checked(&mut self, key: Option<&[u8]>, value: Option<&[u8]>, order: &[u8]) -> Result<()> {
        match &mut self.pending {
            Some(pending) => self.check.before(&mut **pending).emit(key, value, order),
            None => self
                .check
                .before(&mut self.converting)
                .emit(key, value, order)
                .map(|()| self.nulls_before = self.check.nulls),
        }
    }

    #[cold]
    fn handle(&mut self, record: u32, fault: Fault) -> Result<(), Stopped> {
        self.pending.iter_mut().for_each(|pending| pending.forget());
        self.check.nulls = self.nulls_before;
        let (fault, (text, offset, line)) =
            (self.check.cause_of(fault), find(self.task, self.block, self.records, record));
        self.route()?;
        self.task
            .handle(self.task.component(), fault, (&text, offset, line), self.converting.output)
            .map_err(|error| self.stop(error))
    }

    fn route(&mut self) -> Result<(), Stopped> {
        let Self { task, block, records, .. } = *self;
        task.route(self.converting.output, |record| find(task, block, records, record))
            .map_err(|error| self.stop(error))
    }

    fn stop(&mut self, error: Error) -> Stopped {
        self.failure = Some(error);
        Stopped
    }
}

impl<O: MapOutput> RowSink for TaskSink<'_, '_, O> {
    fn emit(&mut self, record: u32, key: Datum, value: Datum, order: &[u8]) -> Result<bool, Stopped> {
        let (key, value) = (key.optional(), value.optional());
        // The rows of one call make one batch.
        self.converting.output.begin_record(record);
        let emitted = match self.is_plain {
            true => self.converting.emit(key, value, order),
            false => self.emit_checked(key, value, order),
        };
        emitted.map_or_else(|error| self.handle(record, Fault::Host(error)).map(|()| false), |()| Ok(true))
    }

    fn takes_frames(&self) -> bool {
        let keeps_values =
            self.converting.conversions.iter().all(|own| own.is_some_and(Conversion::is_optional));
        self.task.program.packs[self.task.file.input as usize]
            && keeps_values
            && self.converting.output.takes_frames()
    }

    fn emit_frame(&mut self, values: &Frame) -> Result<bool, Stopped> {
        self.converting.output.emit_frame(values, None).map_err(|error| self.stop(error))
    }

    fn filters_keys(&self) -> bool {
        !self.check.checks_values() && self.converting.output.filters_keys()
    }

    fn filter_keys(&mut self, keys: &[i64]) -> Option<Vec<u32>> {
        self.converting.output.filter_keys(keys)
    }

    fn emit_state(&mut self, record: u32, key: Datum, state: &[u8]) -> Result<bool, Stopped> {
        let Converting { output, block, .. } = &mut self.converting;
        let emitted =
            self.check.sort_key(key.optional()).and_then(|key| output.emit(state_record(key, state), block));
        emitted.map_or_else(|error| self.handle(record, Fault::Host(error)).map(|()| false), |()| Ok(true))
    }

    fn reject(&mut self, record: u32, error: partita_sdk::Error) -> Result<(), Stopped> {
        self.handle(record, Fault::from(error))
    }

    fn note_stray(&mut self, record: u32, stray: Stray) {
        let (_, offset, line) = find(self.task, self.block, self.records, record);
        self.strays.push(Stray { place: (self.task.file.index, offset, line), ..stray });
    }

    fn contradict(&mut self, column: &str) -> Result<(), Stopped> {
        self.converting.output.contradict(column).map_err(|error| self.stop(error))
    }

    fn end_record(&mut self, record: u32) -> Result<(), Stopped> {
        let released = self.pending.as_mut().map_or(Ok(()), |pending| pending.release(&mut self.converting));
        released.or_else(|error| self.handle(record, Fault::Host(error)))?;
        self.nulls_before = self.check.nulls;
        Ok(())
    }

    fn sort_key<'s>(&'s mut self, key: Datum<'s>) -> Option<Datum<'s>> {
        self.check
            .try_sort_key(key.optional())
            .filter(|key| self.converting.output.can_route(*key))
            .map(Datum::from)
    }
}

impl MapTask<'_> {
    /// Maps a split, and returns how many nulls the reducer will skip in its values.
    pub(super) fn map_table<O: MapOutput>(
        &self,
        mut mapper: Box<dyn TableMapper>,
        mut split: Split,
        mut aggregator: Option<&mut Aggregator>,
        output: &mut O,
    ) -> Result<u64> {
        let mut check = EmitCheck::new(self.program, self.file.input)?;
        let mut pending = (self.survives_rejects && mapper.unnests()).then(|| PendingEmits::new(self.temp));
        let (conversions, buffers, most) =
            (check.conversions(), &mut Default::default(), mapper.most_records());
        let (mut strays, removed) = (Vec::new(), Some(&self.file.removed).filter(|own| !own.is_empty()));
        let mut filtered = 0;
        while let Some(block) = split.next_block()? {
            let mut map = |input: Input, records: (&[&[u8]], &[u64]), output: &mut O| {
                thread_monitor().tick();
                let converting = Converting { output, block: block.padded(), conversions, buffers };
                let (nulls_before, check, pending) = (check.nulls, &mut check, pending.as_mut());
                let mut rows = TaskSink {
                    is_plain: check.is_pass_through() && pending.is_none(),
                    task: self,
                    block: &block,
                    records,
                    check,
                    pending,
                    converting,
                    nulls_before,
                    failure: None,
                    strays: &mut strays,
                };
                _ = mapper.map(input, aggregator.as_deref_mut(), &mut rows).and_then(|()| rows.route());
                rows.converting
                    .output
                    .take_strays()
                    .into_iter()
                    .for_each(|(record, stray)| rows.note_stray(record, stray));
                rows.failure.map_or(Ok(()), Err)?;
                aggregator
                    .as_deref_mut()
                    .filter(|aggregator| aggregator.is_full())
                    .map_or(Ok(()), |full| output.drain(full))
            };
            let count = match block.batch {
                Some(rows) => {
                    output.begin_records((0..rows.batch.rows).map(|index| block.row_number(index)));
                    if rows.batch.rows > 0 {
                        map(Input::Batch(&rows.batch), (&[], &[]), output)?;
                    }
                    filtered += rows.filtered;
                    rows.batch.rows + rows.filtered
                }
                None => {
                    let (mut records, mut texts, mut offsets, mut count) =
                        (block.records(), Vec::new(), Vec::new(), 0);
                    loop {
                        texts.clear();
                        offsets.clear();
                        let counts =
                            |(_, offset): &(_, u64)| removed.is_none_or(|removed| !removed.contains(*offset));
                        for (text, offset) in records.by_ref().filter(counts).take(most) {
                            texts.push(text);
                            offsets.push(offset);
                        }
                        let Some(source) = block.around(&texts) else { break count };
                        count += texts.len();
                        output.begin_records(offsets.iter().copied());
                        map(Input::Records(&texts, source), (&texts, &offsets), output)?;
                    }
                }
            };
            output.end_block(&block, count as u64)?;
        }
        let mut findings = Findings { strays, ..mapper.finish() };
        findings.counters.extend((filtered > 0).then_some((FILTERED_ROWS, filtered as i64)));
        output.end_table(findings)?;
        Ok(check.nulls + aggregator.map_or(0, Aggregator::take_nulls))
    }
}
