//! Converts between the safe types and the C structs of the extension `partita.schema/1`.
//!
//! A host needs the same conversions as a plugin, the other way round, so they are public but hidden.

use std::ptr::null;

use partita_abi::Bytes;
use partita_abi::schema::{
    self as abi, column_flag, column_type, declared, file_flag, form, reserved, schema_flag, wants,
};

use super::binding::{Binder, Binding};
use super::task::{self, Sharer};
use super::{datum, items};
use crate::schema::{CsvFile, File, Needed, Surroundings, ValueUse, Wants};
use crate::{Column, Declaration, Form, Schema, Type};

const TYPES: [(Type, u32); 6] = [
    (Type::Text, column_type::TEXT),
    (Type::Number, column_type::NUMBER),
    (Type::Boolean, column_type::BOOLEAN),
    (Type::Date, column_type::DATE),
    (Type::Time, column_type::TIME),
    (Type::Json, column_type::JSON),
];
const FORMS: [(Form, u32); 4] =
    [(Form::Text, form::TEXT), (Form::Row, form::ROW), (Form::Both, form::BOTH), (Form::Field, form::FIELD)];

fn to_number<T: PartialEq>(table: &[(T, u32)], wanted: T) -> u32 {
    table.iter().find(|(known, _)| *known == wanted).map_or(0, |(_, number)| *number)
}

fn from_number<T: Copy + Default>(table: &[(T, u32)], number: u32) -> T {
    table.iter().find(|(_, known)| *known == number).map(|(found, _)| *found).unwrap_or_default()
}

pub(super) fn bits<const N: usize>(flags: [(bool, u32); N]) -> u32 {
    flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, bit)| bit).sum()
}

/// Owns the arrays that the C structs made here point at. Those structs are valid while both this and the
/// safe values that they were made from live unchanged.
#[derive(Default)]
pub struct Loans {
    columns: Vec<Vec<abi::Column>>,
    schemas: Vec<Vec<abi::Schema>>,
    texts: Vec<Vec<Bytes>>,
    files: Vec<Vec<abi::File>>,
}

/// Stores an array in `kept` and returns its address, which stays valid when `kept` grows or moves.
fn keep<T>(kept: &mut Vec<Vec<T>>, array: impl IntoIterator<Item = T>) -> *const T {
    let array: Vec<_> = array.into_iter().collect();
    let first = if array.is_empty() { null() } else { array.as_ptr() };
    kept.push(array);
    first
}

impl Loans {
    /// Converts `given` to the C struct that a component reads during `create`.
    pub fn setup(&mut self, given: &Surroundings) -> abi::SchemaSetup {
        let Wants { text, columns, table, types } = given.wants;
        abi::SchemaSetup {
            key: self.schemas(given.key),
            values: self.schemas(given.values),
            value_count: given.values.len(),
            file: keep(&mut self.files, given.file.map(lend_file)),
            nulls: keep(&mut self.texts, given.nulls.iter().map(|null| Bytes::new(null.as_bytes()))),
            null_count: given.nulls.len(),
            notes: Bytes::optional(given.notes),
            temp: Bytes::optional(given.temp.map(|temp| temp.as_os_str().as_encoded_bytes())),
            wants: bits([
                (text, wants::TEXT),
                (columns, wants::COLUMNS),
                (table, wants::TABLE),
                (types, wants::TYPES),
            ]),
        }
    }

    pub(super) fn declaration(&mut self, declaration: &Declaration) -> abi::Declaration {
        abi::Declaration {
            key: self.schemas(&declaration.key),
            value: self.schemas(&declaration.value),
            names: keep(&mut self.texts, declaration.names.iter().map(|name| Bytes::new(name))),
            name_count: declaration.names.len(),
            notes: Bytes::optional(declaration.notes.as_deref()),
            needed: match declaration.needed {
                Needed::First(count) | Needed::Last(count) => count,
                Needed::All | Needed::Different => 0,
            },
            flags: bits([
                (declaration.needed == Needed::Different, declared::NEEDS_DIFFERENT),
                (matches!(declaration.needed, Needed::First(_)), declared::NEEDS_FIRST),
                (matches!(declaration.needed, Needed::Last(_)), declared::NEEDS_LAST),
                (declaration.value_use == ValueUse::ReadsColumns, declared::READS_COLUMNS),
                (declaration.value_use == ValueUse::Drops, declared::DROPS_VALUES),
                (declaration.inputs_apart, declared::INPUTS_APART),
                (declaration.checks_values, declared::CHECKS_VALUES),
                (declaration.sort_keys, declared::SORT_KEYS),
                (declaration.reads_csv, declared::READS_CSV),
                (declaration.surveys, declared::SURVEYS),
                (declaration.reads_tables, reserved::READS_TABLES),
                (declaration.applies_types, reserved::APPLIES_TYPES),
                (declaration.copies, reserved::COPIES),
                (declaration.reads_named, reserved::READS_NAMED),
            ]),
            delimiter: declaration.delimiter.unwrap_or(0),
        }
    }

    fn schemas<'a>(&mut self, schemas: impl IntoIterator<Item = &'a Schema>) -> *const abi::Schema {
        let lent = schemas.into_iter().map(|schema| abi::Schema {
            columns: keep(&mut self.columns, schema.columns.iter().map(lend_column)),
            column_count: schema.columns.len(),
            text_header: Bytes::optional(schema.text_header.as_deref()),
            form: to_number(&FORMS, schema.form),
            flags: bits([
                (schema.whole_record, schema_flag::WHOLE_RECORD),
                (schema.verbatim, schema_flag::VERBATIM),
                (schema.undeclared, schema_flag::UNDECLARED),
                (schema.provisional, schema_flag::PROVISIONAL),
            ]),
        });
        keep(&mut self.schemas, lent)
    }
}

fn lend_column(column: &Column) -> abi::Column {
    abi::Column {
        name: Bytes::new(&column.name),
        exact: Bytes::optional(column.exact.as_deref().map(str::as_bytes)),
        kind: to_number(&TYPES, column.kind),
        flags: bits([
            (column.by_value, column_flag::BY_VALUE),
            (column.descending, column_flag::DESCENDING),
            (column.in_key, column_flag::IN_KEY),
            (column.no_markers, column_flag::NO_MARKERS),
            (column.null_markers, reserved::NULL_MARKERS),
        ]),
    }
}

/// Converts `file` to its C struct, which is valid as long as what `file` borrows.
pub fn lend_file(file: File) -> abi::File {
    let flags = |csv: CsvFile| {
        bits([
            (csv.assumed_delimiter, file_flag::ASSUMED_DELIMITER),
            (csv.trailing_delimiter, file_flag::TRAILING_DELIMITER),
            (csv.certain_quotes, file_flag::CERTAIN_QUOTES),
        ])
    };
    abi::File {
        name: Bytes::new(file.name.as_bytes()),
        header: Bytes::optional(file.header),
        skipped_lines: file.skipped_lines,
        flags: file.csv.map_or(0, flags),
        delimiter: file.csv.map_or(0, |csv| csv.delimiter),
        quote: file.csv.and_then(|csv| csv.quote).unwrap_or(0),
        escape: file.csv.and_then(|csv| csv.escape).unwrap_or(0),
    }
}

fn unless_zero(byte: u8) -> Option<u8> {
    (byte != 0).then_some(byte)
}

/// # Safety
/// All that `raw` points at lives as long as it does.
pub(super) unsafe fn read_file(raw: &abi::File) -> File<'_> {
    // SAFETY: the caller promises that both texts live as long as `raw`.
    let (name, header) = unsafe { (datum(raw.name), raw.header.get()) };
    let csv = unless_zero(raw.delimiter).map(|delimiter| CsvFile {
        delimiter,
        quote: unless_zero(raw.quote),
        escape: unless_zero(raw.escape),
        assumed_delimiter: raw.flags & file_flag::ASSUMED_DELIMITER != 0,
        trailing_delimiter: raw.flags & file_flag::TRAILING_DELIMITER != 0,
        certain_quotes: raw.flags & file_flag::CERTAIN_QUOTES != 0,
    });
    File { name: name.text().unwrap_or_default(), header, skipped_lines: raw.skipped_lines, csv }
}

pub(super) fn read_wants(raw: u32) -> Wants {
    let [text, columns, table, types] =
        [wants::TEXT, wants::COLUMNS, wants::TABLE, wants::TYPES].map(|bit| raw & bit != 0);
    Wants { text, columns, table, types }
}

/// # Safety
/// All that `raw` points at is valid.
pub(super) unsafe fn read_schema(raw: &abi::Schema) -> Schema {
    let column = |raw: &abi::Column| {
        // SAFETY: the caller promises that each column's texts are valid, and they are copied at once.
        let (name, exact) = unsafe { (datum(raw.name), raw.exact.get()) };
        Column {
            name: name.to_vec(),
            kind: from_number(&TYPES, raw.kind),
            exact: exact.map(|exact| String::from_utf8_lossy(exact).into_owned()),
            by_value: raw.flags & column_flag::BY_VALUE != 0,
            descending: raw.flags & column_flag::DESCENDING != 0,
            in_key: raw.flags & column_flag::IN_KEY != 0,
            no_markers: raw.flags & column_flag::NO_MARKERS != 0,
            null_markers: raw.flags & reserved::NULL_MARKERS != 0,
        }
    };
    // SAFETY: the caller promises that the array and the header are valid, and they are copied at once.
    let (columns, text_header) = unsafe { (items(raw.columns, raw.column_count), raw.text_header.get()) };
    Schema {
        columns: columns.iter().map(column).collect(),
        form: from_number(&FORMS, raw.form),
        text_header: text_header.map(<[u8]>::to_vec),
        whole_record: raw.flags & schema_flag::WHOLE_RECORD != 0,
        verbatim: raw.flags & schema_flag::VERBATIM != 0,
        undeclared: raw.flags & schema_flag::UNDECLARED != 0,
        provisional: raw.flags & schema_flag::PROVISIONAL != 0,
    }
}

/// Has `declare` fill in a zeroed struct, and copies what it wrote. `Err` is its status.
///
/// # Safety
/// When `declare` succeeds, all that the struct points at is valid.
pub unsafe fn read_declaration(
    declare: impl FnOnce(*mut abi::Declaration) -> i32,
) -> Result<Declaration, i32> {
    let (key, value, names, notes) = (null(), null(), null(), Bytes::ABSENT);
    let mut raw =
        abi::Declaration { key, value, names, name_count: 0, notes, needed: 0, flags: 0, delimiter: 0 };
    match declare(&raw mut raw) {
        partita_abi::status::OK => {}
        status => return Err(status),
    }
    let has = |bit| raw.flags & bit != 0;
    // SAFETY: `declare` succeeded, so the caller promises that the pointers are valid. All of it is copied.
    unsafe {
        Ok(Declaration {
            key: raw.key.as_ref().map(|key| read_schema(key)),
            value: raw.value.as_ref().map(|value| read_schema(value)),
            value_use: match (has(declared::READS_COLUMNS), has(declared::DROPS_VALUES)) {
                (true, _) => ValueUse::ReadsColumns,
                (false, true) => ValueUse::Drops,
                (false, false) => ValueUse::PassesOn,
            },
            needed: match [declared::NEEDS_DIFFERENT, declared::NEEDS_FIRST, declared::NEEDS_LAST].map(has) {
                [true, false, false] => Needed::Different,
                [false, true, false] => Needed::First(raw.needed),
                [false, false, true] => Needed::Last(raw.needed),
                _ => Needed::All,
            },
            inputs_apart: has(declared::INPUTS_APART),
            checks_values: has(declared::CHECKS_VALUES),
            sort_keys: has(declared::SORT_KEYS),
            reads_csv: has(declared::READS_CSV),
            delimiter: unless_zero(raw.delimiter),
            names: items(raw.names, raw.name_count).iter().map(|&name| datum(name).to_vec()).collect(),
            surveys: has(declared::SURVEYS),
            reads_tables: has(reserved::READS_TABLES),
            applies_types: has(reserved::APPLIES_TYPES),
            copies: has(reserved::COPIES),
            reads_named: has(reserved::READS_NAMED),
            notes: raw.notes.get().map(<[u8]>::to_vec),
        })
    }
}

/// A host's [`Setup`](partita_abi::Setup) with the extensions' parts behind it, where [`extension`]'s
/// functions find them.
#[repr(C)]
pub struct ExtendedSetup<'a> {
    setup: partita_abi::Setup,
    schemas: abi::SchemaSetup,
    pub(super) batch: Option<Binding<'a>>,
    pub(super) task: partita_abi::task::Task,
    pub(super) splits: partita_abi::split::Splits,
    pub(super) share: Sharer<'a>,
    sort_key: SortKeyMaker<'a>,
    latest_key: std::cell::RefCell<Option<Vec<u8>>>,
    _loans: Loans,
}

/// Gives the sort key of a key that is written as for `partita which`, if it is one.
pub type SortKeyMaker<'a> = &'a dyn Fn(&[u8]) -> Option<Vec<u8>>;

static HOST: abi::SchemaHost = abi::SchemaHost { setup, sort_key };

/// The host's side of the extension with this name, or null. It suits a host that hands out nothing but
/// [`ExtendedSetup`]s.
pub fn extension(name: &[u8]) -> *const std::ffi::c_void {
    match str::from_utf8(name) {
        Ok(abi::NAME) => (&raw const HOST).cast(),
        Ok(partita_abi::batch::NAME) => (&raw const super::binding::HOST).cast(),
        Ok(partita_abi::task::NAME) => (&raw const task::HOST).cast(),
        Ok(partita_abi::split::NAME) => (&raw const task::SPLIT_HOST).cast(),
        _ => null(),
    }
}

impl<'a> ExtendedSetup<'a> {
    /// Adds the schemas in `given` to `setup`. `sort_key` answers a partitioner's requests for sort keys,
    /// and `share` those for shared data.
    pub fn new(
        setup: partita_abi::Setup,
        given: &Surroundings<'a>,
        sort_key: SortKeyMaker<'a>,
        share: Sharer<'a>,
    ) -> Self {
        let mut loans = Loans::default();
        Self {
            setup,
            schemas: loans.setup(given),
            batch: None,
            task: task::lend(given.task),
            splits: given.splits,
            share,
            sort_key,
            latest_key: None.into(),
            _loans: loans,
        }
    }

    /// Has `binder` answer a batch component.
    pub fn binding(self, binder: Option<&'a dyn Binder>) -> Self {
        Self { batch: binder.map(Binding::new), ..self }
    }

    /// The setup as a component that is linked into the host reads it.
    ///
    /// # Safety
    /// All that the ABI's setup points at is valid while `self` is borrowed.
    pub unsafe fn as_setup(&self) -> crate::Setup<'_> {
        // SAFETY: the caller promises what the host does for a `create`.
        unsafe { crate::Setup::new(self.as_raw(), true) }
    }

    /// The pointer to pass to `create`. It is valid while `self` stays where it is.
    pub fn as_raw(&self) -> *const partita_abi::Setup {
        std::ptr::from_ref(self).cast()
    }
}

unsafe extern "C" fn setup(setup: *const partita_abi::Setup) -> *const abi::SchemaSetup {
    // SAFETY: a plugin passes the pointer of its running `create`, which came from `as_raw`.
    unsafe { &raw const (*setup.cast::<ExtendedSetup>()).schemas }
}

unsafe extern "C" fn sort_key(setup: *const partita_abi::Setup, text: Bytes, key: *mut Bytes) -> i32 {
    // SAFETY: `setup` came from `as_raw` for the running `create`, and `text` and `key` live for this call.
    let (setup, text, key) = unsafe { (&*setup.cast::<ExtendedSetup>(), datum(text), &mut *key) };
    let mut latest = setup.latest_key.borrow_mut();
    *latest = (setup.sort_key)(&text);
    *key = Bytes::optional(latest.as_deref());
    if latest.is_some() { partita_abi::status::OK } else { partita_abi::status::FAILED }
}
