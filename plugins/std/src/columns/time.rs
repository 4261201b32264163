//! Times and days: read by a strftime format, written as ISO 8601.

use std::error::Error;
use std::io::Write;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use partita_sdk::{Datum, Pack, scan};

/// Stands for a format where the text is ISO 8601 already, in any of its forms.
const ISO: &str = "iso";
/// Stands for milliseconds since 1970, which strftime cannot say.
const MILLIS: &str = "millis";

const FORMATS: &str = "write iso, millis, or strftime codes as in %d/%m/%Y %H:%M:%S";

/// The `FORMAT` of `:time(FORMAT)` or `:day(FORMAT)`.
#[derive(Debug, Clone)]
pub struct TimeFormat {
    format: String,
    day_only: bool,
}

/// A time that was read. One with an offset is kept in UTC, so that all of them compare.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    date: Option<Date>,
    time: Option<Time>,
    utc: bool,
}

impl TimeFormat {
    /// Checks that `format` reads back what it writes, and yields enough.
    pub fn new(format: &str, day_only: bool) -> Result<Self, String> {
        let this = Self { format: format.to_owned(), day_only };
        if ![ISO, MILLIS].contains(&format) {
            let mut example = BrokenDownTime::from(DateTime::constant(2024, 11, 23, 13, 45, 56, 0));
            example.set_offset(Some(Offset::UTC));
            let text = example.to_string(format).map_err(Box::from);
            text.and_then(|text| this.parse(text.as_bytes())).map_err(|error| {
                let cause = if format.contains('%') { format!(" ({error})") } else { String::new() };
                format!("the format {format:?} cannot give a time{cause}: {FORMATS}")
            })?;
        }
        Ok(this)
    }

    pub fn read(&self, text: &[u8]) -> Result<Moment, String> {
        self.parse(text.trim_ascii()).map_err(|error| {
            let cure = match &*self.format {
                ISO => ": for another style, write its strftime codes, as in %d/%m/%Y",
                "%s" if scan::parse_i64(text).is_some() => ": for milliseconds, write millis",
                _ => "",
            };
            format!("{} is not a time in the format {:?} ({error}){cure}", Datum::new(text), self.format)
        })
    }

    fn parse(&self, text: &[u8]) -> Result<Moment, Box<dyn Error>> {
        let (civil, offset) = if self.format == ISO {
            let pieces = Pieces::parse(text)?;
            (pieces.date().to_datetime(pieces.time().unwrap_or_default()), pieces.to_numeric_offset())
        } else if self.format == MILLIS {
            let instant = Timestamp::from_millisecond(scan::parse_i64(text).ok_or("it is no whole number")?)?;
            (Offset::UTC.to_datetime(instant), Some(Offset::UTC))
        } else {
            let parts = BrokenDownTime::parse(&self.format, text)?;
            let dateless = parts.year().is_none() && parts.month().is_none() && parts.day().is_none();
            match parts.timestamp() {
                Some(instant) => {
                    let fraction = SignedDuration::from_nanos(parts.subsec_nanosecond().unwrap_or(0).into());
                    let fraction = if text.starts_with(b"-") { -fraction } else { fraction };
                    (Offset::UTC.to_datetime(instant.checked_add(fraction)?), Some(Offset::UTC))
                }
                None if dateless && !self.day_only && parts.hour().is_some() && parts.offset().is_none() => {
                    return Ok(Moment { date: None, time: Some(parts.to_time()?), utc: false });
                }
                None => (parts.to_datetime()?, parts.offset()),
            }
        };
        // `%Y` would take 01/02/24 for a day in the year 24.
        if civil.year() < 1000 && self.format.contains("%Y") {
            return Err("%Y is a year of four digits, and %y one of two".into());
        }
        let civil = match offset {
            Some(offset) => Offset::UTC.to_datetime(offset.to_timestamp(civil)?),
            None => civil,
        };
        let time = (!self.day_only).then(|| civil.time());
        Ok(Moment { date: Some(civil.date()), time, utc: offset.is_some() })
    }

    /// Whether the text that it reads may have fractions of a second.
    pub fn has_fractions(&self) -> bool {
        let letter = |directive: &str| directive.chars().find(char::is_ascii_alphabetic);
        [ISO, MILLIS].contains(&&*self.format)
            || self.format.split('%').skip(1).any(|part| matches!(letter(part), Some('f' | 'N')))
    }
}

impl Moment {
    /// Appends it as ISO 8601. With `all_places`, the text of fractions sorts as they do.
    pub fn write(self, all_places: bool, text: &mut Vec<u8>) -> std::io::Result<()> {
        if let Some(date) = self.date {
            write!(text, "{date}")?;
        }
        let Some(time) = self.time else { return Ok(()) };
        text.extend(self.date.map(|_| b'T'));
        if all_places { write!(text, "{time:.9}") } else { write!(text, "{time}") }?;
        text.extend(self.utc.then_some(b'Z'));
        Ok(())
    }

    /// Appends bytes that compare as the moments do.
    pub fn write_order(self, order: &mut Vec<u8>) {
        let (date, time) = (self.date.unwrap_or_default(), self.time.unwrap_or_default());
        let day = (date.year(), date.month(), date.day());
        (day, time.hour(), time.minute(), time.second(), time.subsec_nanosecond()).write_order(order);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn iso(format: &str, day_only: bool, text: &str) -> Result<String, String> {
        let mut written = Vec::new();
        TimeFormat::new(format, day_only)?.read(text.as_bytes())?.write(false, &mut written).unwrap();
        Ok(String::from_utf8(written).unwrap())
    }

    #[test]
    fn times_become_iso_8601() {
        for (format, text, expected) in [
            ("%d/%b/%Y:%T %z", "31/Dec/2023:23:30:00 -0100", "2024-01-01T00:30:00Z"),
            ("%m/%d/%Y %I:%M %p", "1/2/2024 12:05 AM", "2024-01-02T00:05:00"),
            ("%d.%m.%y", " 31.01.24 ", "2024-01-31T00:00:00"),
            ("%s%.f", "86400.25", "1970-01-02T00:00:00.25Z"),
            ("%s%.f", "-0.25", "1969-12-31T23:59:59.75Z"),
            ("millis", "86400250", "1970-01-02T00:00:00.25Z"),
            ("%H:%M", "9:05", "09:05:00"),
            ("iso", "2024-01-31 08:00:00.5+08:00", "2024-01-31T00:00:00.5Z"),
            ("iso", "2024-01-31T08:00Z", "2024-01-31T08:00:00Z"),
        ] {
            assert_eq!(iso(format, false, text).unwrap(), expected);
        }
    }

    #[test]
    fn a_day_is_the_day_of_its_time() {
        assert_eq!(iso("%F %T %z", true, "2023-12-31 23:30:00 -0100").unwrap(), "2024-01-01");
    }

    #[test]
    fn what_is_not_a_whole_true_date_is_refused() {
        assert!(iso("%F", true, "2023-02-29").unwrap_err().contains("\"2023-02-29\""));
        assert!(iso("%d/%m/%Y", true, "01/02/24").unwrap_err().contains("%y"));
        for format in ["%b %d", "%H:%M", "%J", "yyyy-MM-dd", ""] {
            assert!(TimeFormat::new(format, true).is_err(), "{format}");
        }
    }
}
