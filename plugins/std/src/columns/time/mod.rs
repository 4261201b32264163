//! Reads times and days by a strftime format, and writes them as ISO 8601. No result depends on the
//! machine's time zone.

mod fixed;

use std::error::Error;
use std::ops::Range;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::{Pieces, TimeZoneAnnotationKind};
use jiff::tz::Offset;
use partita_sdk::{Datum, Pack, scan};
use partita_table::time;

use self::fixed::FixedLayout;

/// The format name for text that is ISO 8601 already, in any of its forms.
const ISO: &str = "iso";
/// The format name for milliseconds since 1970, which strftime has no code for.
const MILLIS: &str = "millis";

const FORMATS: &str = "write iso, millis, or strftime codes as in %d/%m/%Y %H:%M:%S";

/// The only zones whose offset is known without a database, which would differ from machine to machine.
const UTC_NAMES: [&str; 5] = ["UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z"];

/// Times are counted as civil ones, since jiff's timestamps end a day before the year 9999 does.
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

type Parsed<T> = Result<T, Box<dyn Error>>;

/// The `FORMAT` of `:time(FORMAT)` or `:day(FORMAT)`.
#[derive(Debug, Clone)]
pub struct TimeFormat {
    format: String,
    /// The format as jiff gets it, which reads a zone's name by `%Q` but not by `%Z`.
    codes: String,
    day_only: bool,
    has_fractions: bool,
    reads_iso_days: bool,
    /// Layouts to try before jiff is asked.
    layouts: Vec<FixedLayout>,
}

/// A time that was read. One with an offset is kept in UTC, so that all of them compare.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    date: Option<Date>,
    time: Option<Time>,
    utc: bool,
}

impl TimeFormat {
    /// Checks that `format` can read what it writes, and gives a whole time or day.
    pub fn new(format: &str, day_only: bool) -> Result<Self, String> {
        // Jiff drops the century when `%y` follows it, and would take 1950 for 2050.
        if directives(format).any(|(_, letter)| letter == 'C') {
            return Err(format!("the format {format:?} has %C: write the whole year as %Y"));
        }
        let mut codes = format.to_owned();
        for (span, _) in directives(format).filter(|(_, letter)| *letter == 'Z') {
            codes.replace_range(span.end - 1..span.end, "Q");
        }
        let has_fractions = [ISO, MILLIS].contains(&format)
            || directives(format).any(|(_, letter)| matches!(letter, 'f' | 'N'));
        let reads_iso_days = day_only && [ISO, "%F", "%Y-%m-%d"].contains(&format);
        let usual = if format == ISO { &["%F", "%FT%T", "%F %T"][..] } else { &[format] };
        let layouts = usual.iter().filter_map(|format| FixedLayout::of(format)).collect();
        let this =
            Self { format: format.to_owned(), codes, day_only, has_fractions, reads_iso_days, layouts };
        if ![ISO, MILLIS].contains(&format) {
            let mut example = BrokenDownTime::from(DateTime::constant(2024, 11, 23, 13, 45, 56, 0));
            example.set_offset(Some(Offset::UTC));
            let text = example.to_string(&this.codes).map_err(Box::from);
            text.and_then(|text| this.parse(text.as_bytes())).map_err(|error| {
                let cause = if format.contains('%') { format!(" ({error})") } else { String::new() };
                format!("the format {format:?} cannot give a time{cause}: {FORMATS}")
            })?;
        }
        Ok(this)
    }

    /// The format of `:time(iso)`.
    pub fn iso() -> Self {
        Self::new(ISO, false).expect("only strftime codes can be wrong")
    }

    /// Whether `text` is surely a day in ISO 8601 that [`read`](Self::read) and [`Moment::write`] would give back.
    #[inline(always)]
    pub fn is_written_as_read(&self, text: &[u8]) -> bool {
        self.reads_iso_days && time::is_modern_date(text)
    }

    #[inline(always)]
    pub fn read(&self, text: &[u8]) -> Result<Moment, String> {
        for layout in &self.layouts {
            let Some(civil) = layout.read(text) else { continue };
            return Ok(Moment {
                date: Some(civil.date()),
                time: (!self.day_only).then(|| civil.time()),
                utc: false,
            });
        }
        self.read_any(text)
    }

    fn read_any(&self, text: &[u8]) -> Result<Moment, String> {
        self.parse(text.trim_ascii()).map_err(|error| {
            let hint = match &*self.format {
                ISO if Pieces::parse(text.trim_ascii()).is_err() => {
                    ": for another style, write its strftime codes, as in %d/%m/%Y"
                }
                "%s" if scan::parse_i64(text).is_some() => ": for milliseconds, write millis",
                _ => "",
            };
            format!("{} is not a time in the format {:?} ({error}){hint}", Datum::new(text), self.format)
        })
    }

    fn parse(&self, text: &[u8]) -> Parsed<Moment> {
        let (civil, offset) = if self.format == ISO {
            parse_iso(text)?
        } else if self.format == MILLIS {
            let millis = scan::parse_i64(text).ok_or("it is no whole number")?;
            (add(EPOCH, SignedDuration::from_millis(millis))?, Some(Offset::UTC))
        } else {
            let (parts, seconds) = self.parse_codes(text)?;
            self.check_years(&parts, text)?;
            let dateless = parts.year().is_none() && parts.month().is_none() && parts.day().is_none();
            match seconds {
                Some(seconds) => {
                    let fraction = SignedDuration::from_nanos(parts.subsec_nanosecond().unwrap_or(0).into());
                    let fraction = if seconds < 0 || text.starts_with(b"-") { -fraction } else { fraction };
                    (add(EPOCH, SignedDuration::from_secs(seconds) + fraction)?, Some(Offset::UTC))
                }
                None if dateless && !self.day_only && parts.hour().is_some() && parts.offset().is_none() => {
                    return Ok(Moment { date: None, time: Some(parts.to_time()?), utc: false });
                }
                None => (parts.to_datetime()?, resolve_offset(parts.offset(), parts.iana_time_zone())?),
            }
        };
        let civil = match offset {
            Some(offset) if offset != Offset::UTC => {
                add(civil, -SignedDuration::from_secs(offset.seconds().into()))?
            }
            _ => civil,
        };
        let time = (!self.day_only).then(|| civil.time());
        Ok(Moment { date: Some(civil.date()), time, utc: offset.is_some() })
    }

    /// The parts of `text`, and the number that `%s` stands for.
    fn parse_codes(&self, text: &[u8]) -> Parsed<(BrokenDownTime, Option<i64>)> {
        let error = match BrokenDownTime::parse(&self.codes, text) {
            Ok(parts) => {
                let seconds = parts.timestamp().map(|instant| instant.as_second());
                return Ok((parts, seconds));
            }
            Err(error) => error,
        };
        // The number may be too large for jiff, which then reads the rest with a zero in its place.
        let large = self.digits_of("s", text).next().and_then(|digits| {
            let zeroed = [&text[..digits.start], b"0", &text[digits.end..]].concat();
            Some((BrokenDownTime::parse(&self.codes, zeroed).ok()?, Some(scan::parse_i64(&text[digits])?)))
        });
        large.ok_or_else(|| error.into())
    }

    /// Jiff would take 01/02/24 for a day in the year 24, which is fine only if it is written 0024.
    fn check_years(&self, parts: &BrokenDownTime, text: &[u8]) -> Parsed<()> {
        let is_early = [parts.year(), parts.iso_week_year()].into_iter().flatten().any(|year| year < 1000);
        if is_early && self.digits_of("YFG", text).any(|digits| digits.len() < 4) {
            return Err("%Y, %F and %G take a year of four digits, and %y one of two".into());
        }
        Ok(())
    }

    /// The range of digits in `text` at each directive that has one of these `letters`.
    fn digits_of(&self, letters: &str, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        directives(&self.codes).filter(|(_, letter)| letters.contains(*letter)).filter_map(
            move |(span, _)| {
                let (_, read) = BrokenDownTime::parse_prefix(&self.codes[..span.start], text).ok()?;
                let start = text.len() - text[read..].trim_ascii_start().len();
                Some(start..start + text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count())
            },
        )
    }

    /// Whether the text that it reads may have fractions of a second.
    pub fn has_fractions(&self) -> bool {
        self.has_fractions
    }
}

/// The range and the letter of each directive in a format, whatever flags it has.
fn directives(format: &str) -> impl Iterator<Item = (Range<usize>, char)> {
    let mut characters = format.char_indices();
    std::iter::from_fn(move || {
        let (start, _) = characters.find(|(_, c)| *c == '%')?;
        let (last, letter) = characters.find(|(_, c)| *c == '%' || c.is_ascii_alphabetic())?;
        Some((start..last + 1, letter))
    })
}

fn parse_iso(text: &[u8]) -> Parsed<(DateTime, Option<Offset>)> {
    let pieces = Pieces::parse(text)?;
    let offset = pieces.to_numeric_offset();
    let offset = match pieces.time_zone_annotation().map(|zone| zone.kind()) {
        None => offset,
        Some(TimeZoneAnnotationKind::Named(name)) => resolve_offset(offset, Some(name.as_str()))?,
        Some(TimeZoneAnnotationKind::Offset(bracketed)) => offset.or(Some(*bracketed)),
        Some(_) => return Err("its zone is of an unknown kind".into()),
    };
    Ok((pieces.date().to_datetime(pieces.time().unwrap_or_default()), offset))
}

/// The offset of a time that may name its zone.
fn resolve_offset(offset: Option<Offset>, zone: Option<&str>) -> Parsed<Option<Offset>> {
    match (offset, zone) {
        (None, Some(zone)) if UTC_NAMES.iter().any(|name| name.eq_ignore_ascii_case(zone)) => {
            Ok(Some(Offset::UTC))
        }
        (None, Some(zone)) => {
            Err(format!("the zone {zone} needs an offset such as +09:00 beside it: no zone is looked up")
                .into())
        }
        _ => Ok(offset),
    }
}

fn add(civil: DateTime, duration: SignedDuration) -> Parsed<DateTime> {
    civil.checked_add(duration).map_err(|_| "in UTC it is beyond the years -9999 to 9999".into())
}

impl Moment {
    /// Appends it as ISO 8601. With `all_places`, the text of fractions sorts as they do.
    #[inline(always)]
    pub fn write(self, all_places: bool, text: &mut Vec<u8>) {
        if let Some(date) = self.date {
            time::write_date(date.duration_since(EPOCH.date()).as_hours() / 24, text);
            text.extend(self.time.map(|_| b'T'));
        }
        let Some(clock) = self.time else { return };
        let write = if all_places { time::write_sortable_time } else { time::write_time };
        write(clock.duration_since(EPOCH.time()).as_nanos() as i64, self.utc, text);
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
        TimeFormat::new(format, day_only)?.read(text.as_bytes())?.write(false, &mut written);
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
    fn a_year_of_four_digits_has_four_digits() {
        for (format, short, whole) in [
            ("%F", "24-03-01", "0024-03-01"),
            ("%d/%m/%-Y", "01/03/24", "01/03/0024"),
            ("%d %b %_Y", "1 Mar 024", "1 Mar 0024"),
            ("%G-W%V-%u", "24-W09-5", "0024-W09-5"),
            ("%H%M %F", "0900 24-03-01", "0900 0024-03-01"),
        ] {
            assert!(iso(format, true, short).unwrap_err().contains("four digits"), "{format}");
            assert_eq!(iso(format, true, whole).unwrap(), "0024-03-01", "{format}");
        }
    }

    #[test]
    fn a_zone_is_read_only_if_it_is_utc_or_has_its_offset() {
        for (format, text) in [
            ("iso", "2024-03-01T09:00:00+09:00[Asia/Tokyo]"),
            ("iso", "2024-03-01T00:00:00Z[Asia/Tokyo]"),
            ("iso", "2024-03-01T09:00:00[+09:00]"),
            ("iso", "2024-03-01T00:00:00[UTC]"),
            ("%F %R %Q", "2024-03-01 00:00 Etc/UTC"),
            ("%F %R %:Q", "2024-03-01 09:00 +09:00"),
            ("%F %R %z %Q", "2024-03-01 09:00 +0900 Asia/Tokyo"),
            ("%F %R %z %Z", "2024-03-01 09:00 +0900 JST"),
            ("%a, %d %b %Y %T %Z", "Fri, 01 Mar 2024 00:00:00 GMT"),
        ] {
            assert_eq!(iso(format, false, text).unwrap(), "2024-03-01T00:00:00Z", "{text}");
        }
        for (format, text) in [
            ("iso", "2024-03-01T09:00:00[Asia/Tokyo]"),
            ("%F %R %Q", "2024-03-01 09:00 Asia/Tokyo"),
            ("%F %R %:Q", "2024-03-01 09:00 Etc/GMT+9"),
            ("%F %R %Z", "2024-03-01 09:00 JST"),
        ] {
            assert!(iso(format, false, text).unwrap_err().contains("needs an offset"), "{text}");
        }
        assert!(TimeFormat::new("%R %Z", false).is_err());
    }

    #[test]
    fn the_first_and_the_last_moment_of_a_database_are_read() {
        let (first, last, later) =
            ("0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "9999-12-31T23:59:59.999Z");
        for (format, text, expected) in [
            ("iso", last, last),
            ("iso", later, later),
            ("%F %T %z", "9999-12-31 22:59:59 -0100", last),
            ("%s", "253402300799", last),
            ("@%s%.f", "@253402300799.999", later),
            ("millis", "253402300799999", later),
            ("iso", first, first),
            ("%F %T %z", "0001-01-01 00:00:00 +0000", first),
            ("%s", "-62135596800", first),
            ("millis", "-62135596800000", first),
        ] {
            assert_eq!(iso(format, false, text).unwrap(), expected, "{text}");
        }
        for (format, text) in [
            ("iso", "9999-12-31T23:59:59-01:00"),
            ("%s", "253402300800"),
            ("%s%.f", "9223372036854775807.9"),
            ("millis", "-9223372036854775807"),
        ] {
            assert!(iso(format, false, text).unwrap_err().contains("beyond the years"), "{text}");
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
        for format in ["%b %d", "%H:%M", "%J", "%C%y-%m-%d", "yyyy-MM-dd", ""] {
            assert!(TimeFormat::new(format, true).is_err(), "{format}");
        }
    }
}
