//! Adds up the counters that plugins keep, within the limits on their names and their number.

use foldhash::HashMap;
use partita_loader::Component;
use partita_runtime::error::{Error, Result};
use partita_runtime::limits::{MAX_COUNTERS, MAX_NAME_LEN};
use partita_runtime::text;

use crate::report::Totals;

/// What one instance has counted.
#[derive(Default)]
pub struct Counters(HashMap<Box<[u8]>, i64>);

impl Counters {
    pub fn add(&mut self, name: &[u8], amount: i64) -> Result<()> {
        if let Some(counter) = self.0.get_mut(name) {
            *counter = counter.wrapping_add(amount);
            return Ok(());
        }
        if name.is_empty() || name.len() > MAX_NAME_LEN {
            let name = text::excerpt(name);
            return Err(Error::failed(format!(
                "the counter name `{name}` must have 1 to {MAX_NAME_LEN} bytes"
            )));
        }
        self.0.insert(name.into(), amount);
        check_count(self.0.len())
    }

    /// Moves the counters into `totals`, with the plugin's name before each counter's.
    pub fn move_into(&mut self, component: &Component, totals: &mut Totals) -> Result<()> {
        for (name, amount) in self.0.drain() {
            let name = format!("{}.{}", component.plugin(), text::printable(name));
            let counter = totals.counters.entry(name).or_default();
            *counter = counter.wrapping_add(amount);
        }
        check_count(totals.counters.len())
    }
}

/// Checks the counters of a whole run.
pub fn check(totals: &Totals) -> Result<()> {
    check_count(totals.counters.len())
}

fn check_count(counters: usize) -> Result<()> {
    if counters <= MAX_COUNTERS {
        return Ok(());
    }
    Err(Error::failed(format!("the job's plugins use more than {MAX_COUNTERS} counters"))
        .help("to count by a key that comes from the data, emit that key and use the reducer std.count"))
}
