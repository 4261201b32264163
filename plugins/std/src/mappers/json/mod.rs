//! `std.json` maps JSON Lines, where a column is a member, an element or a JSON pointer. A column that a
//! record lacks is null.

mod pointers;
mod survey;

use std::borrow::Cow;
use std::ops::Range;

use partita_sdk::prelude::*;
use partita_sdk::schema::File;
use partita_sdk::{Column, Type};
use partita_table::json::string_text;
use partita_table::{Arena, Field, InferredType};
use serde::de::IgnoredAny;

use self::pointers::{Pointers, Step};
use self::survey::{JsonSurvey, Notes};
use super::is_blank;
use super::table::{Scanned, Scanner};
use crate::columns::{
    BLANK_RECORDS, COLUMNS, ColumnChoice, ColumnRef, ColumnSource, DROP, FoundColumn, KEY, Names, ORDER,
    RENAME, Renames, Row, SELECT, Selection, VALUE, WHERE, numbered_name,
};
use crate::limits::MAX_JSON_DEPTH;

pub struct Json {
    pointers: Pointers,
    /// Where each slot's JSON text is in the record.
    found: Vec<Option<Range<usize>>>,
    /// Whether some chosen column can only be a member of an object.
    expects_objects: bool,
    /// Whether some record has had what is no column of whole records.
    has_other_members: bool,
    /// The scanner's memory.
    marks: Vec<u64>,
    survey: JsonSurvey,
}

/// The steps that lead to a column.
fn path(column: &ColumnRef) -> Vec<Step> {
    // RFC 6901 gives an index no sign and no leading zero.
    let index = |token: &str| token.parse::<usize>().ok().filter(|index| index.to_string() == token);
    let step = |token: &str| (token.replace("~1", "/").replace("~0", "~"), index(token));
    match column {
        ColumnRef::Number(number) => vec![(number.to_string(), column.index())],
        ColumnRef::Name(name) => match name.strip_prefix('/') {
            Some(pointer) => pointer.split('/').map(step).collect(),
            None => vec![(name.clone(), column.index())],
        },
    }
}

/// Gives a slot to each pointer that is followed.
#[derive(Default)]
struct JsonSource {
    pointers: Pointers,
    slots: usize,
    chosen: Vec<(usize, ColumnRef)>,
    notes: Notes,
    keeps_types: bool,
    renames: Renames,
}

impl JsonSource {
    /// The slot of a path. Its first step may have had other names in the records, and all then fill the one slot.
    fn slot(&mut self, path: Vec<Step>) -> usize {
        let (name, renames) = (&path[0].0, &self.renames.0);
        let old = renames.iter().filter(|(_, new)| *new == name).map(|(old, _)| (old.clone(), None));
        // A name that is given up stands for no member, unless another gets it.
        let own = if renames.contains_key(name) { (format!("\0{name}"), None) } else { path[0].clone() };
        let firsts = Vec::from_iter(old.chain([own]));
        let slot = firsts
            .into_iter()
            .fold(self.slots, |slot, first| self.pointers.add([&[first], &path[1..]].concat(), slot));
        self.slots = self.slots.max(slot + 1);
        slot
    }

    fn new_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.renames.0.get(name).map_or(name, |new| new)
    }

    fn column(&self, name: Vec<u8>, kind: Type) -> Column {
        Column { no_markers: true, ..Column::new(name, if self.keeps_types { kind } else { Type::Text }) }
    }
}

impl ColumnSource for JsonSource {
    fn find(&mut self, option: &str, column: &ColumnRef) -> Result<FoundColumn> {
        let path = path(column);
        if path.len() > MAX_JSON_DEPTH {
            return Err(Error::option(option, format_args!("a pointer has at most {MAX_JSON_DEPTH} steps")));
        }
        let name = match column {
            ColumnRef::Number(number) => numbered_name(number - 1),
            ColumnRef::Name(_) => {
                path.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(".").into()
            }
        };
        let slot = self.slot(path);
        self.chosen.push((slot, column.clone()));
        let kind = if option == "key" { self.notes.key_type(slot) } else { Type::Json };
        Ok(FoundColumn { slot, column: self.column(name, kind) })
    }

    fn all(&mut self, read: bool) -> Vec<FoundColumn> {
        if !read {
            return vec![FoundColumn {
                slot: FoundColumn::MISSING,
                column: Column::new("value", Type::Text),
            }];
        }
        let (columns, mut slots) = (self.notes.columns.clone(), std::collections::HashSet::new());
        let found = |(member, index): Step| {
            let name = if index.is_none() { self.new_name(&member) } else { &member }.to_owned();
            let column = self.column(index.map_or_else(|| name.clone().into(), numbered_name), Type::Json);
            // An element gets the path that a job's number gives it, and so the same slot.
            let path =
                index.map_or_else(|| vec![(name.clone(), None)], |index| path(&ColumnRef::Number(index + 1)));
            let slot = self.slot(path);
            if index.is_none() {
                self.pointers.mark_column(&member);
            }
            FoundColumn { slot, column }
        };
        columns.into_iter().map(found).filter(|found| slots.insert(found.slot)).collect()
    }

    fn has(&self, name: &[u8]) -> bool {
        let is_it = |member: &String| self.new_name(member).as_bytes() == name;
        self.notes.columns.iter().any(|(member, _)| is_it(member))
            || self.renames.0.keys().any(|old| is_it(old) && self.notes.inferred.contains_key(old))
    }

    fn sampled(&self) -> Vec<(Vec<u8>, InferredType)> {
        self.notes.inferred.iter().map(|(name, inferred)| (self.new_name(name).into(), *inferred)).collect()
    }

    fn names(&self) -> Names {
        Names::Pointers
    }

    fn header(&self, _columns: Option<&[FoundColumn]>) -> Vec<u8> {
        b"value".to_vec()
    }
}

impl Scanner for Json {
    const ABOUT: &str = "Picks the key, value and order from JSON Lines, by pointers such as /user/id";
    const OPTIONS: &[Opt] = &[KEY, VALUE, ORDER, COLUMNS, WHERE, SELECT, DROP, RENAME];

    fn new(setup: &Setup, choice: &ColumnChoice) -> Result<(Self, Selection)> {
        if setup.is_csv() {
            return Err(Error::usage(r#"JSON has a record on each line: leave out input.format = "csv""#));
        }
        let wants = setup.wants();
        let notes = setup.notes().map(serde_json::from_slice).transpose()?.unwrap_or_default();
        let keeps_types =
            wants.types || choice.for_any_table || choice.names_in_expressions().next().is_some();
        let mut source =
            JsonSource { notes, keeps_types, renames: choice.renames.clone(), ..JsonSource::default() };
        let selection = Selection::new(choice, setup, &mut source)?;
        let mut survey = JsonSurvey::default();
        (survey.unseen, survey.renames) = (source.chosen, source.renames);
        survey.needs_columns = selection.reads_to_end || choice.has_plugin_mapper;
        survey.needs_types = wants.types && choice.plain_key().next().is_some();
        let scanner = Self {
            pointers: source.pointers,
            found: vec![None; source.slots],
            expects_objects: choice.columns().any(|column| path(column)[0].1.is_none()),
            has_other_members: false,
            marks: Vec::new(),
            survey,
        };
        Ok((scanner, selection))
    }

    fn declare(&self, declaration: Declaration) -> Result<Declaration> {
        Ok(Declaration { surveys: true, notes: self.survey.notes()?, ..declaration })
    }

    fn survey(&mut self, _file: &File, records: &mut Values) -> Result<bool> {
        self.survey.visit(records, &self.pointers, self.found.len()).map(|()| self.survey.is_needed())
    }

    fn lacks_columns(&self) -> bool {
        self.survey.needs_columns && self.has_other_members
    }

    fn scan<'a>(&mut self, record: &'a [u8], row: &mut Row<'a>) -> Result<Scanned> {
        if is_blank(record) {
            return Ok(Scanned::PassedOver(BLANK_RECORDS));
        }
        let text = super::as_text(record)?;
        self.found.fill(None);
        let followed =
            self.pointers.follow(text, &mut self.marks, &mut |slot, value| self.found[slot] = value);
        self.has_other_members |= !followed.ok_or_else(|| rejection(text))?;
        if self.expects_objects && text.trim_start().starts_with('[') {
            return Err(Error::reject(format_args!(
                "the record is an array, not an object; {JSON_LINES_HINT}"
            )));
        }
        for found in &self.found {
            row.fields.push(found.clone().map_or(Field::NULL, |value| field(&text[value], row.arena)));
        }
        Ok(Scanned::Row)
    }
}

const JSON_LINES_HINT: &str =
    "JSON Lines has one whole object on each line; std.rows also reads a file that is one array of objects";

/// Says why the scanner has refused a record.
#[cold]
fn rejection(text: &str) -> Error {
    if nests_too_deeply(text.as_bytes()) {
        return Error::reject(format_args!("the JSON is nested more than {MAX_JSON_DEPTH} deep"));
    }
    // The parser sees one record, so its line number would only mislead.
    let cause = serde_json::from_str::<IgnoredAny>(text).map_or_else(
        |error| error.to_string().replace(" at line 1 column ", " at byte "),
        |_| "expected an object or an array".into(),
    );
    Error::reject(format_args!("the record is not JSON ({cause}); {JSON_LINES_HINT}"))
}

/// A string's own text, a null for `null`, and any other value as it is written.
#[inline(always)]
fn field<'a>(json: &'a str, arena: &'a Arena) -> Field<'a> {
    match json.as_bytes() {
        b"null" => Field::NULL,
        string @ [b'"', ..] => match string_text(string).expect("the scanner has checked the string") {
            Cow::Borrowed(text) => Field::string(text),
            Cow::Owned(text) => Field::string(arena.copy(&text)),
        },
        other => Field::text(other),
    }
}

fn nests_too_deeply(record: &[u8]) -> bool {
    let (mut depth, mut in_string, mut bytes) = (0_usize, false, record.iter());
    while let Some(byte) = bytes.next().filter(|_| depth <= MAX_JSON_DEPTH) {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    depth > MAX_JSON_DEPTH
}
