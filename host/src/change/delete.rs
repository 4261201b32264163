//! Removes the rows of a table for which a condition is true.

use partita_runtime::error::Result;

use super::{StoredTable, count};
use crate::report::{Changes, InPlace};
use crate::run::Runner;

/// Removes those that the `where` of the table's job keeps.
pub fn delete(table: &mut StoredTable, runner: &mut Runner) -> Result<Changes> {
    let found = table.find(&runner.settings)?;
    let (rows_deleted, files_rewritten) = (count(&found), table.remove_rows(&found, runner)?);
    let in_place = Some(InPlace { rows_deleted, ..InPlace::default() });
    Ok(Changes { rows_removed: rows_deleted, files_rewritten, in_place, ..Changes::default() })
}
