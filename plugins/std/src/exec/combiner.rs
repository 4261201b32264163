//! Runs Hadoop's kind of combiner: a script that gets some of a mapper's output, sorted, and whose lines replace it.
//!
//! Where one lot of that output ends depends on the output alone, so a job gives the same bytes on every run.

use std::ops::Range;

use partita_sdk::prelude::*;
use serde::Deserialize;

use super::launch::{self, Launcher};
use super::lines::Splitter;
use super::tab;
use crate::KeyFields;

/// The memory of one lot. The result of a combiner that is not exact depends on it, so it may never change.
const LOT_BYTES: usize = 16 << 20;
const ENTRY_BYTES: usize = 24;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    command: Vec<String>,
    #[serde(default = "tab")]
    input_separator: String,
    #[serde(default = "tab")]
    separator: String,
    key_fields: Option<u32>,
    comparator: Option<Comparator>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Comparator {
    keys: String,
    #[serde(default = "tab")]
    separator: String,
}

/// Where a record is in its lot: the comparator's bytes, the key, the separator and the value follow one another.
struct RecordSpan {
    /// The first eight bytes that it sorts by, which settle most comparisons.
    prefix: u64,
    sorted: Range<u32>,
    line: Range<u32>,
}

pub struct Combiner {
    command: Vec<String>,
    input_separator: String,
    splitter: Splitter,
    comparator: Option<KeyFields>,
    bytes: Vec<u8>,
    entries: Vec<RecordSpan>,
}

impl Combiner {
    pub fn new(setup: &Setup) -> Result<Option<Self>> {
        let Some(options) = setup.option::<Option<Options>>("combiner")? else { return Ok(None) };
        launch::check_command(&options.command).map_err(|why| Error::option("combiner", why))?;
        let comparator = options.comparator.map(|given| KeyFields::parse(&given.keys, &given.separator));
        Ok(Some(Self {
            command: options.command,
            input_separator: options.input_separator,
            splitter: Splitter::new(options.separator, options.key_fields.unwrap_or(1)),
            comparator: comparator.transpose().map_err(|why| Error::option("combiner", why))?,
            bytes: Vec::new(),
            entries: Vec::new(),
        }))
    }

    pub fn add(&mut self, key: &[u8], value: &[u8], launcher: &Launcher, out: &mut Output) -> Result {
        let start = self.bytes.len();
        self.comparator.iter().for_each(|comparator| comparator.write_order(key, &mut self.bytes));
        let line_start = u32::try_from(self.bytes.len())?;
        self.bytes.extend_from_slice(key);
        let (mut prefix, sorted) = ([0; 8], &self.bytes[start..]);
        prefix.iter_mut().zip(sorted).for_each(|(slot, byte)| *slot = *byte);
        let sorted = start as u32..u32::try_from(self.bytes.len())?;
        self.bytes.extend_from_slice(self.input_separator.as_bytes());
        self.bytes.extend_from_slice(value);
        let line = line_start..u32::try_from(self.bytes.len())?;
        self.entries.push(RecordSpan { prefix: u64::from_be_bytes(prefix), sorted, line });
        if self.bytes.len() + self.entries.len() * ENTRY_BYTES < LOT_BYTES {
            Ok(())
        } else {
            self.flush(launcher, out)
        }
    }

    /// Runs the script over the records that have been added.
    pub fn flush(&mut self, launcher: &Launcher, out: &mut Output) -> Result {
        if self.entries.is_empty() {
            return Ok(());
        }
        let mut script = launcher.start(&self.command)?;
        let at = |range: &Range<u32>| &self.bytes[range.start as usize..range.end as usize];
        self.entries.sort_by(|one, other| {
            one.prefix.cmp(&other.prefix).then_with(|| at(&one.sorted).cmp(at(&other.sorted)))
        });
        for entry in self.entries.drain(..) {
            script.send(&[at(&entry.line)], out, |line, out| self.splitter.emit(line, out))?;
        }
        self.bytes.clear();
        script.finish(out, |line, out| self.splitter.emit(line, out))
    }
}
