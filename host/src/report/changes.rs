//! How a run has changed an earlier result.

use std::fmt;

use indicatif::HumanCount;
use partita_job::StoredColumn;
use partita_runtime::text;
use serde::{Deserialize, Serialize};

use super::counted;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Changes {
    pub rows_added: u64,
    pub rows_removed: u64,
    /// How many earlier files were written again, or dropped with all their rows.
    pub files_rewritten: u64,
    pub columns_added: Vec<String>,
    /// The columns that have a wider type from now on.
    pub columns_widened: Vec<String>,
    #[serde(flatten)]
    pub in_place: Option<InPlace>,
}

/// What an upsert, a deletion or a compaction has done.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct InPlace {
    pub rows_inserted: u64,
    pub rows_updated: u64,
    pub rows_deleted: u64,
}

impl Changes {
    /// What differs between the `earlier` columns and the `later` ones, which start with those.
    pub fn of_columns(earlier: &[StoredColumn], later: &[StoredColumn]) -> Self {
        let is_widened = |(old, new): &(&StoredColumn, &StoredColumn)| {
            old.data_type != new.data_type && new.data_type.is_some()
        };
        Self {
            columns_added: later
                .iter()
                .skip(earlier.len())
                .filter(|_| !earlier.is_empty())
                .map(|own| own.name.clone())
                .collect(),
            columns_widened: earlier
                .iter()
                .zip(later)
                .filter(is_widened)
                .map(|(_, own)| own.name.clone())
                .collect(),
            ..Self::default()
        }
    }

    /// The summary's lines about them.
    pub(super) fn write_lines(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rewritten = counted(self.files_rewritten, "earlier file");
        if let Some(InPlace { rows_inserted, rows_updated, rows_deleted }) = self.in_place {
            let (inserted, updated, deleted) =
                (counted(rows_inserted, "row"), HumanCount(rows_updated), HumanCount(rows_deleted));
            writeln!(f, "  changed   {inserted} inserted, {updated} updated, {deleted} deleted")?;
            writeln!(f, "  rewrote   {rewritten}")?;
        } else {
            writeln!(
                f,
                "  changed   {} added, {} removed",
                counted(self.rows_added, "row"),
                counted(self.rows_removed, "row")
            )?;
            if self.files_rewritten > 0 {
                writeln!(f, "  rewrote   {rewritten}, for new columns or wider types")?;
            }
        }
        for (label, names) in [("new", &self.columns_added), ("widened", &self.columns_widened)] {
            if !names.is_empty() {
                let noun = if names.len() == 1 { "column" } else { "columns" };
                writeln!(f, "  {label:9} the {noun} `{}`", text::excerpt(names.join("`, `").as_bytes()))?;
            }
        }
        Ok(())
    }
}
