//! The reducers. None of them carries anything from key to key, or holds all of a large key.

mod aggregate;
mod distinct;
mod first_last;
mod join;
mod numbers;
mod pairs;
mod simple;
mod sorter;
mod spool;
mod states;
mod totals;
mod value_aggregator;
mod value_buffer;
mod window;

pub use aggregate::Aggregate;
pub use distinct::Distinct;
pub use first_last::{First, Last};
pub use join::{Join, unmatched_counter};
pub use simple::{Count, Identity};
pub use value_aggregator::ValueAggregator;
pub use window::Window;

use partita_sdk::schema::ValueUse;
use partita_sdk::{Declaration, Result, Setup};

pub type Sum = totals::Totals<false>;
pub type Stats = totals::Totals<true>;

/// The declaration of a reducer that writes some of its values as they are.
///
/// Only a trial is asked for it, so the many other instances are spared the copy.
fn declare_unchanged_values(setup: &Setup) -> Result<Declaration> {
    let value = setup.is_trial().then(|| setup.value_schema()).transpose()?;
    Ok(Declaration { value, value_use: ValueUse::PassesOn, ..Declaration::default() })
}
