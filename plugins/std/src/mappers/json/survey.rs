//! Learns the columns of JSON Lines, which no header lists, before any of it is mapped.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use partita_sdk::{Error, Result, Type, Values};
use partita_table::InferredType;
use partita_table::json::{Name, Scanner};
use serde::{Deserialize, Serialize};

use super::pointers::{self, Pointers, Step};
use crate::columns::{ColumnRef, Renames};
use crate::limits::MAX_JSON_COLUMNS;

/// How many records show the types of a key's columns.
const TYPE_RECORDS: u64 = 20_000;
/// How many records show the types of all members. They are searched this deep for names to suggest in an error.
const NAME_RECORDS: u64 = 1000;
const NAME_DEPTH: usize = 8;

/// What a survey tells every instance of the mapper.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Notes {
    /// Every top-level member or element, in the order in which they first come.
    pub columns: Vec<Step>,
    /// For each slot, which kinds of value the first records have there.
    kinds: Vec<Kinds>,
    /// What the first records have shown of each top-level member.
    pub inferred: BTreeMap<String, InferredType>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Kinds {
    number: bool,
    boolean: bool,
    other: bool,
}

impl Notes {
    /// The type of a key's column, from the first records. A key's field has no string mark to show it,
    /// since `1` and `"1"` are one key.
    pub fn key_type(&self, slot: usize) -> Type {
        match self.kinds.get(slot) {
            Some(Kinds { number: true, boolean: false, other: false }) => Type::Number,
            Some(Kinds { number: false, boolean: true, other: false }) => Type::Boolean,
            _ => Type::Text,
        }
    }
}

/// What a survey needs to learn, and what it has learned so far.
#[derive(Debug, Default)]
pub struct JsonSurvey {
    /// The chosen columns that no record has had yet, with their slots.
    pub unseen: Vec<(usize, ColumnRef)>,
    pub needs_columns: bool,
    pub needs_types: bool,
    pub renames: Renames,
    /// How many records of JSON it has read.
    records: u64,
    notes: Notes,
    /// The names and the indexes among the columns.
    members: HashSet<Vec<u8>>,
    elements: HashSet<usize>,
    /// The pointers that the first records have, of which an error suggests the nearest.
    suggestions: BTreeSet<String>,
}

impl JsonSurvey {
    /// Whether there is more to learn. With no record at all, the input would count as one that has no columns.
    pub fn is_needed(&self) -> bool {
        self.records == 0
            || !self.unseen.is_empty()
            || self.needs_columns
            || self.needs_types && self.records < TYPE_RECORDS
            || !self.renames.0.is_empty() && self.records < NAME_RECORDS
    }

    /// Reads as much of a file as it needs. A record that is not JSON is left for the run to reject.
    pub fn visit(&mut self, records: &mut Values, chosen: &Pointers, slots: usize) -> Result {
        let (mut seen, mut marks) = (vec![false; slots], Vec::new());
        self.notes.kinds.resize(slots, Kinds::default());
        while self.is_needed()
            && let Some(record) = records.next()?
        {
            let needs_no_more = self.unseen.is_empty() && self.records >= TYPE_RECORDS;
            if needs_no_more && self.has_known_members(&record.data, &mut marks) {
                continue;
            }
            let Ok(text) = record.data.text() else { continue };
            let mut note = |slot: usize, value: Option<&str>| {
                seen[slot] |= value.is_some();
                let kinds = &mut self.notes.kinds[slot];
                match value.and_then(|value| value.bytes().next()).filter(|_| self.records < TYPE_RECORDS) {
                    None | Some(b'n') => {}
                    Some(b't' | b'f') => kinds.boolean = true,
                    Some(b'-' | b'0'..=b'9' | b'N' | b'I') => kinds.number = true,
                    Some(_) => kinds.other = true,
                }
            };
            if chosen
                .follow(text, &mut marks, &mut |slot, range| note(slot, range.map(|range| &text[range])))
                .is_none()
            {
                continue;
            }
            self.records += 1;
            self.unseen.retain(|(slot, _)| !seen[*slot]);
            if !self.unseen.is_empty() && self.records <= NAME_RECORDS {
                self.add_suggestions("", text, NAME_DEPTH);
            }
            if self.records <= NAME_RECORDS {
                self.infer_members(text)?;
            }
            if self.needs_columns {
                self.add_columns(text)?;
            }
        }
        Ok(())
    }

    /// Whether a record is an object with no new member. That is so of nearly all, and quicker to see than their names are to copy.
    fn has_known_members(&self, record: &[u8], marks: &mut Vec<u64>) -> bool {
        let (mut scanner, mut expected) = (Scanner::new(record, marks), self.notes.columns.iter());
        let is_object = scanner.peek() == b'{';
        let mut each = |scanner: &mut Scanner, Name { quoted, has_escapes }: Name| {
            let name = &quoted[1..quoted.len() - 1];
            let is_next =
                expected.next().is_some_and(|(next, index)| next.as_bytes() == name && index.is_none());
            (!has_escapes && (is_next || self.members.contains(name))).then(|| scanner.skip_value())?
        };
        is_object && scanner.members(&mut each).is_some()
    }

    fn infer_members(&mut self, text: &str) -> Result {
        let (inferred, arena, mut names) =
            (&mut self.notes.inferred, partita_table::Arena::default(), Vec::new());
        pointers::children(text, |(name, _), value| {
            names.extend((!self.renames.0.is_empty()).then(|| name.clone()));
            if inferred.len() <= MAX_JSON_COLUMNS {
                inferred.entry(name).or_default().add_field(super::field(value, &arena), Type::Json);
            }
        });
        let mut taken = BTreeMap::new();
        for old in &names {
            let new = self.renames.0.get(old).unwrap_or(old);
            if taken.insert(new, old).is_some_and(|other| other != old) {
                return Err(Error::new(format_args!(
                    "`rename` would give two members of a record the name {new:?}"
                )));
            }
        }
        Ok(())
    }

    fn add_columns(&mut self, text: &str) -> Result {
        let mut is_new = |(name, index): &Step| match index {
            Some(index) => self.elements.insert(*index),
            None => !self.members.contains(name.as_bytes()) && self.members.insert(name.clone().into()),
        };
        pointers::children(text, |step, _| {
            if self.notes.columns.len() <= MAX_JSON_COLUMNS && is_new(&step) {
                self.notes.columns.push(step);
            }
        });
        if self.notes.columns.len() > MAX_JSON_COLUMNS {
            return Err(Error::new(format_args!(
                "the records have more than {MAX_JSON_COLUMNS} different members: list the columns to keep in `value`, or pass --select"
            )));
        }
        Ok(())
    }

    fn add_suggestions(&mut self, parent: &str, text: &str, depth: usize) {
        pointers::children(text, |(name, index), value| {
            if index.unwrap_or(0) < 2 && self.suggestions.len() < MAX_JSON_COLUMNS {
                let pointer = format!("{parent}/{}", name.replace('~', "~0").replace('/', "~1"));
                if depth > 1 {
                    self.add_suggestions(&pointer, value, depth - 1);
                }
                self.suggestions.insert(pointer);
            }
        });
    }

    /// The notes for the mapper's instances. It fails if records were read, and none had a chosen column.
    pub fn notes(&self) -> Result<Option<Vec<u8>>> {
        match self.unseen.first() {
            _ if self.records == 0 => Ok(None),
            Some((_, column)) => {
                Err(Error::new(format_args!("no record has the field {column}{}", self.hint(column))))
            }
            None => Ok(Some(serde_json::to_vec(&self.notes)?)),
        }
    }

    fn hint(&self, column: &ColumnRef) -> String {
        const SEPARATORS: [char; 4] = ['.', '[', ']', '/'];
        let name = column.name().unwrap_or_default();
        let steps = name.trim_start_matches('$').split(SEPARATORS).filter(|step| !step.is_empty());
        let pointer: String = steps.flat_map(|step| ["/", step]).collect();
        if !name.starts_with('/') && name.contains(SEPARATORS) {
            return format!(": write a nested one as {pointer:?}");
        } else if self.suggestions.contains(&format!("/0{pointer}")) {
            return format!(": the record is an array of objects; {}", super::JSON_LINES_HINT);
        }
        let similarity = |known: &str| {
            let [known, wanted] = [known, &pointer].map(|text| text[1.min(text.len())..].to_lowercase());
            if known.ends_with(&format!("/{wanted}")) { 1.0 } else { strsim::jaro_winkler(&known, &wanted) }
        };
        let nearest = self
            .suggestions
            .iter()
            .map(|known| (similarity(known), known))
            .max_by(|a, b| a.0.total_cmp(&b.0));
        nearest.map_or_else(String::new, |(_, known)| format!(": the nearest is {known:?}"))
    }
}
