//! An `INTERVAL`, which can only be added to a time or taken from one.

use jiff::Span;
use jiff::civil::Date;
use partita_sdk::{Error, Result};
use partita_table::time::{self, DAY};

use crate::Value;
use crate::value::Timestamp;

const SECOND: i64 = 1_000_000_000;
/// Each unit, with its months and its nanoseconds.
const UNITS: [(&str, i64, i64); 10] = [
    ("year", 12, 0),
    ("quarter", 3, 0),
    ("month", 1, 0),
    ("week", 0, 7 * DAY),
    ("day", 0, DAY),
    ("hour", 0, 3600 * SECOND),
    ("minute", 0, 60 * SECOND),
    ("second", 0, SECOND),
    ("millisecond", 0, SECOND / 1000),
    ("microsecond", 0, 1000),
];

/// Some months and some time. A day has 24 hours, since a time with a zone is in UTC.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Interval {
    months: i128,
    nanos: i128,
}

impl Interval {
    /// Reads whole numbers, each with its unit, as in `1 year 2 days`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut sum, mut words) = (None::<Self>, text.split_whitespace());
        let refusal = || {
            let units = UNITS.map(|(unit, ..)| unit).join(", ");
            format!(
                "write an interval as in INTERVAL 3 DAY or INTERVAL '1 year 2 months': the units are {units}"
            )
        };
        while let Some(count) = words.next() {
            let unit = words.next().unwrap_or_default().to_lowercase();
            let unit = UNITS.iter().find(|(name, ..)| *name == unit.strip_suffix('s').unwrap_or(&unit));
            let ((_, months, nanos), count) = unit.zip(count.parse::<i32>().ok()).ok_or_else(refusal)?;
            let sum = sum.get_or_insert_default();
            sum.months += i128::from(*months) * i128::from(count);
            sum.nanos += i128::from(*nanos) * i128::from(count);
        }
        sum.ok_or_else(refusal)
    }

    pub fn negated(self) -> Self {
        Self { months: -self.months, nanos: -self.nanos }
    }

    /// Adds it to a timestamp, as often as the product of the `factors` says. A day that the month lacks becomes its last.
    pub fn add_to<'a>(self, start: Timestamp, factors: &[Value]) -> Result<Value<'a>> {
        let times = factors.iter().map(|factor| factor.whole().map(i128::from)).product::<Result<i128>>()?;
        let shifted = || {
            let mut days = i64::from(start.days);
            if self.months != 0 {
                let months =
                    Span::new().try_months(i64::try_from(self.months.checked_mul(times)?).ok()?).ok()?;
                let (year, month, day) = time::civil(days);
                let date = Date::new(year.try_into().ok()?, month as i8, day as i8).ok()?;
                days += date.checked_add(months).ok()?.duration_since(date).as_hours() / 24;
            }
            let nanos = self.nanos.checked_mul(times)?.checked_add(start.nanos.into())?;
            let days = (i128::from(days) + nanos.div_euclid(DAY.into())).try_into().ok()?;
            Some(Timestamp { days, nanos: nanos.rem_euclid(DAY.into()) as i64, ..start })
        };
        let out_of_range =
            || Error::reject(format_args!("{} is out of range with the interval", Value::Timestamp(start)));
        shifted().map(Value::Timestamp).ok_or_else(out_of_range)
    }
}
