//! A map task: runs one mapper instance over one split, and hands the results to a [`MapOutput`].

use std::borrow::Cow;
use std::path::Path;

use partita_abi::split::Splits;
use partita_abi::task::DEFERS_OUTPUT;
use partita_job::Format;
use partita_loader::rows::{Conversion, row_file};
use partita_loader::{Component, Context, Datum, Fault, Mapper, Outlet, Sink};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::thread_monitor;
use partita_runtime::text;
use partita_shuffle::Mapped;
use partita_std::{Aggregator, Findings, Stray};
use partita_table::{DataType, Frame};

use super::Program;
use super::components::input_flags;
use super::emit_check::EmitCheck;
use super::pending::PendingEmits;
use super::routing::{BatchRouter, Routed};
use crate::input::{Block, InputFile, Plan, Split};

/// Takes the results of a map task. [`map_split`] calls it in input order, on the thread that runs the
/// mapper. An error from any method fails the task.
pub trait MapOutput {
    /// Takes an emitted record. `block` is the padded input, from which a key that lies in it loads faster.
    fn emit(&mut self, record: Mapped, block: &[u8]) -> Result<()>;
    /// The fast path of [`Sink::emit_quickly`]. After `None`, the record goes to `emit`.
    fn emit_quickly(&mut self, _key: &[u8], _value: &[u8], _block: &[u8]) -> Option<()> {
        None
    }
    /// Whether it may take records with no key and no order as a frame of packed values.
    fn takes_frames(&self) -> bool {
        false
    }
    /// Takes such a frame, with the partition of each row if there is a choice. It answers `false`, and takes nothing, if a row may be bad.
    fn emit_frame(&mut self, _values: &Frame, _partitions: Option<&[u32]>) -> Result<bool> {
        Ok(false)
    }
    /// Hears the [positions](InputFile::removed) of the records that a mapper of tables gets next.
    fn begin_records(&mut self, _positions: impl Iterator<Item = u64>)
    where
        Self: Sized,
    {
    }
    /// Says which record the next emits are of. It answers whether those before should be [routed](Self::route) now.
    fn begin_record(&mut self, _index: u32) -> bool {
        false
    }
    /// Passes on the emitted records that wait for their partitions, up to one that fails. It must be called until none does,
    /// before a record is rejected and before a block ends.
    fn route(&mut self) -> Option<Unrouted> {
        None
    }
    /// Whether it may drop records by their keys alone.
    fn filters_keys(&self) -> bool {
        false
    }
    /// Drops some records whose keys are these whole numbers, and gives the indexes of the others.
    fn filter_keys(&mut self, _keys: &[i64]) -> Option<Vec<u32>> {
        None
    }
    /// Takes a record for a named output.
    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()>;
    /// Adds to a counter.
    fn count(&mut self, name: &[u8], amount: i64) -> Result<()>;
    /// Takes an input record that was rejected. After `Ok`, the task goes on with the next record.
    fn reject(&mut self, record: BadRecord, reason: &str) -> Result<()>;
    /// Whether the partitioner may accept this sort key, whose record comes later.
    fn can_route(&mut self, _key: Datum) -> bool {
        true
    }
    /// Takes the states of an aggregator.
    fn drain(&mut self, _aggregator: &mut Aggregator) -> Result<()> {
        unreachable!("only a run has an aggregator")
    }
    /// Hears that the values of a column contradict its first rows.
    fn contradict(&mut self, _column: &str) -> Result<()> {
        Ok(())
    }
    /// The strays that it has found among the rows of the latest records, each with its record's index.
    fn take_strays(&mut self) -> Vec<(u32, Stray)> {
        Vec::new()
    }
    /// Takes what a mapper of tables has found in its split.
    fn end_table(&mut self, _findings: Findings) -> Result<()> {
        Ok(())
    }
    /// Reports that a block of input, with so many records, has been mapped.
    fn end_block(&mut self, block: &Block, records: u64) -> Result<()>;
}

/// An input record that has failed while its rows were routed.
pub struct Unrouted {
    /// Its index, as it was [begun](MapOutput::begin_record).
    pub record: u32,
    pub fault: Fault,
}

/// A sink that converts each value for the reducer and for the partitioner, and passes the record on.
pub(super) struct Converting<'a, T> {
    pub output: &'a mut T,
    pub block: &'a [u8],
    /// The reducer's conversion and then the partitioner's, each with its buffers.
    pub conversions: [Option<&'a Conversion>; 2],
    pub buffers: &'a mut [[Vec<u8>; 3]; 2],
}

impl<T: MapOutput> Sink for Converting<'_, T> {
    #[inline(always)]
    fn emit(&mut self, key: Datum, value: Datum, order: &[u8]) -> Result<()> {
        let ([reduced, routed], [first, second]) = (self.conversions, &mut *self.buffers);
        let routed_value = routed.map_or(value, |routed| routed.apply(value, second));
        let value = reduced.map_or(value, |reduced| reduced.apply(value, first));
        self.output.emit(Mapped { key, value, routed_value, order }, self.block)
    }

    #[inline(always)]
    fn emit_quickly(&mut self, key: &[u8], value: &[u8]) -> Option<()> {
        self.output.emit_quickly(key, value, self.block)
    }

    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()> {
        self.output.emit_named(name, key, value)
    }

    fn count(&mut self, name: &[u8], amount: i64) -> Result<()> {
        self.output.count(name, amount)
    }
}

/// A record that a mapper failed on or rejected.
pub struct BadRecord<'a> {
    pub text: &'a [u8],
    pub offset: u64,
    /// Its line, if that is known without reading the file again.
    pub line: Option<u64>,
    file: &'a InputFile,
    plan: &'a Plan,
    /// The component that has refused it.
    component: &'a Component,
}

impl BadRecord<'_> {
    /// The error that reports this record as rejected.
    pub fn rejection(&self, reason: &str) -> Error {
        self.error("rejected", reason)
    }

    fn error(&self, verb: &str, reason: &str) -> Error {
        Error::failed(format!("{} {verb} {}", self.component, self.describe(reason)))
    }

    fn describe(&self, reason: &str) -> String {
        let line = self.line.or_else(|| self.plan.lines_at(self.file.index, &[self.offset]).ok()?.pop());
        let place = line.map_or_else(
            || format!("the record at byte {}", self.offset),
            |line| format!("{} {line}", self.file.line_word()),
        );
        format!("{place} of {}: {reason}; the record is `{}`", self.file.name, text::excerpt(self.text))
    }
}

/// The work on one split.
pub(super) struct MapTask<'a> {
    pub program: &'a Program,
    pub plan: &'a Plan,
    pub file: &'a InputFile,
    /// If the job survives rejects, each record's emits wait until the mapper has accepted the record, and overflow into `temp`.
    pub survives_rejects: bool,
    pub temp: &'a Path,
    /// The types of the columns, if the records are those of a row file.
    row_types: Option<Vec<DataType>>,
}

/// Maps one split, and returns how many nulls the reducer will skip in its values. A mapper of tables may give its rows to
/// `aggregator`.
pub fn map_split(
    (program, plan): (&Program, &Plan),
    split: Split,
    (temp, survives_rejects): (&Path, bool),
    aggregator: Option<&mut Aggregator>,
    output: &mut impl MapOutput,
) -> Result<u64> {
    let (file, job) = (split.file(), &program.job);
    let input = file.input as usize;
    thread_monitor().note_file(&file.name);
    let preamble = split.preamble().clone();
    let context = Context {
        flags: input_flags(job, file.input),
        file: Some(preamble.describe(file)),
        folder_row: &file.folder_row,
        machine_written: file.machine_written,
        input: file.input,
        reducers: program.reducers,
        split: Some((file.path.as_os_str().as_encoded_bytes(), split.number())),
        splits: Splits { end: file.split_end(split.number()).unwrap_or(0), count: plan.split_count() },
        temp: Some(temp),
        ..Context::default()
    };
    let own_columns = program.notes.inputs[input].columns.own.iter();
    let row_types = (job.inputs[input].format == Some(Format::Rows))
        .then(|| own_columns.map(DataType::of_fields).collect());
    let task = MapTask { program, plan, file, survives_rejects, temp, row_types };
    match BatchRouter::of(program)? {
        Some(router) => task.map(&context, split, aggregator, &mut Routed::new(router, output)),
        None => task.map(&context, split, aggregator, output),
    }
}

impl MapTask<'_> {
    fn map(
        &self,
        context: &Context,
        split: Split,
        aggregator: Option<&mut Aggregator>,
        output: &mut impl MapOutput,
    ) -> Result<u64> {
        match self.component().table_mapper(context, self.program.packs[self.file.input as usize])? {
            Some(mapper) => self.map_table(mapper, split, aggregator, output),
            None => self.map_records(Mapper::new(self.component(), context)?, split, output),
        }
    }

    /// Routes the rows that wait in `output`. `find` gives the text, offset and line of a record by its index.
    #[inline(always)]
    pub fn route(
        &self,
        output: &mut impl MapOutput,
        find: impl Fn(u32) -> (Vec<u8>, u64, Option<u64>),
    ) -> Result<()> {
        while let Some(Unrouted { record, fault }) = output.route() {
            let (text, offset, line) = find(record);
            self.handle(&self.program.partitioner, fault, (&text, offset, line), output)?;
        }
        Ok(())
    }

    pub fn component(&self) -> &Component {
        &self.program.mappers[self.file.input as usize]
    }

    /// A record as a mapper of ABI version 1 gets it, and as a message shows it.
    #[inline(always)]
    pub fn text_of<'r>(&self, record: &'r [u8]) -> Cow<'r, [u8]> {
        self.row_types.as_ref().map_or(record.into(), |types| row_file::text_of(record, types).into())
    }

    /// Rejects the record with this text, offset and line, or fails on it.
    #[cold]
    pub fn handle(
        &self,
        component: &Component,
        fault: Fault,
        (text, offset, line): (&[u8], u64, Option<u64>),
        output: &mut dyn MapOutput,
    ) -> Result<()> {
        let record = BadRecord { text, offset, line, file: self.file, plan: self.plan, component };
        match fault {
            Fault::Host(error) if error.rejects_row => output.reject(record, &error.message),
            Fault::Host(error) if error.is_of_row => {
                Err(error.clone().reworded(format!("in {}", record.describe(&error.message))))
            }
            Fault::Host(error) => Err(error),
            Fault::Failed(reason) => Err(record.error("failed on", &reason)),
            Fault::Rejected(reason) => output.reject(record, &reason),
        }
    }

    /// Calls a mapper through the ABI, for each record in turn.
    fn map_records<O: MapOutput>(&self, mut mapper: Mapper, mut split: Split, output: &mut O) -> Result<u64> {
        let (component, file) = (self.component(), self.file);
        let defers_output = mapper.instance().flags & DEFERS_OUTPUT != 0;
        let mut emit_check = EmitCheck::new(self.program, file.input)?;
        let mut pending = (self.survives_rejects && !defers_output).then(|| PendingEmits::new(self.temp));
        let on_file = |fault: Fault, component| fault.explain(component, format_args!("on {}", file.name));
        let route = |block: Option<&Block>, output: &mut O| match block.filter(|_| !defers_output) {
            Some(block) => self.route(output, |index| {
                let (text, offset) = block.records().nth(index as usize).expect("the block has that record");
                (self.text_of(text).into_owned(), offset, block.line_at(offset))
            }),
            None => output
                .route()
                .map_or(Ok(()), |unrouted| Err(on_file(unrouted.fault, &self.program.partitioner))),
        };
        let handle = |fault, text: &[u8], offset, block: &Block, output: &mut O| match defers_output {
            true => Err(on_file(fault, component)),
            false => route(Some(block), output)
                .and_then(|()| self.handle(component, fault, (text, offset, block.line_at(offset)), output)),
        };
        let (conversions, buffers) = (emit_check.conversions(), &mut Default::default());
        while let Some(block) = split.next_block()? {
            let mut converting = Converting { output, block: block.padded(), conversions, buffers };
            let mut records = 0;
            let mut begin_record = |output: &mut O| {
                records += 1;
                if output.begin_record(records - 1) { route(Some(&block), output) } else { Ok(()) }
            };
            if let Some(pending) = &mut pending {
                let mut outlet = Outlet::new(emit_check.before(pending));
                for (text, offset) in block.records() {
                    begin_record(converting.output)?;
                    let (text, nulls_before) = (&*self.text_of(text), outlet.sink.emit_check.nulls);
                    let mapped = mapper.map(text, offset, &mut outlet);
                    let released =
                        mapped.and_then(|()| outlet.sink.sink.release(&mut converting).map_err(Fault::Host));
                    if let Err(fault) = released {
                        outlet.sink.sink.forget();
                        outlet.sink.emit_check.nulls = nulls_before;
                        handle(
                            outlet.sink.emit_check.cause_of(fault),
                            text,
                            offset,
                            &block,
                            converting.output,
                        )?;
                    }
                }
            } else {
                let mut outlet = Outlet::new(emit_check.before(converting));
                for (text, offset) in block.records() {
                    begin_record(outlet.sink.sink.output)?;
                    let text = &*self.text_of(text);
                    if let Err(fault) = mapper.map(text, offset, &mut outlet) {
                        handle(
                            outlet.sink.emit_check.cause_of(fault),
                            text,
                            offset,
                            &block,
                            outlet.sink.sink.output,
                        )?;
                    }
                }
            }
            route(Some(&block), output)?;
            output.end_block(&block, records.into())?;
        }
        let converting = Converting { output, block: &[], conversions, buffers };
        let finished = mapper.finish(&mut Outlet::new(emit_check.before(converting)));
        finished.map_err(|fault| match emit_check.cause_of(fault) {
            cause if defers_output => on_file(cause, component),
            cause => cause.explain(component, format_args!("in its finish, in {}", file.name)),
        })?;
        route(None, output).map(|()| emit_check.nulls)
    }
}
