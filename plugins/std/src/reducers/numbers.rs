//! Reads a value's columns as exact numbers, for `std.sum` and `std.stats`.

use partita_sdk::prelude::*;
use partita_sdk::row;

use super::cells::Number;
use crate::number::{Decimal, Small, Written};

const CHOOSE_HINT: &str = "choose the columns of numbers with the mapper's `value`";
/// Ends a packed value, which has a [`Small`] for each column. No text that is accepted ends so.
const PACKED: u8 = 0xff;

/// The numbers of a value that is packed.
#[inline(always)]
pub fn packed_words(value: &[u8]) -> Option<&[[u8; 8]]> {
    let (words, rest) = value.as_chunks();
    (*rest == [PACKED]).then_some(words)
}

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
        if let Some(words) = packed_words(&value) {
            for word in words {
                each(
                    Some(Small::from_bytes(*word)).filter(|small| *small != Small::NULL).map(Number::Small),
                )?;
            }
            return Ok(());
        }
        self.each_in_text(value, each)
    }

    #[inline(always)]
    fn each_in_text(&self, value: Datum, mut each: impl FnMut(Option<Number>) -> Result) -> Result {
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

    /// Rejects a value that is not all numbers and nulls, and counts the nulls. It packs a value whose numbers
    /// are all small.
    #[inline(always)]
    pub fn accept(&self, value: Datum, packed: &mut Vec<u8>) -> Result<u64> {
        let mut start = 0;
        while let Some((number, len)) = Small::parse_short_field(&value, start) {
            packed.extend_from_slice(&number.to_bytes());
            start += len + 1;
            if start > value.len() {
                if self.is_table && packed.len() > 8 * self.schema.columns.len() {
                    break;
                }
                packed.push(PACKED);
                return Ok(0);
            }
        }
        packed.clear();
        self.accept_any(value, packed)
    }

    #[inline(never)]
    fn accept_any(&self, value: Datum, packed: &mut Vec<u8>) -> Result<u64> {
        let (mut fields, mut nulls) = (0, 0);
        self.each_in_text(
            value,
            #[inline(always)]
            |number| {
                if let Number::Small(small) = number.unwrap_or(Number::Small(Small::NULL)) {
                    packed.extend_from_slice(&small.to_bytes());
                }
                (fields, nulls) = (fields + 1, nulls + u64::from(number.is_none()));
                Ok(())
            },
        )?;
        if packed.len() == 8 * fields {
            packed.push(PACKED);
        } else {
            packed.clear();
        }
        if self.is_table && fields > self.schema.columns.len() {
            let columns = self.schema.columns.len();
            return Err(Error::reject(format_args!(
                r#"the value has {fields} numbers, and its mapper declares {columns}: only output.format = "text" takes the rest"#
            )));
        }
        Ok(nulls)
    }
}
