//! Changes the rows of a table in place: upserts, deletions and compactions.
//!
//! Each works on the run's own folder, once that has a link or a placeholder for every file of the table. It finds rows with a
//! [scan](crate::engine::Scan), and has a job write their files again without them. The committer then makes the table what the
//! folder is, so nothing here knows of buckets or of Delta's log.
//!
//! 1. An upsert first appends its rows, as any job does.
//! 2. A scan finds the positions of the rows that must go. A deletion's has the condition. An upsert's reads the key columns, within the
//!    bounds of the new keys, and compares hashes of 128 bits. Where those outgrow the budget, both sides are spilled in parts.
//! 3. A job copies each affected file without those positions, so order and partition need no shuffle. Delta's deletion vectors are read
//!    the same way. A compaction is that job with several files for each result, and the table's order.

mod compact;
mod delete;
mod key_parts;
mod keys;
mod table;
mod upsert;

pub use compact::compact;
pub use delete::delete;
pub use table::StoredTable;
pub use upsert::{find_repeats_in_input, find_superseded, remove_superseded};

use roaring::RoaringTreemap;

/// The positions of some records, for each file of a list in turn.
pub type Positions = Vec<RoaringTreemap>;

/// Adds a position in the file with this index.
fn mark(positions: &mut Positions, (file, position): crate::engine::Position) {
    if positions.len() <= file {
        positions.resize(file + 1, RoaringTreemap::new());
    }
    positions[file].insert(position);
}

/// The positions that any of these have.
fn united(all: impl IntoIterator<Item = Positions>) -> Positions {
    let mut united = Positions::new();
    for positions in all {
        united.resize(united.len().max(positions.len()), RoaringTreemap::new());
        united.iter_mut().zip(positions).for_each(|(ours, theirs)| *ours |= theirs);
    }
    united
}

fn count(positions: &Positions) -> u64 {
    positions.iter().map(RoaringTreemap::len).sum()
}
