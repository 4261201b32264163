//! `std.regex`.

use std::cell::RefCell;
use std::rc::Rc;

use partita_sdk::prelude::*;
use regex::{CaptureLocations, Regex};

use super::is_blank;
use crate::columns::{BLANK_RECORDS, Choice, Column, KEY, ORDER, Row, Selection, VALUE};

pub struct Pattern {
    regex: Rc<Regex>,
    groups: CaptureLocations,
    skip_unmatched: bool,
    selection: Selection,
    row: Row,
}

/// Each split has its own instance, and compiling takes longer than mapping a small file.
fn compiled(pattern: &str) -> Result<Rc<Regex>> {
    thread_local! {
        static KNOWN: RefCell<Vec<Rc<Regex>>> = const { RefCell::new(Vec::new()) };
    }
    KNOWN.with_borrow_mut(|known| {
        if let Some(regex) = known.iter().find(|regex| regex.as_str() == pattern) {
            return Ok(Rc::clone(regex));
        }
        let regex = Rc::new(Regex::new(pattern).map_err(|error| {
            // The lines before the last draw the pattern, which the job's error shows anyway.
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::option("pattern", format_args!("this is not a regular expression: {cause}"))
        })?);
        known.push(Rc::clone(&regex));
        Ok(regex)
    })
}

/// The index of a group among those that the pattern has, the whole match aside.
fn find_group(regex: &Regex, column: &Column) -> Result<usize, String> {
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

impl Component for Pattern {
    const ABOUT: &str = "Picks the key, value and order from the groups of a regular expression";
    const OPTIONS: &[Opt] = &[
        Opt::text("pattern", "a regular expression, whose groups are the columns").required(),
        KEY,
        VALUE,
        ORDER,
        Opt::boolean("skip_unmatched", "pass over a record with no match (default: reject it)"),
    ];

    fn new(setup: &Setup) -> Result<Self> {
        let regex = compiled(&setup.option::<String>("pattern")?)?;
        let selection = Selection::new(Choice::read(setup)?, |option, column| {
            find_group(&regex, column).map_err(|message| Error::option(option, message))
        })?;
        let skip_unmatched = setup.option_or("skip_unmatched", false)?;
        Ok(Self { groups: regex.capture_locations(), regex, skip_unmatched, selection, row: Row::default() })
    }
}

impl Mapper for Pattern {
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        if is_blank(&record) {
            return out.count(BLANK_RECORDS, 1);
        }
        match self.regex.captures_read(&mut self.groups, record.text()?) {
            Some(_) => {}
            None if self.skip_unmatched => return out.count("unmatched_records", 1),
            None => {
                return Err(Error::reject(
                    "the record does not match the pattern: `skip_unmatched = true` passes over such records",
                ));
            }
        }
        self.row.clear();
        for group in 1..=self.selection.width() {
            match self.groups.get(group) {
                Some((start, end)) => self.row.push_escaped(&record, &record[start..end]),
                None => self.row.push_missing(),
            }
        }
        self.selection.emit(&record, &self.row, out)
    }
}
