//! Reads a value's columns as exact numbers, for `std.sum` and `std.stats`.

use partita_sdk::prelude::*;
use partita_sdk::row;

use super::cells::Number;
use crate::number::{Decimal, Small, Written};

const CHOOSE_HINT: &str = "choose the columns of numbers with the mapper's `value`";

/// Reads the numbers of a job's values.
pub struct Numbers {
    pub schema: Schema,
    /// Whether the output has a fixed number of columns.
    is_table: bool,
}

impl Numbers {
    pub fn new(setup: &Setup) -> Result<Self> {
        Ok(Self { schema: setup.value_schema()?, is_table: setup.wants().table })
    }

    /// Shows `each` the number in each column, or `None` for a null. Every tab ends a column, so that a
    /// mapper that declares nothing can emit several numbers too.
    #[inline(always)]
    pub fn each(&self, value: Datum, mut each: impl FnMut(Option<Number>) -> Result) -> Result {
        if value.is_absent() {
            return Err(Error::reject(format_args!("the record has no value: {CHOOSE_HINT}")));
        }
        for (index, field) in scan::delimited(&value, row::TAB).enumerate() {
            each(match Small::parse(field) {
                Some(small) => Some(Number::Small(small)),
                None => self.parse_slow(index, field)?,
            })?;
        }
        Ok(())
    }

    /// Reads a field that the fast path refused: a null, or a marked, long or unusually written number.
    #[inline(never)]
    fn parse_slow(&self, index: usize, written: &[u8]) -> Result<Option<Number>> {
        let Some(field) = self.schema.value(written) else { return Ok(None) };
        let column = self.schema.columns.get(index).filter(|_| !self.schema.undeclared);
        if let Some(small) = Small::parse(&field) {
            Ok(Some(Number::Small(small)))
        } else if let Some(number) = Written::parse(&field) {
            Ok(Some(Number::Wide(Decimal::new(number, &field)?)))
        } else if row::is_null_marker(&field) && !column.is_some_and(|column| column.no_markers) {
            Ok(None)
        } else {
            let location = column.map(|column| format!("in the column {}, ", Datum::new(&column.name)));
            let hint = if self.schema.whole_record {
                CHOOSE_HINT
            } else {
                "if it stands for no number, list it in input.null"
            };
            Err(Error::reject(format_args!(
                "{}{}; {hint}",
                location.unwrap_or_default(),
                Written::complaint(&field)
            )))
        }
    }

    /// Rejects a value that is not all numbers and nulls, and counts the nulls.
    #[inline(always)]
    pub fn accept(&self, value: Datum) -> Result<u64> {
        let (mut fields, mut nulls) = (0, 0);
        self.each(value, |number| {
            (fields, nulls) = (fields + 1, nulls + u64::from(number.is_none()));
            Ok(())
        })?;
        if self.is_table && fields > self.schema.columns.len() {
            let columns = self.schema.columns.len();
            return Err(Error::reject(format_args!(
                r#"the value has {fields} numbers, and its mapper declares {columns}: only output.format = "text" takes the rest"#
            )));
        }
        Ok(nulls)
    }
}
