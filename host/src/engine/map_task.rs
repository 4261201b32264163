//! SortedRuns one mapper instance over one split.

use std::path::Path;

use super::Program;
use super::components::input_flags;
use super::emit_check::EmitCheck;
use super::pending::PendingEmits;
use crate::error::{Error, Result};
use crate::input::{Block, InputFile, Plan, Split};
use crate::monitor::thread_monitor;
use crate::plugin::{Component, Context, Datum, Fault, Mapper, Outlet, Sink};
use crate::rows::Conversion;
use crate::shuffle::Mapped;
use crate::text;

/// Where a split's results go.
pub trait MapOutput {
    /// Takes a record. Its key probably lies in `block`, the padded input.
    fn emit(&mut self, record: Mapped, block: &[u8]) -> Result<()>;
    /// As [`Sink::emit_quickly`].
    fn emit_quickly(&mut self, _key: &[u8], _value: &[u8], _block: &[u8]) -> Option<()> {
        None
    }
    /// Takes a record for a named output.
    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()>;
    /// Adds to a counter.
    fn count(&mut self, name: &[u8], amount: i64) -> Result<()>;
    /// Takes a record that the mapper rejected.
    fn reject(&mut self, record: BadRecord, reason: &str) -> Result<()>;
    /// Called after each block, of this many records and bytes.
    fn end_block(&mut self, records: u64, bytes: u64) -> Result<()>;
}

/// Converts values for the partitioner and the reducer, and hands their records to a target.
struct Converting<'a, T> {
    target: &'a mut T,
    block: &'a [u8],
    /// The reducer's conversion and then the partitioner's, each with its buffer.
    conversions: [&'a Conversion; 2],
    buffers: &'a mut [Vec<u8>; 2],
}

impl<T: MapOutput> Sink for Converting<'_, T> {
    #[inline(always)]
    fn emit(&mut self, key: Datum, value: Datum, order: &[u8]) -> Result<()> {
        let ([reduced, routed], [first, second]) = (self.conversions, &mut *self.buffers);
        let (value, routed_value) = (reduced.apply(value, first), routed.apply(value, second));
        self.target.emit(Mapped { key, value, routed_value, order }, self.block)
    }

    #[inline(always)]
    fn emit_quickly(&mut self, key: &[u8], value: &[u8]) -> Option<()> {
        self.target.emit_quickly(key, value, self.block)
    }

    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()> {
        self.target.emit_named(name, key, value)
    }

    fn count(&mut self, name: &[u8], amount: i64) -> Result<()> {
        self.target.count(name, amount)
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
    mapper: &'a Component,
}

impl BadRecord<'_> {
    /// The error that says that the mapper rejected it.
    pub fn rejection(&self, reason: &str) -> Error {
        self.error("rejected", reason)
    }

    fn error(&self, verb: &str, reason: &str) -> Error {
        let line = self.line.or_else(|| self.plan.lines_at(self.file.index, &[self.offset]).ok()?.pop());
        let place =
            line.map_or_else(|| format!("the record at byte {}", self.offset), |line| format!("line {line}"));
        let (mapper, file, text) = (self.mapper, &self.file.name, text::excerpt(self.text));
        Error::failed(format!("{mapper} {verb} {place} of {file}: {reason}; the record is `{text}`"))
    }
}

/// Maps the split. Results are pending back for each record where a rejection does not end
/// the job: `pending_folder` is then the folder for what memory cannot hold. Gives how many nulls the reducer
/// will skip in the split's values.
pub fn map_split(
    program: &Program,
    plan: &Plan,
    mut split: Split,
    pending_folder: Option<&Path>,
    target: &mut impl MapOutput,
) -> Result<u64> {
    let (file, job) = (split.file(), &program.job);
    let component = &program.mappers[file.input as usize];
    thread_monitor().note_file(&file.name);
    let context = Context {
        flags: input_flags(job, file.input),
        file: Some(split.preamble().describe(file)),
        input: file.input,
        partition: 0,
        reducers: program.reducers,
    };
    let mut mapper = Mapper::new(component, &context)?;
    let (mut emit_check, mut pending) =
        (EmitCheck::new(program, file.input)?, pending_folder.map(PendingEmits::new));
    let conversions =
        [&program.reduced, &program.routed].map(|values| &values.conversions[file.input as usize]);
    let buffers = &mut Default::default();
    while let Some(block) = split.next_block()? {
        let mut targeted = Converting { target, block: block.padded(), conversions, buffers };
        let handle_fault = |fault, text, offset, block: &Block, target: &mut dyn MapOutput| {
            let record =
                BadRecord { text, offset, line: block.line_at(offset), file, plan, mapper: component };
            match fault {
                Fault::Host(error) => Err(error),
                Fault::Failed(reason) => Err(record.error("failed on", &reason)),
                Fault::Rejected(reason) => target.reject(record, &reason),
            }
        };
        let mut records = 0;
        if let Some(pending) = &mut pending {
            let mut outlet = Outlet::new(emit_check.before(pending));
            for (text, offset) in block.records() {
                records += 1;
                let nulls_before = outlet.sink.emit_check.nulls;
                match mapper.map(text, offset, &mut outlet) {
                    Ok(()) => outlet.sink.sink.release(&mut targeted)?,
                    Err(fault) => {
                        outlet.sink.sink.forget();
                        outlet.sink.emit_check.nulls = nulls_before;
                        handle_fault(
                            outlet.sink.emit_check.cause_of(fault),
                            text,
                            offset,
                            &block,
                            targeted.target,
                        )?;
                    }
                }
            }
        } else {
            let mut outlet = Outlet::new(emit_check.before(targeted));
            for (text, offset) in block.records() {
                records += 1;
                if let Err(fault) = mapper.map(text, offset, &mut outlet) {
                    handle_fault(
                        outlet.sink.emit_check.cause_of(fault),
                        text,
                        offset,
                        &block,
                        outlet.sink.sink.target,
                    )?;
                }
            }
        }
        target.end_block(records, block.text_len() as u64)?;
    }
    let finished = mapper.finish(&mut Outlet::new(emit_check.before(Converting {
        target,
        block: &[],
        conversions,
        buffers,
    })));
    finished.map_err(|fault| {
        emit_check.cause_of(fault).explain(component, format_args!("in its finish, in {}", file.name))
    })?;
    Ok(emit_check.nulls)
}
