//! The first step for an emitted record: its key becomes a sort key, and the job may refuse it. Checking here
//! lets the error name the input record that it came from.

use partita_job::Format;
use partita_loader::rows::{Conversion, Keys};
use partita_loader::{Acceptor, Context, Datum, Fault, Sink};
use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use partita_sdk::{Column, Schema, row};
use partita_table::{DataType, packed};

use super::Program;

/// The types that a plugin's mapper has declared for its keys or its values.
#[derive(Default)]
pub struct DeclaredTypes {
    schema: Schema,
    /// Each with the index of its column. Strings hold anything, and are left out.
    types: Vec<(usize, DataType)>,
}

impl DeclaredTypes {
    pub fn of(schema: &Schema) -> Self {
        let types = schema
            .columns
            .iter()
            .enumerate()
            .filter_map(|(index, column)| Some((index, DataType::of(column)?)));
        Self {
            types: types.filter(|(_, data_type)| !data_type.is_verbatim()).collect(),
            schema: schema.clone(),
        }
    }

    #[inline(never)]
    fn check(&self, datum: Datum, scratch: &mut Vec<u8>) -> Result<(), Fault> {
        for (index, data_type) in &self.types {
            let Some(field) = self.schema.column_at(*index).get(datum.into()) else { continue };
            if !(data_type.holds(&field, scratch) || data_type.takes_markers() && row::is_null_marker(&field))
            {
                let [name, field] = [&self.schema.columns[*index].name[..], &field].map(text::excerpt);
                return Err(Fault::Rejected(
                    format!(
                        "in the column `{name}`, `{field}` is not of the type {data_type} that it declares"
                    )
                    .into(),
                ));
            }
        }
        Ok(())
    }
}

/// Checks the records that one mapper instance emits.
pub struct EmitCheck<'a> {
    keys: &'a Keys,
    input: u32,
    converts_keys: bool,
    /// The reducer's conversion of values, and then the partitioner's.
    conversions: [&'a Conversion; 2],
    acceptor: Option<Acceptor>,
    /// Whether a value is replaced by what the acceptor has taken or made of it, since nothing else reads it.
    replaces_values: bool,
    /// Whether the key and the value, in that order, reach an output that can hold only UTF-8, and may be something else.
    need_utf8: [bool; 2],
    is_packed: bool,
    /// The columns of its keys and of its values to which a plugin has given types that the output stores.
    declared: &'a [DeclaredTypes; 2],
    key_buffers: [Vec<u8>; 2],
    value_buffers: [Vec<u8>; 3],
    /// How many nulls the reducer will skip in the values so far.
    pub nulls: u64,
    /// Why the latest record was refused. The mapper itself sees only that its emit failed.
    refusal: Option<Fault>,
}

impl<'a> EmitCheck<'a> {
    pub fn new(program: &'a Program, input: u32) -> Result<Self> {
        let context = Context { reducers: program.reducers, ..Context::default() };
        let conversions = [&program.reducer_values, &program.partitioner_values]
            .map(|plan| &plan.conversions[input as usize]);
        let is_binary = |column: &Column| DataType::of(column).is_some_and(|exact| exact.is_binary());
        let is_all_text = program.job.output.is_typed() && !program.row_columns().iter().any(is_binary);
        // Text that is made of Parquet's values is seldom bad, and the writer refuses it. Only here can its record be set aside.
        let own = &program.job.inputs[input as usize];
        let is_checked = own.format.is_some_and(Format::is_columnar)
            && program.packs[input as usize]
            && own.max_bad_records == 0;
        Ok(Self {
            keys: &program.keys,
            input,
            converts_keys: !program.keys.are_sort_keys(input),
            conversions,
            acceptor: program.checks_values.then(|| Acceptor::new(&program.reducer, &context)).transpose()?,
            replaces_values: program.checks_values && conversions[1].is_dropping(),
            need_utf8: program.passes_on.map(|passes_on| passes_on && is_all_text && !is_checked),
            is_packed: program.packs[input as usize],
            declared: &program.declared_types[input as usize],
            key_buffers: Default::default(),
            value_buffers: Default::default(),
            nulls: 0,
            refusal: None,
        })
    }

    /// Whether there is nothing to check or convert in a record.
    #[inline(always)]
    pub fn is_pass_through(&self) -> bool {
        !self.converts_keys
            && self.acceptor.is_none()
            && self.need_utf8 == [false; 2]
            && self.declared.iter().all(|own| own.types.is_empty())
    }

    /// Whether it may refuse a record for its value.
    pub fn checks_values(&self) -> bool {
        self.acceptor.is_some() || self.need_utf8[1]
    }

    /// Returns a sink that checks each record, and passes those that it accepts on to `sink`.
    #[inline(always)]
    pub fn before<S: Sink>(&mut self, sink: S) -> Checked<'_, 'a, S> {
        let is_pass_through = self.is_pass_through();
        Checked {
            is_pass_through,
            is_quick: is_pass_through && self.conversions[0].is_optional(),
            drops_values: self.conversions[0].is_dropping(),
            emit_check: self,
            sink,
        }
    }

    /// The true cause of a mapper's failure: this check's refusal if there was one, or else `fault`.
    pub fn cause_of(&mut self, fault: Fault) -> Fault {
        self.refusal.take().unwrap_or(fault)
    }

    /// The conversions that a value needs after this check: the reducer's, if any is left, and the partitioner's.
    pub fn conversions(&self) -> [Option<&'a Conversion>; 2] {
        [Some(self.conversions[0]).filter(|_| !self.replaces_values), Some(self.conversions[1])]
    }

    /// The sort key of a key, or why it is refused.
    #[inline(always)]
    fn convert_key<'k>(
        keys: Option<(&Keys, u32)>,
        needs_utf8: bool,
        key: Datum<'k>,
        buffers: &'k mut [Vec<u8>; 2],
    ) -> Result<Datum<'k>, Fault> {
        match (key, keys) {
            (Some(key), _) if needs_utf8 && !is_utf8(key) => Err(not_utf8()),
            (Some(key), Some((keys, input))) => {
                keys.sort_key(input, key, buffers).map(Some).map_err(|reason| Fault::Rejected(reason.into()))
            }
            _ => Ok(key),
        }
    }

    /// The sort key of a key, unless it would be refused.
    #[inline(always)]
    pub fn try_sort_key<'k>(&'k mut self, key: Datum<'k>) -> Option<Datum<'k>> {
        Self::convert_key(
            self.converts_keys.then_some((self.keys, self.input)),
            self.need_utf8[0],
            key,
            &mut self.key_buffers,
        )
        .ok()
    }

    /// The sort key of a record whose value needs no check.
    #[inline(always)]
    pub fn sort_key<'k>(&'k mut self, key: Datum<'k>) -> Result<Datum<'k>> {
        Self::convert_key(
            self.converts_keys.then_some((self.keys, self.input)),
            self.need_utf8[0],
            key,
            &mut self.key_buffers,
        )
        .map_err(|fault| refuse(&mut self.refusal, fault))
    }

    #[inline(always)]
    fn pass(&mut self, key: Datum, value: Datum, order: &[u8], sink: &mut impl Sink) -> Result<()> {
        let mut value = value;
        let is_text = |value| {
            if self.is_packed { packed::find_not_utf8(value, |_| true).is_none() } else { is_utf8(value) }
        };
        if self.need_utf8[1] && !value.is_none_or(is_text) {
            return Err(refuse(&mut self.refusal, not_utf8()));
        }
        for (declared, datum) in
            self.declared.iter().zip([key, value]).filter(|(own, _)| !own.types.is_empty())
        {
            declared
                .check(datum, &mut self.key_buffers[0])
                .map_err(|fault| refuse(&mut self.refusal, fault))?;
        }
        if let Some(acceptor) = &mut self.acceptor {
            let converted = self.conversions[0].apply(value, &mut self.value_buffers);
            let state = acceptor
                .accept(converted, self.input, &mut self.nulls)
                .map_err(|fault| refuse(&mut self.refusal, fault))?;
            value = if self.replaces_values { state.or(converted) } else { value };
        }
        let key = Self::convert_key(
            self.converts_keys.then_some((self.keys, self.input)),
            self.need_utf8[0],
            key,
            &mut self.key_buffers,
        );
        sink.emit(key.map_err(|fault| refuse(&mut self.refusal, fault))?, value, order)
    }
}

#[inline(always)]
fn is_utf8(text: &[u8]) -> bool {
    text.is_ascii() || simdutf8::basic::from_utf8(text).is_ok()
}

#[cold]
fn not_utf8() -> Fault {
    Fault::Rejected("the output cannot hold it, since it is not UTF-8 text; name the encoding that the file was saved in, as in --encoding windows-1252, or set input.encoding".into())
}

/// Keeps the first reason for a refusal, and gives the error that the mapper sees.
#[cold]
fn refuse(refusal: &mut Option<Fault>, fault: Fault) -> Error {
    refusal.get_or_insert(fault);
    Error::failed("the record is refused")
}

/// A sink behind an [`EmitCheck`].
pub struct Checked<'i, 'a, S> {
    /// Whether there is nothing to check or convert in a record.
    is_pass_through: bool,
    /// Whether values need no conversion either, so that [`Sink::emit_quickly`] may be used.
    is_quick: bool,
    /// Whether the reducer reads no values. It could take one that reached it for a state.
    drops_values: bool,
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
        self.is_quick.then(|| self.sink.emit_quickly(key, if self.drops_values { &[] } else { value }))?
    }

    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()> {
        self.sink.emit_named(name, key, value)
    }

    fn count(&mut self, name: &[u8], amount: i64) -> Result<()> {
        self.sink.count(name, amount)
    }
}
