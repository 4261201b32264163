//! Exact decimal numbers: as [`Written`], as a [`Small`] one in a word, and as any [`Decimal`].

mod decimal;
mod marks;
mod small;
mod written;

pub use decimal::Decimal;
pub use marks::Marks;
pub use small::Small;
pub use written::Written;
