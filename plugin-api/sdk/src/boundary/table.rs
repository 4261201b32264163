//! Converts between the safe [`Table`] and the C struct of the extension `partita.table/1`.

use partita_abi::Bytes;
use partita_abi::table::{self as abi, MACHINE_WRITTEN, NEEDS_NO_OTHERS, table_format};

use super::datum;
use super::schema::{ExtendedSetup, Loans, bits, from_number, read_schema, to_number};
use crate::schema::{Table, TableFormat};

const FORMATS: [(TableFormat, u32); 5] = [
    (TableFormat::Lines, table_format::LINES),
    (TableFormat::Csv, table_format::CSV),
    (TableFormat::JsonLines, table_format::JSON_LINES),
    (TableFormat::Rows, table_format::ROWS),
    (TableFormat::ChosenRows, table_format::CHOSEN_ROWS),
];

/// The host's side of the extension, for a host that hands out nothing but [`ExtendedSetup`]s.
pub static HOST: abi::TableHost = abi::TableHost { table };

unsafe extern "C" fn table(setup: *const partita_abi::Setup) -> *const abi::Table {
    // SAFETY: a plugin passes the pointer of its running `create`, which came from `ExtendedSetup::as_raw`.
    unsafe { &*setup.cast::<ExtendedSetup>() }.table.as_ref().map_or(std::ptr::null(), std::ptr::from_ref)
}

pub(super) fn lend(table: &Table, loans: &mut Loans) -> abi::Table {
    abi::Table {
        columns: loans.schemas([&table.columns]),
        folders: loans.schemas([&table.folders]),
        types: loans.schemas([&table.types]),
        needed: loans.schemas([&table.needed]),
        folder_row: Bytes::new(&table.folder_row),
        format: to_number(&FORMATS, table.format),
        flags: bits([(table.machine_written, MACHINE_WRITTEN), (table.needs_no_others, NEEDS_NO_OTHERS)]),
    }
}

/// # Safety
/// All that `raw` points at is valid.
pub(super) unsafe fn read(raw: &abi::Table) -> Table {
    // SAFETY: the caller promises that the pointers are valid, and all of it is copied.
    unsafe {
        Table {
            format: from_number(&FORMATS, raw.format),
            columns: read_schema(&*raw.columns),
            folders: read_schema(&*raw.folders),
            types: read_schema(&*raw.types),
            needed: read_schema(&*raw.needed),
            needs_no_others: raw.flags & NEEDS_NO_OTHERS != 0,
            folder_row: datum(raw.folder_row).to_vec(),
            machine_written: raw.flags & MACHINE_WRITTEN != 0,
        }
    }
}
