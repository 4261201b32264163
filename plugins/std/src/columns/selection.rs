//! Binds a job's choice of columns to one input, declares their schemas, and emits each record.

use partita_sdk::schema::Wants;
use partita_sdk::{Column, Datum, Declaration, Form, Output, Result, Schema, Setup, Type, row};
use partita_types::DataType;

use super::Row;
use super::guess::GuessWatch;
use super::input_table::{InputTable, TypeCheck};
use super::pick::{Encoding, Pick, Picks};
use super::sorting::Sorting;
use super::spec::{ColumnChoice, ColumnEntry, ColumnRef, ReadAs};
use super::time::TimeFormat;

/// A column of the input, and the slot of the [`Row`] that holds it.
pub struct FoundColumn {
    pub slot: usize,
    pub column: Column,
}

impl FoundColumn {
    /// The slot of a column that the instance's file lacks.
    pub const MISSING: usize = usize::MAX;
}

/// What a mapper knows of its input's columns. [`Selection::new`] asks it about those that the job needs.
pub trait ColumnSource {
    /// Finds `column`, and gives it a slot. `option` is the option that names it, for errors.
    fn find(&mut self, option: &str, column: &ColumnRef) -> Result<FoundColumn>;

    /// Every column of the input, for a whole record. Unless `read` is set, they need no slots.
    fn all(&mut self, read: bool) -> Vec<FoundColumn>;

    /// Whether it is known to have a column with this name.
    fn has(&self, _name: &[u8]) -> bool {
        false
    }

    /// Whether the mapper can give each record as the row of all its columns, at less cost than its fields.
    fn records_are_rows(&self) -> bool {
        false
    }

    /// The columns from this one to the last. Only a source that takes `..` is asked.
    fn rest(&mut self, first: FoundColumn) -> Vec<FoundColumn> {
        vec![first]
    }

    /// The header that the input would write over these columns, or with `None` over the whole record.
    fn header(&self, columns: Option<&[FoundColumn]>) -> Vec<u8>;

    /// Whether the text form writes its fields with no escapes.
    fn is_verbatim(&self) -> bool {
        false
    }

    /// Whether no field can hold a tab or be an empty string, so that the text form loses nothing.
    fn fits_text(&self) -> bool {
        false
    }

    /// Whether records may have any number of fields, which are the row's slots in order.
    fn is_ragged(&self) -> bool {
        false
    }
}

/// How the emitted value is made from a record.
#[derive(Debug)]
enum Value {
    /// The value is the record's text.
    Record,
    /// The value is some of the record's fields.
    Picks(Picks),
    /// The value is in [`Form::Both`]. Without picks for the text form, that form is the record's text.
    Both { row: Picks, text: Option<Box<Picks>>, joined: Vec<u8> },
}

/// A [`ColumnChoice`] whose columns have been found.
#[derive(Debug)]
pub struct Selection {
    key: Picks,
    value: Value,
    order: Vec<Pick>,
    order_bytes: Vec<u8>,
    scratch: Vec<u8>,
    type_checks: Vec<TypeCheck>,
    guesses: Vec<GuessWatch>,
    /// Whether a record needs more than its picks: it has checks, guesses or fields from elsewhere.
    needs_preparing: bool,
    /// Whether the fields from elsewhere may need escapes.
    adds_special: bool,
    /// The key's schema, and then the value's.
    schemas: [Schema; 2],
    /// Whether the value holds the record's text, so that files must agree on its columns' order.
    pub keeps_text: bool,
    /// Whether the value is the whole record, which the mapper must give as a row.
    pub takes_rows: bool,
    /// Whether the value has every field from some column on.
    pub reads_to_end: bool,
    /// Whether a field beyond the input's columns would be lost, so that its record must be rejected.
    pub loses_extra_fields: bool,
}

/// The picks of one option, and the columns that they make.
#[derive(Default)]
struct PickedColumns {
    picks: Vec<Pick>,
    columns: Vec<Column>,
}

impl PickedColumns {
    fn push(&mut self, entry: ColumnEntry, FoundColumn { slot, mut column }: FoundColumn, may_lack: bool) {
        match entry.read_as {
            ReadAs::Text | ReadAs::Rest | ReadAs::Typed(_) => {}
            ReadAs::Number(_) if column.kind == Type::Number => {}
            ReadAs::Number(_) => (column.kind, column.exact) = (Type::Number, None),
            ReadAs::Time(_, kind) => (column.kind, column.exact) = (kind, None),
        }
        let has_markers =
            if matches!(entry.read_as, ReadAs::Typed(_)) { column.null_markers } else { !column.no_markers };
        self.picks.push(Pick { entry, slot, may_lack, has_markers });
        self.columns.push(column);
    }

    fn of(
        option: &str,
        entries: &[ColumnEntry],
        choice: &ColumnChoice,
        source: &mut InputTable<impl ColumnSource>,
    ) -> Result<Self> {
        let mut picked = Self::default();
        for entry in entries {
            let (mut entry, found) = (entry.clone(), source.find(option, &entry.column)?);
            let has_type = choice.for_any_table || found.column.exact.is_some();
            let needs_type = option == "order" || option == "key" && found.column.null_markers;
            if has_type && needs_type && matches!(entry.read_as, ReadAs::Text) {
                entry.read_as = ReadAs::Typed(Sorting::of(&found.column));
            }
            picked.push(entry, found, choice.for_any_table);
        }
        Ok(picked)
    }

    /// A watch on each column whose markers are null on the strength of a guess.
    fn guesses(&self) -> impl Iterator<Item = GuessWatch> {
        let picks = self.picks.iter().zip(&self.columns);
        let guessed =
            picks.filter(|(pick, _)| pick.has_markers && matches!(pick.entry.read_as, ReadAs::Typed(_)));
        guessed.map(|(pick, column)| GuessWatch::new(pick.slot, &column.name))
    }

    fn push_all(&mut self, columns: impl IntoIterator<Item = FoundColumn>) {
        for found in columns {
            self.push(ColumnEntry::text(ColumnRef::Number(found.slot.saturating_add(1))), found, true);
        }
    }
}

fn encoding(form: Form, columns: &[Column]) -> Encoding {
    match form {
        Form::Text => Encoding::Text,
        _ if columns.iter().any(|column| column.kind == Type::Json) => Encoding::MarkedRow,
        _ => Encoding::Row,
    }
}

impl Selection {
    pub fn new(choice: &ColumnChoice, setup: &Setup, source: &mut impl ColumnSource) -> Result<Self> {
        let (is_verbatim, wants) = (source.is_verbatim(), setup.wants());
        let (mut input, type_checks) = InputTable::new(source, &choice.table)?;
        let source = &mut input;
        let key = PickedColumns::of("key", &choice.key, choice, source)?;
        let order = PickedColumns::of("order", &choice.order, choice, source)?;
        let mut guesses: Vec<_> = key.guesses().chain(order.guesses()).collect();
        guesses.sort_by_key(|guess| guess.slot);
        guesses.dedup_by_key(|guess| guess.slot);
        let (key, key_schema) = bind_key(key, source.source);
        let adds_special = !row::is_plain(&choice.table.folder_row);
        let mut selection = Self {
            key: Picks::new(key.clone(), encoding(key_schema.form, &[]), true),
            value: Value::Picks(Picks::new(Vec::new(), Encoding::Text, false)),
            order: order.picks,
            needs_preparing: adds_special || !type_checks.is_empty() || !guesses.is_empty(),
            adds_special,
            type_checks,
            guesses,
            order_bytes: Vec::new(),
            scratch: Vec::new(),
            schemas: [key_schema, Schema { verbatim: is_verbatim, ..Schema::default() }],
            keeps_text: false,
            takes_rows: false,
            reads_to_end: false,
            loses_extra_fields: false,
        };
        match &choice.value {
            Some(entries) => selection.bind_chosen(entries, choice, wants, source)?,
            None if !(wants.text || wants.columns || wants.table) => {}
            None if source.source.records_are_rows() && source.adds_nothing() && setup.nulls().is_empty() => {
                let columns = source.all(false).into_iter().map(|found| found.column);
                (selection.value, selection.schemas[1]) = (Value::Record, Schema::new(Form::Row, columns));
                (selection.schemas[1].whole_record, selection.takes_rows, selection.loses_extra_fields) =
                    (true, true, true);
                let unchanged =
                    key.iter().zip(&selection.schemas[0].columns).filter(|(pick, _)| pick.is_unchanged());
                for name in Vec::from_iter(unchanged.map(|(_, column)| column.name.clone())) {
                    let column = selection.schemas[1].columns.iter_mut().find(|column| column.name == name);
                    column.into_iter().for_each(|column| column.in_key = true);
                }
            }
            None if choice.for_any_table => {
                selection.bind_whole(&key, Wants { text: false, table: true, ..wants }, source);
            }
            None => selection.bind_whole(&key, wants, source),
        }
        Ok(selection)
    }

    /// Binds the value of a job that leaves out `value`, and so keeps the whole record.
    fn bind_whole(&mut self, key: &[Pick], wants: Wants, source: &mut InputTable<impl ColumnSource>) {
        let wants_rows = wants.columns || wants.table;
        let mut all = PickedColumns::default();
        all.push_all(source.all(wants_rows));
        for (pick, column) in all.picks.iter().zip(&mut all.columns).filter(|_| wants_rows) {
            column.in_key = key.iter().any(|part| part.slot == pick.slot && part.is_unchanged());
        }
        (self.keeps_text, self.schemas[1].whole_record) = (wants.text, true);
        if wants_rows {
            self.bind_rows(all, None, wants, source.source);
        } else {
            (self.value, self.schemas[1].columns) = (Value::Record, all.columns);
        }
        self.schemas[1].text_header = wants.text.then(|| source.source.header(None));
    }

    /// Binds the value of a job that lists its columns in `value`.
    fn bind_chosen(
        &mut self,
        entries: &[ColumnEntry],
        choice: &ColumnChoice,
        wants: Wants,
        input: &mut InputTable<impl ColumnSource>,
    ) -> Result {
        let wants_rows = wants.columns || wants.table;
        let chosen = PickedColumns::of("value", entries, choice, input)?;
        let source = &mut *input.source;
        if !entries.iter().any(ColumnEntry::is_rest) {
            let fits_text = source.fits_text() || source.is_verbatim() && !wants_rows;
            let form = if fits_text { Form::Text } else { Form::Row };
            self.value = Value::Picks(Picks::new(chosen.picks, encoding(form, &chosen.columns), false));
            (self.schemas[1].form, self.schemas[1].columns) = (form, chosen.columns);
            return Ok(());
        }
        let (mut expanded, mut headers) = (PickedColumns::default(), Vec::new());
        for (pick, column) in chosen.picks.iter().zip(chosen.columns) {
            let found = FoundColumn { slot: pick.slot, column };
            if pick.entry.is_rest() {
                let mut rest = source.rest(found);
                headers.push(source.header(Some(&rest)));
                expanded.push(ColumnEntry::text(pick.entry.column.clone()), rest.remove(0), false);
                expanded.push_all(rest);
            } else {
                headers.push(found.column.name.clone());
                expanded.push(pick.entry.clone(), found, false);
            }
        }
        let text = Picks::new(chosen.picks, Encoding::Text, false);
        if wants_rows {
            let ends_in_rest = entries.iter().position(ColumnEntry::is_rest) == Some(entries.len() - 1);
            self.bind_rows(expanded, Some((text, ends_in_rest.then_some(entries.len()))), wants, source);
        } else {
            (self.value, self.schemas[1].columns) = (Value::Picks(text), expanded.columns);
        }
        self.schemas[1].text_header = wants.text.then(|| headers.join(&b'\t'));
        Ok(())
    }

    /// Binds a value that runs to the record's end, for a job that wants its columns. `chosen` has the
    /// picks of its text form, and how many entries there are if only the last has `..`.
    fn bind_rows(
        &mut self,
        mut picked: PickedColumns,
        chosen: Option<(Picks, Option<usize>)>,
        wants: Wants,
        source: &impl ColumnSource,
    ) {
        let (text, entries) =
            chosen.map_or((None, source.is_ragged().then_some(1)), |(text, entries)| (Some(text), entries));
        let form = if source.fits_text() && !wants.text { Form::Text } else { Form::Row };
        let encoding = encoding(form, &picked.columns);
        self.reads_to_end = true;
        (self.schemas[1].form, self.schemas[1].columns) =
            (if wants.text { Form::Both } else { form }, picked.columns);
        self.value = match entries {
            _ if wants.text => Value::Both {
                row: Picks::new(picked.picks, encoding, false),
                text: text.map(Box::new),
                joined: Vec::new(),
            },
            // Text output has no fixed width, so each record may keep its own.
            Some(entries) if !wants.table => {
                picked.picks.truncate(entries);
                Value::Picks(Picks::new(picked.picks, encoding, false).with_extra_fields())
            }
            _ => {
                self.loses_extra_fields = true;
                Value::Picks(Picks::new(picked.picks, encoding, false))
            }
        };
    }

    /// What a mapper with this selection emits.
    pub fn declaration(&self) -> Declaration {
        let [key, value] = self.schemas.clone().map(Some);
        Declaration { key, value, applies_types: true, ..Declaration::default() }
    }

    /// Whether the key or the value is written as a row.
    pub fn writes_rows(&self) -> bool {
        self.schemas.iter().any(|schema| schema.form != Form::Text)
    }

    /// Emits a record, or rejects it. `text` is what a whole-record value holds: the record, perhaps
    /// rewritten.
    #[inline(always)]
    pub fn emit(&mut self, record: &[u8], text: &[u8], row: &mut Row, out: &mut Output) -> Result {
        row.find_nulls(record);
        if self.needs_preparing {
            self.prepare(record, row)?;
        }
        let key = self.key.extract(record, row)?;
        let value = match &mut self.value {
            Value::Record => Datum::new(text),
            Value::Picks(picks) => picks.extract(record, row)?,
            Value::Both { row: picks, text: text_picks, joined } => {
                let text =
                    text_picks.as_mut().map_or(Ok(Datum::new(text)), |picks| picks.extract(record, row))?;
                joined.clear();
                joined.extend_from_slice(&picks.extract(record, row)?);
                joined.push(b'\n');
                joined.extend_from_slice(&text);
                Datum::new(joined)
            }
        };
        if self.order.is_empty() {
            return out.emit(key, value);
        }
        self.order_bytes.clear();
        for pick in &self.order {
            pick.write_order(record, row, &mut self.scratch, &mut self.order_bytes)?;
        }
        out.emit_ordered_bytes(key, value, &self.order_bytes)
    }

    #[inline(never)]
    fn prepare(&mut self, record: &[u8], row: &mut Row) -> Result {
        row.has_special |= self.adds_special;
        self.type_checks.iter().try_for_each(|check| check.apply(record, row))?;
        self.guesses.iter_mut().for_each(|guess| guess.see(record, row));
        Ok(())
    }

    /// Ends a split.
    pub fn finish(&self, out: &mut Output) -> Result {
        self.guesses.iter().try_for_each(|guess| guess.report(out))
    }
}

fn bind_key(key: PickedColumns, source: &mut impl ColumnSource) -> (Vec<Pick>, Schema) {
    let PickedColumns { mut picks, mut columns } = key;
    for (pick, column) in picks.iter_mut().zip(&mut columns) {
        let data_type = DataType::of(column);
        // These keys must sort as they do with an ending, and so have one spelling.
        if let (ReadAs::Text, Some(DataType::Timestamp(..) | DataType::Int96)) =
            (&pick.entry.read_as, &data_type)
        {
            pick.entry.read_as = ReadAs::Time(TimeFormat::iso().into(), Type::Time);
        }
        column.by_value = matches!(pick.entry.read_as, ReadAs::Number(_) | ReadAs::Time(..))
            || data_type.is_some_and(|data_type| data_type.takes_markers());
        column.descending = pick.entry.descending;
        if pick.entry.is_rest() {
            let rest = source.rest(FoundColumn { slot: pick.slot, column: column.clone() });
            column.name = source.header(Some(&rest));
        }
    }
    // The text form's last column takes all the rest, and so may hold tabs.
    let rest_is_last = !picks.iter().rev().skip(1).any(|pick| pick.entry.is_rest());
    let is_alone = source.is_verbatim() && picks.len() == 1;
    let form = if is_alone || source.fits_text() && rest_is_last { Form::Text } else { Form::Row };
    (picks, Schema { verbatim: source.is_verbatim(), ..Schema::new(form, columns) })
}
