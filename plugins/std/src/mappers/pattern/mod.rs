//! `std.regex` maps the groups of a regular expression as columns.

mod first_path;

use std::cell::RefCell;
use std::rc::Rc;

use partita_sdk::prelude::*;
use partita_sdk::schema::File;
use partita_sdk::{Column, Type};
use partita_table::Field;
use regex::{CaptureLocations, Regex};

use self::first_path::{FirstPath, UNSET};
use super::is_blank;
use super::table::{Scanned, Scanner};
use crate::columns::{
    BLANK_RECORDS, COLUMNS, ColumnChoice, ColumnRef, ColumnSource, DROP, FoundColumn, KEY, Names, ORDER, Row,
    SELECT, Selection, VALUE, WHERE, numbered_name,
};
use crate::limits::MAX_REGEX_GROUPS;

pub struct Pattern {
    compiled: Rc<Compiled>,
    groups: CaptureLocations,
    /// The start and the end of each group in the latest record.
    positions: Vec<usize>,
    skip_unmatched: bool,
    /// How many groups are read.
    width: usize,
    has_header: bool,
    /// In a survey, the header of the input's first file.
    header: Option<Vec<u8>>,
}

struct Compiled {
    regex: Regex,
    first_path: Option<FirstPath>,
}

/// Compiles `pattern` once for each thread. Each split has its own instance, and compiling takes longer
/// than mapping a small file.
fn compiled(pattern: &str) -> Result<Rc<Compiled>> {
    thread_local! {
        static CACHE: RefCell<Vec<Rc<Compiled>>> = const { RefCell::new(Vec::new()) };
    }
    CACHE.with_borrow_mut(|cache| {
        if let Some(compiled) = cache.iter().find(|compiled| compiled.regex.as_str() == pattern) {
            return Ok(Rc::clone(compiled));
        }
        let regex = Regex::new(pattern).map_err(|error| {
            // The lines before the last draw the pattern, which the job's error shows anyway.
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::option("pattern", format_args!("this is not a regular expression: {cause}"))
        })?;
        let groups = regex.captures_len() - 1;
        if groups > MAX_REGEX_GROUPS {
            let message = format!("it has {groups} groups, and the limit is {MAX_REGEX_GROUPS}: write (?:...) for those that are no columns");
            return Err(Error::option("pattern", message));
        }
        Ok(Rc::clone(cache.push_mut(Rc::new(Compiled { regex, first_path: FirstPath::new(pattern) }))))
    })
}

/// The index of a group among those that the pattern has, the whole match aside.
fn find_group(regex: &Regex, column: &ColumnRef) -> Result<usize, String> {
    let names = || regex.capture_names().skip(1);
    let wanted = column.name().map(|name| name.trim().to_lowercase());
    let by_name = names()
        .position(|name| name.is_some() && name == column.name())
        .or_else(|| names().position(|name| name.is_some() && name.map(str::to_lowercase) == wanted));
    by_name.or(column.index().filter(|&index| index < names().count())).ok_or_else(|| {
        let listed = names().zip(1..).map(|(name, number)| name.map_or(number.to_string(), String::from));
        format!("the pattern has no group {column}, only [{}]", listed.collect::<Vec<_>>().join(", "))
    })
}

/// A column source whose slots are the pattern's groups in order.
struct GroupSource<'a> {
    regex: &'a Regex,
    header: Option<&'a [u8]>,
    width: usize,
}

fn group(slot: usize, name: Option<&str>) -> FoundColumn {
    FoundColumn { slot, column: Column::new(name.map_or_else(|| numbered_name(slot), Vec::from), Type::Text) }
}

impl ColumnSource for GroupSource<'_> {
    fn find(&mut self, option: &str, column: &ColumnRef) -> Result<FoundColumn> {
        let slot = find_group(self.regex, column).map_err(|message| Error::option(option, message))?;
        self.width = self.width.max(slot + 1);
        Ok(group(slot, self.regex.capture_names().nth(slot + 1).flatten()))
    }

    fn all(&mut self, read: bool) -> Vec<FoundColumn> {
        let all: Vec<_> =
            self.regex.capture_names().skip(1).enumerate().map(|(slot, name)| group(slot, name)).collect();
        self.width = self.width.max(if read { all.len() } else { 0 });
        all
    }

    fn names(&self) -> Names {
        Names::Listed(self.regex.capture_names().flatten().map(Vec::from).collect())
    }

    fn header(&self, _columns: Option<&[FoundColumn]>) -> Vec<u8> {
        self.header.unwrap_or(b"value").to_vec()
    }
}

impl Scanner for Pattern {
    const ABOUT: &str = "Picks the key, value and order from the groups of a regular expression";
    const OPTIONS: &[Opt] = &[
        Opt::text("pattern", "a regular expression, whose groups are the columns").required(),
        KEY,
        VALUE,
        ORDER,
        COLUMNS,
        WHERE,
        SELECT,
        DROP,
        Opt::boolean("skip_unmatched", "pass over a record with no match (default: reject it)"),
    ];

    fn new(setup: &Setup, choice: &ColumnChoice) -> Result<(Self, Selection)> {
        let compiled = compiled(&setup.option::<String>("pattern")?)?;
        let regex = &compiled.regex;
        let mut source = GroupSource { regex, header: setup.notes(), width: 0 };
        if choice.is_whole() && setup.wants().table && regex.captures_len() == 1 {
            return Err(Error::option("pattern", "its groups are the columns to write, and it has none"));
        }
        let selection = Selection::new(choice, setup, &mut source)?;
        let scanner = Self {
            width: source.width,
            groups: regex.capture_locations(),
            positions: vec![UNSET; 2 * regex.captures_len()],
            compiled,
            skip_unmatched: setup.option_or("skip_unmatched", false)?,
            has_header: setup.has_header(),
            header: None,
        };
        Ok((scanner, selection))
    }

    fn declare(&self, declaration: Declaration) -> Result<Declaration> {
        Ok(Declaration { surveys: self.has_header, notes: self.header.clone(), ..declaration })
    }

    fn survey(&mut self, file: &File, _records: &mut Values) -> Result<bool> {
        self.header = file.header.map(Vec::from);
        Ok(self.header.is_none())
    }

    fn scan<'a>(&mut self, record: &'a [u8], row: &mut Row<'a>) -> Result<Scanned> {
        if is_blank(record) {
            return Ok(Scanned::PassedOver(BLANK_RECORDS));
        }
        match self.find(super::as_text(record)?) {
            Some(()) => {}
            None if self.skip_unmatched => return Ok(Scanned::PassedOver("unmatched_records")),
            None => {
                return Err(Error::reject(
                    "the record does not match the pattern: `skip_unmatched = true` passes over such records",
                ));
            }
        }
        row.fields.extend(self.positions.as_chunks().0[1..=self.width].iter().map(
            |&[start, end]| match start {
                UNSET => Field::NULL,
                _ => Field::string(&record[start..end]).unmarked(),
            },
        ));
        Ok(Scanned::Row)
    }
}

impl Pattern {
    /// Fills in `positions`, if the pattern matches.
    fn find(&mut self, text: &str) -> Option<()> {
        let Compiled { regex, first_path } = &*self.compiled;
        if !first_path.as_ref().is_some_and(|path| path.find(text.as_bytes(), &mut self.positions)) {
            regex.captures_read(&mut self.groups, text)?;
            for (group, span) in self.positions.as_chunks_mut().0.iter_mut().enumerate() {
                *span = self.groups.get(group).map_or([UNSET; 2], Into::into);
            }
        }
        Some(())
    }
}
