//! The components that come with Partita: the plugin `std`.
//!
//! It is linked into the host and exports no symbol, but it is written on the same safe SDK as any other plugin. The host
//! lists, checks and calls its components through the same ABI, apart from the two loops that take many rows at once: a
//! [`TableMapper`] and an [`Aggregator`]. `docs/components.md` is its manual.

#![forbid(unsafe_code)]

mod columns;
mod exec;
mod expressions;
mod key_fields;
pub mod limits;
mod linked;
mod mappers;
mod partitioners;
mod reducers;
mod skipping;

pub use columns::{
    Aggregator, FILTERED_ROWS, Findings, KnownTable, Renames, RowSink, Stopped, Stray, TableFormat, Uses,
    Warning,
};
pub use exec::{Guard, LineEnds};
pub use key_fields::KeyFields;
pub use linked::Linked;
use mappers::Table;
pub use mappers::{Input, TableMapper};
use partita_sdk::schema::Wants;
use partita_sdk::{Component, Entry, Result, Setup, linked};
pub use partita_sql::Usage;
pub use reducers::unmatched_counter;
pub use skipping::{Condition, Parts};

/// The plugin's entry function.
pub const ENTRY: partita_sdk::abi::Entry = linked!(
    Entry::mapper::<Table<mappers::Rows>>("rows"),
    Entry::mapper::<Table<mappers::Fields>>("fields"),
    Entry::mapper::<Table<mappers::Csv>>("csv"),
    Entry::mapper::<Table<mappers::Json>>("json"),
    Entry::mapper::<Table<mappers::Pattern>>("regex"),
    Entry::mapper::<mappers::Words>("words"),
    Entry::mapper::<exec::MapScript>("exec"),
    Entry::partitioner::<partitioners::Hash>("hash"),
    Entry::partitioner::<partitioners::ByKeyFields>("key-fields"),
    Entry::partitioner::<partitioners::Prefix>("prefix"),
    Entry::partitioner::<partitioners::Lookup>("lookup"),
    Entry::partitioner::<partitioners::Range>("range"),
    Entry::partitioner::<partitioners::Balanced>("balanced"),
    Entry::partitioner::<partitioners::Kafka>("kafka"),
    Entry::batch::<partitioners::Spark>("spark"),
    Entry::batch::<partitioners::Iceberg>("iceberg"),
    Entry::partitioner::<partitioners::Redis>("redis"),
    Entry::partitioner::<partitioners::Expr>("expr"),
    Entry::reducer::<reducers::Identity>("identity"),
    Entry::fold::<reducers::Count>("count"),
    Entry::reducer::<reducers::Distinct>("distinct"),
    Entry::sometimes_fold::<reducers::First>("first"),
    Entry::reducer::<reducers::Last>("last"),
    Entry::fold::<reducers::Sum>("sum"),
    Entry::fold::<reducers::Stats>("stats"),
    Entry::reducer::<reducers::Join>("join"),
    Entry::sometimes_fold::<reducers::Aggregate>("aggregate"),
    Entry::reducer::<reducers::Window>("window"),
    Entry::reducer::<reducers::ValueAggregator>("value-aggregator"),
    Entry::reducer::<exec::ReduceScript>("exec"),
);

/// Makes a mapper of tables, whose values are packed rows if the flag is set.
pub type MakeTableMapper = fn(&Setup, bool) -> Result<Box<dyn TableMapper>>;

/// How to make the mapper with this name, if it is one of tables.
pub fn table_mapper(name: &str) -> Option<MakeTableMapper> {
    Some(match name {
        "rows" => Table::<mappers::Rows>::create,
        "fields" => Table::<mappers::Fields>::create,
        "csv" => Table::<mappers::Csv>::create,
        "json" => Table::<mappers::Json>::create,
        "regex" => Table::<mappers::Pattern>::create,
        _ => return None,
    })
}

/// The aggregator of the reducer with this name and setup, if it can have one.
pub fn aggregator(name: &str, setup: &Setup) -> Result<Option<Aggregator>> {
    Ok(match name {
        "count" => Some(reducers::Count.into_aggregator()),
        "sum" => Some(reducers::Sum::new(setup)?.into_aggregator()),
        "stats" => Some(reducers::Stats::new(setup)?.into_aggregator()),
        "aggregate" => reducers::Aggregate::new(setup)?.into_aggregator(),
        _ => None,
    })
}

/// Whether a reducer takes and emits its values as [packed](partita_table::packed) rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    /// They are text, in the form that their schema gives.
    Never,
    /// They are packed.
    Always,
    /// It does not look at them, so they may be either.
    Either,
}

/// How the reducer with this name takes values, in a job that `wants` this of them.
pub fn packing(name: &str, wants: Wants) -> Packing {
    match name {
        "aggregate" | "window" => Packing::Always,
        "join" if wants.table => Packing::Always,
        "identity" | "first" | "last" => Packing::Either,
        _ => Packing::Never,
    }
}
