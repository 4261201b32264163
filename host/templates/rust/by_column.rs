//! A partitioner and a function on typed columns. The rows may come from CSV, JSON Lines or Parquet.

use partita_sdk::prelude::*;

pub const PARTITIONER: Entry = Entry::row_partitioner::<ByColumn>("by-column");
pub const FUNCTION: Entry =
    function!(band, "The lowest number of the band of this width that a number is in");

struct ByColumn {
    column: Reader<str>,
    home: String,
}

impl Component for ByColumn {
    const ABOUT: &str = "Rows that have a given text in a column to partition 0, the rest to 1";
    const OPTIONS: &[Opt] = &[
        Opt::text("column", "the column's name; default `country`"),
        Opt::text("home", "the text to look for; default `NO`"),
    ];

    fn new(setup: &Setup) -> Result<Self> {
        let column = setup.column(&setup.option_or("column", "country".to_owned())?)?;
        Ok(Self { column, home: setup.option_or("home", "NO".to_owned())? })
    }
}

impl RowPartitioner for ByColumn {
    fn partitions(&self) -> Option<u32> {
        Some(2)
    }

    fn partition(&self, row: Row, _reducers: u32) -> Result<i64> {
        // The value is `None` where it is null.
        Ok(if row.get(&self.column) == Some(&self.home) { 0 } else { 1 })
    }
}

/// A null argument gives a null, and so does a width of 0.
fn band(number: i64, width: i64) -> Option<i64> {
    number.checked_sub(number.checked_rem_euclid(width)?)
}

#[cfg(test)]
mod tests {
    use partita_sdk::testing::Harness;

    use super::*;

    #[test]
    fn rows_go_by_their_country() -> Result {
        let job = Harness::new().reducers(2).column("country", [Some("NO"), Some("PE"), None]);
        assert_eq!(job.process(PARTITIONER)?.lines(), ["0", "1", "1"]);
        Ok(())
    }

    #[test]
    fn numbers_fall_into_bands() -> Result {
        let arguments = Harness::new().column("number", [17_i64, -3, 5]).column("width", [10_i64, 10, 0]);
        assert_eq!(arguments.process(FUNCTION)?.lines(), ["10", "-10", "NULL"]);
        Ok(())
    }
}
