//! `std.json`.

mod pointers;

use std::ops::Range;

use partita_sdk::prelude::*;

use self::pointers::Pointers;
use super::is_blank;
use crate::columns::{BLANK_RECORDS, Choice, Column, KEY, ORDER, Row, Selection, VALUE};
use crate::limits::MAX_JSON_DEPTH;

pub struct Json {
    pointers: Pointers,
    selection: Selection,
    /// Where each slot's JSON text is in the record.
    found: Vec<Option<Range<usize>>>,
    /// The slots of columns written like `user.id`, each with what to say if a record lacks it.
    dotted: Vec<(usize, String)>,
    row: Row,
}

/// The names, and the array indexes, that lead to a column.
fn path(column: &Column) -> Vec<(String, Option<usize>)> {
    let step = |token: &str| (token.replace("~1", "/").replace("~0", "~"), token.parse().ok());
    match column {
        Column::Number(number) => vec![(number.to_string(), column.index())],
        Column::Name(name) => match name.strip_prefix('/') {
            Some(pointer) => pointer.split('/').map(step).collect(),
            None => vec![(name.clone(), column.index())],
        },
    }
}

/// The pointer that a name such as `user.id` or `$.tags[0]` would be, if it was meant as a path.
fn as_pointer(column: &Column) -> Option<String> {
    const MARKS: [char; 4] = ['.', '[', ']', '/'];
    let name = column.name().filter(|name| !name.starts_with('/') && name.contains(MARKS))?;
    let steps = name.trim_start_matches('$').split(MARKS).filter(|step| !step.is_empty());
    Some(steps.flat_map(|step| ["/", step]).collect())
}

impl Component for Json {
    const ABOUT: &str = "Picks the key, value and order from JSON Lines, by pointers such as /user/id";
    const OPTIONS: &[Opt] = &[KEY, VALUE, ORDER];

    fn new(setup: &Setup) -> Result<Self> {
        if setup.is_csv() {
            return Err(Error::usage(r#"JSON has a record on each line: leave out input.format = "csv""#));
        }
        let (mut pointers, mut slots, mut dotted) = (Pointers::default(), 0, Vec::new());
        let selection = Selection::new(Choice::read(setup)?, |option, column| {
            let path = path(column);
            if path.len() > MAX_JSON_DEPTH {
                return Err(Error::option(
                    option,
                    format_args!("a pointer has at most {MAX_JSON_DEPTH} steps"),
                ));
            }
            let slot = pointers.add(path.into_iter(), slots);
            slots = slots.max(slot + 1);
            dotted.extend(as_pointer(column).map(|pointer| {
                (slot, format!("the record has no field {column}: write a nested one as {pointer:?}"))
            }));
            Ok(slot)
        })?;
        Ok(Self { pointers, selection, found: vec![None; slots], dotted, row: Row::default() })
    }
}

impl Mapper for Json {
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        if is_blank(&record) {
            return out.count(BLANK_RECORDS, 1);
        }
        let text = record.text()?;
        if nests_too_deeply(&record) {
            return Err(Error::reject(format_args!("the JSON is nested more than {MAX_JSON_DEPTH} deep")));
        }
        self.found.fill(None);
        let mut note = |slot: usize, value: &str| {
            let start = value.as_ptr().addr() - text.as_ptr().addr();
            self.found[slot] = Some(start..start + value.len());
        };
        self.pointers.follow(text, &mut note).map_err(not_json)?;
        self.row.clear();
        for (slot, found) in self.found.iter().enumerate() {
            match found.clone().map(|range| &text[range]) {
                Some(value) => push(&record, value, &mut self.row)?,
                None if text.trim_start().starts_with("[{") => {
                    return Err(Error::reject(format_args!(
                        "the record is an array of objects; {ONE_A_LINE}"
                    )));
                }
                None => match self.dotted.iter().find(|(dotted, _)| *dotted == slot) {
                    Some((_, complaint)) => return Err(Error::reject(complaint)),
                    None => self.row.push_missing(),
                },
            }
        }
        self.selection.emit(&record, &self.row, out)
    }
}

const ONE_A_LINE: &str = "JSON Lines has one whole object on each line, as `jq -c '.[]'` makes of an array";

#[cold]
fn not_json(error: serde_json::Error) -> Error {
    // The parser sees one record, so its line number would only mislead.
    let cause = error.to_string().replace(" at line 1 column ", " at byte ");
    Error::reject(format_args!("the record is not JSON ({cause}); {ONE_A_LINE}"))
}

/// Adds a string's own text, nothing for `null`, and any other value as it is written.
fn push(record: &[u8], value: &str, row: &mut Row) -> Result {
    match value.as_bytes() {
        b"null" => row.push(0..0),
        [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => row.push_slice(record, inner),
        [b'"', ..] => row.push_rewritten(serde_json::from_str::<String>(value).map_err(not_json)?.bytes()),
        other => row.push_escaped(record, other),
    }
    Ok(())
}

fn nests_too_deeply(record: &[u8]) -> bool {
    if record.len() <= MAX_JSON_DEPTH
        || memchr::memchr2_iter(b'[', b'{', record).nth(MAX_JSON_DEPTH).is_none()
    {
        return false;
    }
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
