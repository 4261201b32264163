//! A partitioner that reads a column by its name. The row may come from CSV, JSON Lines or Parquet.

use partita_sdk::prelude::*;

pub const ENTRY: Entry = Entry::partitioner::<ByColumn>("by-column");

struct ByColumn {
    column: ColumnReader,
    home: String,
}

impl Component for ByColumn {
    const ABOUT: &str = "Rows that have a given text in a column to partition 0, the rest to 1";
    const OPTIONS: &[Opt] = &[
        Opt::text("column", "the column's name; default `country`"),
        Opt::text("home", "the text to look for; default `NO`"),
    ];
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        let column = setup.value_schema()?.column(&setup.option_or("column", "country".to_owned())?)?;
        Ok(Self { column, home: setup.option_or("home", "NO".to_owned())? })
    }
}

impl Partitioner for ByColumn {
    fn partitions(&self) -> Option<u32> {
        Some(2)
    }

    fn partition(&self, _key: Datum, row: Datum, _reducers: u32) -> Result<i64> {
        // The field is `None` where it is null.
        let is_home = self.column.get(row).as_deref() == Some(self.home.as_bytes());
        Ok(if is_home { 0 } else { 1 })
    }
}

#[cfg(test)]
mod tests {
    use partita_sdk::testing::Harness;

    use super::*;

    #[test]
    fn rows_go_by_their_country() -> Result {
        let job = Harness::new().reducers(2).value_columns(["city", "country"]);
        let mut partitioner = job.partitioner::<ByColumn>()?;
        assert_eq!(partitioner.partition_with(Absent, ("Oslo", "NO"))?, 0);
        assert_eq!(partitioner.partition_with(Absent, ("Lima", "PE"))?, 1);
        Ok(())
    }
}
