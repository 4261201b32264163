//! A job's choice of columns, bound to one input: it declares their schemas, and emits each record.

use partita_sdk::schema::Wants;
use partita_sdk::{Column, Datum, Declaration, Form, Output, Result, Schema, Type};

use super::Row;
use super::pick::{Encoding, Pick, Picks};
use super::spec::{Choice, ColumnRef, Entry, Reading};

/// A column of the input, and the slot of the [`Row`] that holds it.
pub struct Found {
    pub slot: usize,
    pub column: Column,
}

impl Found {
    /// The slot of a column that the instance's file lacks.
    pub const NOWHERE: usize = usize::MAX;
}

/// What a mapper knows of its input's columns. [`Selection::new`] asks it about those that the job needs.
pub trait Source {
    /// Finds a column that stands in the option with this name.
    fn find(&mut self, option: &str, column: &ColumnRef) -> Result<Found>;

    /// Every column of the input. With `read` unset, only their names are used.
    fn all(&mut self, read: bool) -> Vec<Found>;

    /// The columns from this one to the last. Only a source that takes `..` is asked.
    fn rest(&mut self, first: Found) -> Vec<Found> {
        vec![first]
    }

    /// The header that would stand over these columns in an unchanged record, or over all of it.
    fn header(&self, columns: Option<&[Found]>) -> Vec<u8>;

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

/// How a record gives its value.
#[derive(Debug)]
enum Value {
    /// It is the record's text.
    Record,
    Picks(Picks),
    /// It has both forms. Without picks for the text form, that is the record's text.
    Both {
        row: Picks,
        text: Option<Picks>,
        joined: Vec<u8>,
    },
}

/// A [`Choice`] whose columns have been found.
#[derive(Debug)]
pub struct Selection {
    key: Picks,
    value: Value,
    order: Vec<Pick>,
    order_bytes: Vec<u8>,
    scratch: Vec<u8>,
    schemas: [Schema; 2],
    /// Whether the value holds the record's text, so that files must agree on its columns' order.
    pub keeps_text: bool,
    /// Whether the value has every field from some column on.
    pub reads_to_end: bool,
    /// Whether a field beyond the input's columns would be lost, so that its record must be rejected.
    pub loses_extra_fields: bool,
}

/// The picks of one option, and the columns that they make.
#[derive(Default)]
struct Bound {
    picks: Vec<Pick>,
    columns: Vec<Column>,
}

impl Bound {
    fn push(&mut self, entry: Entry, Found { slot, mut column }: Found, may_lack: bool) {
        match entry.reading {
            Reading::Text | Reading::Rest => {}
            Reading::Number(_) => column.kind = Type::Number,
            Reading::Time(_, kind) => column.kind = kind,
        }
        self.picks.push(Pick { entry, slot, may_lack, has_markers: !column.no_markers });
        self.columns.push(column);
    }

    fn of(option: &str, entries: &[Entry], source: &mut impl Source) -> Result<Self> {
        let mut bound = Self::default();
        for entry in entries {
            bound.push(entry.clone(), source.find(option, &entry.column)?, false);
        }
        Ok(bound)
    }

    fn push_all(&mut self, columns: impl IntoIterator<Item = Found>) {
        for found in columns {
            self.push(Entry::text(ColumnRef::Number(found.slot.saturating_add(1))), found, true);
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
    pub fn new(choice: &Choice, wants: Wants, source: &mut impl Source) -> Result<Self> {
        let (key, key_schema) = bind_key(&choice.key, source)?;
        let mut selection = Self {
            key: Picks::new(key.clone(), encoding(key_schema.form, &[]), true),
            value: Value::Picks(Picks::new(Vec::new(), Encoding::Text, false)),
            order: Bound::of("order", &choice.order, source)?.picks,
            order_bytes: Vec::new(),
            scratch: Vec::new(),
            schemas: [key_schema, Schema { verbatim: source.is_verbatim(), ..Schema::default() }],
            keeps_text: false,
            reads_to_end: false,
            loses_extra_fields: false,
        };
        match &choice.value {
            Some(entries) => selection.bind_chosen(entries, wants, source)?,
            None if wants.text || wants.columns || wants.table => selection.bind_whole(&key, wants, source),
            None => {}
        }
        Ok(selection)
    }

    fn bind_whole(&mut self, key: &[Pick], wants: Wants, source: &mut impl Source) {
        let wants_rows = wants.columns || wants.table;
        let mut all = Bound::default();
        all.push_all(source.all(wants_rows));
        for (pick, column) in all.picks.iter().zip(&mut all.columns).filter(|_| wants_rows) {
            column.in_key =
                key.iter().any(|part| part.slot == pick.slot && matches!(part.entry.reading, Reading::Text));
        }
        (self.keeps_text, self.schemas[1].whole_record) = (wants.text, true);
        if wants_rows {
            self.bind_rows(all, None, wants, source);
        } else {
            (self.value, self.schemas[1].columns) = (Value::Record, all.columns);
        }
        self.schemas[1].text_header = wants.text.then(|| source.header(None));
    }

    fn bind_chosen(&mut self, entries: &[Entry], wants: Wants, source: &mut impl Source) -> Result {
        let wants_rows = wants.columns || wants.table;
        let chosen = Bound::of("value", entries, source)?;
        if !entries.iter().any(Entry::is_rest) {
            let fits_text = source.fits_text() || source.is_verbatim() && !wants_rows;
            let form = if fits_text { Form::Text } else { Form::Row };
            self.value = Value::Picks(Picks::new(chosen.picks, encoding(form, &chosen.columns), false));
            (self.schemas[1].form, self.schemas[1].columns) = (form, chosen.columns);
            return Ok(());
        }
        let (mut expanded, mut headers) = (Bound::default(), Vec::new());
        for (pick, column) in chosen.picks.iter().zip(chosen.columns) {
            let found = Found { slot: pick.slot, column };
            if pick.entry.is_rest() {
                let mut rest = source.rest(found);
                headers.push(source.header(Some(&rest)));
                expanded.push(Entry::text(pick.entry.column.clone()), rest.remove(0), false);
                expanded.push_all(rest);
            } else {
                headers.push(found.column.name.clone());
                expanded.push(pick.entry.clone(), found, false);
            }
        }
        let text = Picks::new(chosen.picks, Encoding::Text, false);
        if wants_rows {
            let ends_in_rest = entries.iter().position(Entry::is_rest) == Some(entries.len() - 1);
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
        mut bound: Bound,
        chosen: Option<(Picks, Option<usize>)>,
        wants: Wants,
        source: &impl Source,
    ) {
        let (text, entries) =
            chosen.map_or((None, source.is_ragged().then_some(1)), |(text, entries)| (Some(text), entries));
        let form = if source.fits_text() && !wants.text { Form::Text } else { Form::Row };
        let encoding = encoding(form, &bound.columns);
        self.reads_to_end = true;
        (self.schemas[1].form, self.schemas[1].columns) =
            (if wants.text { Form::Both } else { form }, bound.columns);
        self.value = match entries {
            _ if wants.text => {
                Value::Both { row: Picks::new(bound.picks, encoding, false), text, joined: Vec::new() }
            }
            // Text output has no fixed width, so each record may keep its own.
            Some(entries) if !wants.table => {
                bound.picks.truncate(entries);
                Value::Picks(Picks::new(bound.picks, encoding, false).open())
            }
            _ => {
                self.loses_extra_fields = true;
                Value::Picks(Picks::new(bound.picks, encoding, false))
            }
        };
    }

    /// What a mapper with this selection emits.
    pub fn declaration(&self) -> Declaration {
        let [key, value] = self.schemas.clone().map(Some);
        Declaration { key, value, ..Declaration::default() }
    }

    /// Whether the key or the value is written as a row.
    pub fn writes_rows(&self) -> bool {
        self.schemas.iter().any(|schema| schema.form != Form::Text)
    }

    /// Emits a record, or rejects it. `text` is the record as a whole value is to have it.
    #[inline(always)]
    pub fn emit(&mut self, record: &[u8], text: &[u8], row: &mut Row, out: &mut Output) -> Result {
        row.find_nulls(record);
        let key = self.key.of(record, row)?;
        let value = match &mut self.value {
            Value::Record => Datum::new(text),
            Value::Picks(picks) => picks.of(record, row)?,
            Value::Both { row: picks, text: text_picks, joined } => {
                let text = text_picks.as_mut().map_or(Ok(Datum::new(text)), |picks| picks.of(record, row))?;
                joined.clear();
                joined.extend_from_slice(&picks.of(record, row)?);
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
}

fn bind_key(entries: &[Entry], source: &mut impl Source) -> Result<(Vec<Pick>, Schema)> {
    let Bound { picks, mut columns } = Bound::of("key", entries, source)?;
    for (pick, column) in picks.iter().zip(&mut columns) {
        column.by_value = matches!(pick.entry.reading, Reading::Number(_) | Reading::Time(..));
        column.descending = pick.entry.descending;
        if pick.entry.is_rest() {
            let rest = source.rest(Found { slot: pick.slot, column: column.clone() });
            column.name = source.header(Some(&rest));
        }
    }
    // The text form's last column takes all the rest, and so may hold tabs.
    let rest_is_last = !entries.iter().rev().skip(1).any(Entry::is_rest);
    let is_alone = source.is_verbatim() && entries.len() == 1;
    let form = if is_alone || source.fits_text() && rest_is_last { Form::Text } else { Form::Row };
    Ok((picks, Schema { verbatim: source.is_verbatim(), ..Schema::new(form, columns) }))
}
