//! The first step for an emitted record: its key becomes a sort key, and the job may refuse it. Checking here
//! lets the error name the input record that it came from.

use partita_sdk::Column;
use partita_types::DataType;

use super::Program;
use crate::error::{Error, Result};
use crate::plugin::{Acceptor, Context, Datum, Fault, Sink};
use crate::rows::{Conversion, Keys};

/// Checks the records that one mapper instance emits.
pub struct EmitCheck<'a> {
    keys: &'a Keys,
    input: u32,
    converts_keys: bool,
    conversion: &'a Conversion,
    acceptor: Option<Acceptor>,
    /// Whether a value may be replaced by the acceptor's packed form, since nothing else reads it.
    may_pack: bool,
    /// Whether the key and the value, in that order, reach an output that can hold only UTF-8.
    need_utf8: [bool; 2],
    key_buffers: [Vec<u8>; 2],
    value_buffer: Vec<u8>,
    /// How many nulls the reducer will skip in the values so far.
    pub nulls: u64,
    /// Why the latest record was refused. The mapper itself sees only that its emit failed.
    refusal: Option<Fault>,
}

impl<'a> EmitCheck<'a> {
    pub fn new(program: &'a Program, input: u32) -> Result<Self> {
        let context = Context { reducers: program.reducers, ..Context::default() };
        let conversion = &program.reducer_values.conversions[input as usize];
        let is_binary = |column: &Column| DataType::of(column).is_some_and(|exact| exact.is_binary());
        let is_all_text = program.job.output.is_typed() && !program.row_columns().iter().any(is_binary);
        Ok(Self {
            keys: &program.keys,
            input,
            converts_keys: !program.keys.are_sort_keys(input),
            conversion,
            acceptor: program.checks_values.then(|| Acceptor::new(&program.reducer, &context)).transpose()?,
            may_pack: conversion.keeps()
                && program.partitioner_values.conversions[input as usize].is_dropping(),
            need_utf8: program.passes_on.map(|passes_on| passes_on && is_all_text),
            key_buffers: Default::default(),
            value_buffer: Vec::new(),
            nulls: 0,
            refusal: None,
        })
    }

    /// Returns a sink that checks each record, and passes those that it accepts on to `sink`.
    pub fn before<S: Sink>(&mut self, sink: S) -> Checked<'_, 'a, S> {
        let is_pass_through = !self.converts_keys && self.acceptor.is_none() && self.need_utf8 == [false; 2];
        Checked {
            is_pass_through,
            is_quick: is_pass_through && self.conversion.is_optional(),
            emit_check: self,
            sink,
        }
    }

    /// The true cause of a mapper's failure: this check's refusal if there was one, or else `fault`.
    pub fn cause_of(&mut self, fault: Fault) -> Fault {
        self.refusal.take().unwrap_or(fault)
    }

    #[inline(always)]
    fn pass(&mut self, key: Datum, value: Datum, order: &[u8], sink: &mut impl Sink) -> Result<()> {
        let refuse = |refusal: &mut Option<Fault>, fault| {
            refusal.get_or_insert(fault);
            Error::failed("the record is refused")
        };
        let is_utf8 = |(part, is_needed): (Datum, bool)| {
            !is_needed || part.is_none_or(|part| part.is_ascii() || str::from_utf8(part).is_ok())
        };
        if self.need_utf8 != [false; 2] && ![key, value].into_iter().zip(self.need_utf8).all(is_utf8) {
            let reason = "the output cannot hold it, since it is not UTF-8 text; set input.encoding if the file is in another one";
            return Err(refuse(&mut self.refusal, Fault::Rejected(reason.into())));
        }
        let mut value = value;
        if let Some(acceptor) = &mut self.acceptor {
            let converted = self.conversion.apply(value, &mut self.value_buffer);
            let packed = acceptor.accept(converted, self.input, &mut self.nulls);
            value =
                packed.map_err(|fault| refuse(&mut self.refusal, fault))?.filter(|_| self.may_pack).or(value);
        }
        let key = match key {
            Some(key) if self.converts_keys => {
                let sort_key = self.keys.sort_key(self.input, key, &mut self.key_buffers);
                Some(sort_key.map_err(|reason| refuse(&mut self.refusal, Fault::Rejected(reason.into())))?)
            }
            _ => key,
        };
        sink.emit(key, value, order)
    }
}

/// A sink behind an [`EmitCheck`].
pub struct Checked<'i, 'a, S> {
    /// Whether there is nothing to check or convert in a record.
    is_pass_through: bool,
    /// Whether values need no conversion either, so that [`Sink::emit_quickly`] may be used.
    is_quick: bool,
    pub emit_check: &'i mut EmitCheck<'a>,
    pub sink: S,
}

impl<S: Sink> Sink for Checked<'_, '_, S> {
    #[inline(always)]
    fn emit(&mut self, key: Datum, value: Datum, order: &[u8]) -> Result<()> {
        if self.is_pass_through {
            self.sink.emit(key, value, order)
        } else {
            self.emit_check.pass(key, value, order, &mut self.sink)
        }
    }

    #[inline(always)]
    fn emit_quickly(&mut self, key: &[u8], value: &[u8]) -> Option<()> {
        self.is_quick.then(|| self.sink.emit_quickly(key, value))?
    }

    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()> {
        self.sink.emit_named(name, key, value)
    }

    fn count(&mut self, name: &[u8], amount: i64) -> Result<()> {
        self.sink.count(name, amount)
    }
}
