//! Runs one mapper instance over one split.

use std::path::Path;

use super::Program;
use super::held::Held;
use super::program::input_flags;
use crate::board::slot;
use crate::error::{Error, Result};
use crate::input::{Block, InputFile, Plan, Split};
use crate::plugin::{Component, Context, Datum, Fault, Mapper, Outlet, Sink};
use crate::text;

/// Where a split's results go.
pub trait Target {
    /// Takes a record. Its key probably lies in `block`, the padded input.
    fn emit(&mut self, key: Datum, value: Datum, order: &[u8], block: &[u8]) -> Result<()>;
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

struct Targeted<'a, T> {
    target: &'a mut T,
    block: &'a [u8],
}

impl<T: Target> Sink for Targeted<'_, T> {
    #[inline(always)]
    fn emit(&mut self, key: Datum, value: Datum, order: &[u8]) -> Result<()> {
        self.target.emit(key, value, order, self.block)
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

/// Maps the split. Results are held back for each record where a rejection does not end
/// the job: `hold_in` is then the folder for what memory cannot hold.
pub fn map_split(
    program: &Program,
    plan: &Plan,
    mut split: Split,
    hold_in: Option<&Path>,
    target: &mut impl Target,
) -> Result<()> {
    let (file, job) = (split.file(), &program.job);
    let component = &program.mappers[file.input as usize];
    slot().note_file(&file.name);
    let context = Context {
        flags: input_flags(job, file.input),
        file: Some(&file.name),
        header: split.header(),
        input: file.input,
        partition: 0,
        reducers: program.reducers,
    };
    let mut mapper = Mapper::new(component, &context)?;
    let mut held = hold_in.map(|temp| Outlet::new(Held::new(temp)));
    while let Some(block) = split.next_block()? {
        let mut outlet = Outlet::new(Targeted { target, block: block.padded() });
        let settle = |fault, text, offset, block: &Block, target: &mut dyn Target| {
            let record =
                BadRecord { text, offset, line: block.line_at(offset), file, plan, mapper: component };
            match fault {
                Fault::Host(error) => Err(error),
                Fault::Failed(reason) => Err(record.error("failed on", &reason)),
                Fault::Rejected(reason) => target.reject(record, &reason),
            }
        };
        let mut records = 0;
        if let Some(held) = &mut held {
            for (text, offset) in block.records() {
                records += 1;
                match mapper.map(text, offset, held) {
                    Ok(()) => held.sink.release(&mut outlet.sink)?,
                    Err(fault) => {
                        held.sink.forget();
                        settle(fault, text, offset, &block, outlet.sink.target)?;
                    }
                }
            }
        } else {
            for (text, offset) in block.records() {
                records += 1;
                if let Err(fault) = mapper.map(text, offset, &mut outlet) {
                    settle(fault, text, offset, &block, outlet.sink.target)?;
                }
            }
        }
        target.end_block(records, block.text_len() as u64)?;
    }
    let finished = mapper.finish(&mut Outlet::new(Targeted { target, block: &[] }));
    finished.map_err(|fault| fault.explain(component, format_args!("in its finish, in {}", file.name)))
}
