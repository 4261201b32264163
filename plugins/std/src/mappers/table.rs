//! What makes a mapper of tables out of a [`Scanner`]. The host hands it many records at a time, or a batch, and not through the ABI.

use partita_sdk::Column;
use partita_sdk::prelude::*;
use partita_sdk::schema::File;
use partita_table::notation::Notation;
use partita_table::{Arena, Batch, DataType, InferredType};

use crate::columns::{
    Aggregator, ColumnChoice, Failures, Findings, Row, RowSink, Selection, Stopped, Warning,
};

/// What a record has turned out to be.
pub enum Scanned {
    Row,
    /// It is no row, and this counter counts it.
    PassedOver(&'static str),
}

/// Divides the records of one file into fields.
pub trait Scanner: Sized + 'static {
    const ABOUT: &str;
    const OPTIONS: &[Opt];

    /// Reads the options that choose columns.
    fn choose(setup: &Setup) -> Result<ColumnChoice> {
        ColumnChoice::read(setup)
    }

    /// Finds the chosen columns in the instance's file.
    fn new(setup: &Setup, choice: &ColumnChoice) -> Result<(Self, Selection)>;

    /// Adds what it needs of the host to the `declaration` of its columns.
    fn declare(&self, declaration: Declaration) -> Result<Declaration>;

    /// As [`Component::survey`].
    fn survey(&mut self, file: &File, records: &mut Values) -> Result<bool>;

    /// Appends to `row` the fields of a record.
    fn scan<'a>(&mut self, record: &'a [u8], row: &mut Row<'a>) -> Result<Scanned>;

    /// Whether its records may have had columns that its survey has not seen.
    fn lacks_columns(&self) -> bool {
        false
    }

    /// The type of each slot's binary fields.
    fn own_types(&self) -> &[DataType] {
        &[]
    }
}

/// Some rows of the input.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// Records of text or of packed rows, and the block that they lie in.
    Records(&'a [&'a [u8]], &'a [u8]),
    /// Rows of Parquet, in the columns that the mapper has named.
    Batch(&'a Batch),
}

/// A mapper of tables, for one split.
pub trait TableMapper {
    /// How many records it takes best at a time.
    fn most_records(&self) -> usize;

    /// Whether a record may give several rows.
    fn unnests(&self) -> bool;

    /// Whether its expressions name a column of the folders that the files have too, and so is read from those.
    fn names_hidden_folder(&self) -> bool;

    /// What the first rows have shown of a column of text that it emits.
    fn sampled(&self, column: &Column) -> Option<InferredType>;

    /// What is to be said of its columns, unless they end up with a type.
    fn warnings(&self) -> Vec<Warning>;

    /// The notation of each column of its input that has one.
    fn notations(&self) -> &[(String, Notation)];

    /// The names of the first columns of its key and its order that sort as their types do, each with whether it descends.
    fn sorted_by(&self) -> Vec<(String, bool)>;

    /// Maps some rows. An `aggregator` may take them in the place of `sink`.
    fn map(
        &mut self,
        input: Input,
        aggregator: Option<&mut Aggregator>,
        sink: &mut dyn RowSink,
    ) -> Result<(), Stopped>;

    /// Ends the split.
    fn finish(&mut self) -> Findings;
}

pub struct Table<S> {
    scanner: S,
    selection: Selection,
    arena: Arena,
    counters: Vec<(&'static str, i64)>,
}

impl<S: Scanner> Table<S> {
    fn with_packing(setup: &Setup, packs: bool) -> Result<Self> {
        let mut choice = S::choose(setup)?;
        choice.packs = packs;
        let (scanner, selection) = S::new(setup, &choice)?;
        Ok(Self { scanner, selection, arena: Arena::default(), counters: Vec::new() })
    }

    /// An instance that `packs` its values, or else writes them in the form that it declares.
    pub fn create(setup: &Setup, packs: bool) -> Result<Box<dyn TableMapper>> {
        Ok(Box::new(Self::with_packing(setup, packs)?))
    }
}

impl<S: Scanner> TableMapper for Table<S> {
    fn most_records(&self) -> usize {
        self.selection.loader.most_rows()
    }

    fn unnests(&self) -> bool {
        self.selection.unnests()
    }

    fn names_hidden_folder(&self) -> bool {
        self.selection.names_hidden_folder
    }

    fn sampled(&self, column: &Column) -> Option<InferredType> {
        self.selection.sampled(column)
    }

    fn warnings(&self) -> Vec<Warning> {
        self.selection.warnings.clone()
    }

    fn notations(&self) -> &[(String, Notation)] {
        &self.selection.notations
    }

    fn sorted_by(&self) -> Vec<(String, bool)> {
        self.selection
            .sorted_by()
            .map_while(|(column, descends)| Some((column.name()?.into(), descends)))
            .collect()
    }

    fn map(
        &mut self,
        input: Input,
        aggregator: Option<&mut Aggregator>,
        sink: &mut dyn RowSink,
    ) -> Result<(), Stopped> {
        self.arena.reset();
        let (Self { scanner, selection, arena, counters }, mut failures) = (self, Failures::new());
        let loaded = match input {
            Input::Batch(batch) => (selection.loader.of_batch(batch, arena), &*batch.types),
            Input::Records(records, block) => {
                let frame = selection.loader.of_records((records, block), arena, |id, record, row| {
                    match scanner.scan(record, row) {
                        Ok(Scanned::Row) => return true,
                        Ok(Scanned::PassedOver(name)) => {
                            match counters.iter_mut().find(|(known, _)| *known == name) {
                                Some((_, count)) => *count += 1,
                                None => counters.push((name, 1)),
                            }
                        }
                        Err(error) => _ = failures.insert(id, error),
                    }
                    false
                });
                (frame, scanner.own_types())
            }
        };
        selection.map(loaded, failures, arena, aggregator, sink)
    }

    fn finish(&mut self) -> Findings {
        let mut findings = Findings { counters: std::mem::take(&mut self.counters), ..Findings::default() };
        self.selection.finish(&mut findings);
        findings.lacks_columns = self.scanner.lacks_columns();
        findings
    }
}

impl<S: Scanner> Component for Table<S> {
    const ABOUT: &str = S::ABOUT;
    const OPTIONS: &[Opt] = S::OPTIONS;
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        Self::with_packing(setup, false)
    }

    fn declare(&self) -> Result<Declaration> {
        self.scanner.declare(self.selection.declaration())
    }

    fn survey(&mut self, file: &File, records: &mut Values) -> Result<bool> {
        self.scanner.survey(file, records)
    }
}

/// `partita verify` calls every mapper through the ABI, a record at a time.
impl<S: Scanner> Mapper for Table<S> {
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        let mut sink = AbiSink(out, Ok(()));
        _ = TableMapper::map(self, Input::Records(&[&record], &[]), None, &mut sink);
        sink.1
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        TableMapper::finish(self).counters.into_iter().try_for_each(|(name, count)| out.count(name, count))
    }
}

/// An output, and how the record has fared.
struct AbiSink<'s, 'o>(&'s mut Output<'o>, Result);

impl RowSink for AbiSink<'_, '_> {
    fn emit_state(&mut self, record: u32, key: Datum, state: &[u8]) -> Result<bool, Stopped> {
        self.emit(record, key, Datum::new(state), &[])
    }

    fn emit(&mut self, record: u32, key: Datum, value: Datum, order: &[u8]) -> Result<bool, Stopped> {
        let emitted = self.0.emit_ordered_bytes(key, value, order);
        emitted.or_else(|error| self.reject(record, error)).map(|()| true)
    }

    fn reject(&mut self, _record: u32, error: Error) -> Result<(), Stopped> {
        self.1 = Err(error);
        Err(Stopped)
    }

    fn end_record(&mut self, _record: u32) -> Result<(), Stopped> {
        Ok(())
    }

    fn sort_key<'s>(&'s mut self, _key: Datum<'s>) -> Option<Datum<'s>> {
        None
    }
}
