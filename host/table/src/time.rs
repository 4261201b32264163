//! Reads and spells dates and times in ISO 8601, over the whole range that Parquet can store. A year
//! outside 0 to 9999 has a sign and at least six digits.

use std::io::Write;

use partita_sdk::scan;

use crate::number::eight_digits;

const SECOND: i64 = 1_000_000_000;
/// The nanoseconds of a day.
pub const DAY: i64 = 86_400 * SECOND;
/// The days from the first of March of the year 0, with which a cycle of 400 years starts, to 1970.
const DAYS_BEFORE_1970: i64 = 719_468;
const DAYS_IN_400_YEARS: i64 = 146_097;

/// What a time counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    /// Milliseconds.
    Millis,
    /// Microseconds.
    Micros,
    /// Nanoseconds.
    Nanos,
}

impl Unit {
    /// The nanoseconds of one unit.
    pub fn nanos(self) -> i64 {
        [1_000_000, 1_000, 1][self as usize]
    }

    /// These nanoseconds in this unit, if nothing is lost.
    pub fn count(self, nanos: i128) -> Option<i64> {
        match i64::try_from(nanos) {
            Ok(nanos) => (nanos % self.nanos() == 0).then(|| nanos / self.nanos()),
            Err(_) => {
                let unit = i128::from(self.nanos());
                (nanos / unit).try_into().ok().filter(|_| nanos % unit == 0)
            }
        }
    }
}

/// A day, perhaps with a time and an offset, as a text has it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    /// The days since 1970.
    pub days: i64,
    /// The nanoseconds since midnight.
    pub time: Option<i64>,
    /// The seconds by which its clock is ahead of UTC.
    pub offset: Option<i64>,
}

impl Moment {
    /// The nanoseconds since 1970: in UTC if it has an offset.
    pub fn nanos(self) -> i128 {
        i128::from(self.days) * i128::from(DAY)
            + i128::from(self.time.unwrap_or(0) - self.offset.unwrap_or(0) * SECOND)
    }
}

#[inline(always)]
fn days_of(year: i64, month: u32, day: u32) -> Option<i64> {
    let is_leap = || year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let longest = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31].get(month.wrapping_sub(1) as usize)?;
    if !(1..=*longest).contains(&day) || (month, day) == (2, 29) && !is_leap() {
        return None;
    }
    // Years are counted from March, so that a leap day is the last of its year.
    let (year, month) = (year - i64::from(month < 3), (month + 9) % 12);
    let (cycle, year) = (year.div_euclid(400), year.rem_euclid(400) as u32);
    let in_cycle = year * 365 + year / 4 - year / 100 + (153 * month + 2) / 5 + day - 1;
    Some(cycle * DAYS_IN_400_YEARS + i64::from(in_cycle) - DAYS_BEFORE_1970)
}

/// The days since 1970 of a text that is exactly `YYYY-MM-DD`.
#[inline(always)]
fn plain_date(text: &[u8]) -> Option<i64> {
    let &[a, b, c, d, b'-', e, f, b'-', g, h] = text else { return None };
    let number = scan::parse_digits(u64::from_le_bytes([a, b, c, d, e, f, g, h]), 8)? as u32;
    days_of((number / 10_000).into(), number / 100 % 100, number % 100)
}

/// Whether `text` is `YYYY-MM-DD` from the years 1900 to 2099, and no leap day. It is quicker than reading the day.
#[inline(always)]
pub fn is_modern_date(text: &[u8]) -> bool {
    const LONGEST: [u8; 16] = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0, 0, 0];
    let &[a, b, c, d, b'-', e, f, b'-', g, h] = text else { return false };
    let [century, month, day] = [[a, b], [e, f], [g, h]].map(|[tens, ones]| (tens & 15) * 10 + (ones & 15));
    let has_digits = scan::parse_digits(u64::from_le_bytes([a, b, c, d, e, f, g, h]), 8).is_some();
    has_digits & (century.wrapping_sub(19) < 2) & (day.wrapping_sub(1) < LONGEST[usize::from(month.min(15))])
}

fn digits(text: &mut &[u8], count: usize) -> Option<i64> {
    let digits = text.split_off(..count)?;
    digits.iter().try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0')))
}

fn leading_digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

fn mark(text: &mut &[u8], marks: &[u8]) -> Option<u8> {
    text.first().copied().filter(|first| marks.contains(first)).inspect(|_| *text = &text[1..])
}

fn take_date(text: &mut &[u8]) -> Option<i64> {
    let Some(sign) = mark(text, b"+-") else { return plain_date(text.split_off(..10)?) };
    let year = digits(text, Some(leading_digits(text)).filter(|count| (4..=9).contains(count))?)?;
    let [month, day] = [(); 2].map(|()| mark(text, b"-").and_then(|_| digits(text, 2)));
    days_of(if sign == b'-' { -year } else { year }, month? as u32, day? as u32)
}

fn take_time(text: &mut &[u8]) -> Option<i64> {
    let sixtieths = |text: &mut &[u8]| digits(text, 2).filter(|count| *count < 60);
    let hours = digits(text, 2)?;
    mark(text, b":")?;
    let minutes = (hours * 60 + sixtieths(text)?) * 60 * SECOND;
    let Some(_) = mark(text, b":") else { return Some(minutes) };
    let seconds = minutes + sixtieths(text)? * SECOND;
    let Some(_) = mark(text, b".") else { return Some(seconds) };
    let places = Some(leading_digits(text)).filter(|places| (1..=9).contains(places))?;
    Some(seconds + digits(text, places)? * 10_i64.pow(9 - places as u32))
}

fn parse_offset(mut text: &[u8]) -> Option<i64> {
    if [&b"Z"[..], b" UTC"].contains(&text) {
        return Some(0);
    }
    mark(&mut text, b" ");
    let (sign, hours) = (mark(&mut text, b"+-")?, digits(&mut text, 2).filter(|hours| *hours < 24)?);
    let minutes = if mark(&mut text, b":").is_some() || !text.is_empty() { digits(&mut text, 2)? } else { 0 };
    (text.is_empty() && minutes < 60).then_some((hours * 60 + minutes) * if sign == b'-' { -60 } else { 60 })
}

/// Reads a day as the days since 1970.
#[inline(always)]
pub fn parse_date(text: &[u8]) -> Option<i32> {
    let any = || parse_timestamp(text).filter(|moment| moment.time.is_none()).map(|moment| moment.days);
    plain_date(text).or_else(any)?.try_into().ok()
}

/// Reads a time of day, up to `24:00`, as nanoseconds. It may end in `Z`.
pub fn parse_time(text: &[u8]) -> Option<i64> {
    let mut text = text.trim_ascii();
    take_time(&mut text).filter(|nanos| *nanos <= DAY && matches!(text, b"" | b"Z"))
}

/// Reads a day, and then perhaps a time after `T` or a space, and an offset.
#[inline(never)]
pub fn parse_timestamp(text: &[u8]) -> Option<Moment> {
    let mut text = text.trim_ascii();
    let days = take_date(&mut text)?;
    if text.is_empty() {
        return Some(Moment { days, time: None, offset: None });
    }
    mark(&mut text, b"T ")?;
    let time = Some(take_time(&mut text).filter(|nanos| *nanos < DAY)?);
    Some(Moment { days, time, offset: if text.is_empty() { None } else { Some(parse_offset(text)?) } })
}

/// The year, the month and the day of the month that lie this many days after 1970 began.
#[inline(always)]
pub fn civil(days: i64) -> (i64, u32, u32) {
    let days = days + DAYS_BEFORE_1970;
    let (cycle, day) = (days.div_euclid(DAYS_IN_400_YEARS), days.rem_euclid(DAYS_IN_400_YEARS) as u32);
    let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
    let day = day - (365 * year + year / 4 - year / 100);
    let month = (5 * day + 2) / 153;
    (
        cycle * 400 + i64::from(year + u32::from(month >= 10)),
        (month + 2) % 12 + 1,
        day - (153 * month + 2) / 5 + 1,
    )
}

fn ascii_digits(number: u32) -> [u8; 8] {
    (eight_digits(number) | u64::from_le_bytes([b'0'; 8])).to_le_bytes()
}

/// Appends the day that lies this many days after 1970 began.
#[inline(always)]
pub fn write_date(days: i64, text: &mut Vec<u8>) {
    match civil(days) {
        (year @ 0..=9999, month, day) => {
            let [a, b, c, d, e, f, g, h] = ascii_digits(year as u32 * 10_000 + month * 100 + day);
            text.extend_from_slice(&[a, b, c, d, b'-', e, f, b'-', g, h]);
        }
        (year, month, day) => {
            write!(text, "{year:+07}-{month:02}-{day:02}").expect("a vector takes every write")
        }
    }
}

/// Appends a time of day, with as many places as it needs. `nanos` is at most a [`DAY`].
pub fn write_time(nanos: i64, utc: bool, text: &mut Vec<u8>) {
    let (seconds, fraction) = ((nanos / SECOND) as u32, (nanos % SECOND) as u32);
    let [_, _, a, b, c, d, e, f] =
        ascii_digits(seconds / 3600 * 10_000 + seconds / 60 % 60 * 100 + seconds % 60);
    text.extend_from_slice(&[a, b, b':', c, d, b':', e, f]);
    if fraction > 0 {
        text.extend_from_slice(&[b'.', b'0' + (fraction / 100_000_000) as u8]);
        text.extend_from_slice(&ascii_digits(fraction % 100_000_000));
        while text.pop_if(|last| *last == b'0').is_some() {}
    }
    text.extend(utc.then_some(b'Z'));
}

/// Appends a time of day with all nine places, so that the text sorts as the time does.
pub fn write_sortable_time(nanos: i64, utc: bool, text: &mut Vec<u8>) {
    let start = text.len();
    write_time(nanos, false, text);
    text.extend_from_slice(&b"00:00:00.000000000"[text.len() - start..]);
    text.extend(utc.then_some(b'Z'));
}

/// Appends the moment that lies `count` units after 1970 began.
pub fn write_timestamp(count: i64, unit: Unit, utc: bool, text: &mut Vec<u8>) {
    let in_a_day = DAY / unit.nanos();
    write_date(count.div_euclid(in_a_day), text);
    text.push(b'T');
    write_time(count.rem_euclid(in_a_day) * unit.nanos(), utc, text);
}

/// Appends months, days and milliseconds, as in `P1M2DT3.004S`.
pub fn write_interval([months, days, millis]: [u32; 3], text: &mut Vec<u8>) {
    write!(text, "P{months}M{days}DT{}.{:03}S", millis / 1000, millis % 1000)
        .expect("a vector takes every write");
}

/// Reads what [`write_interval`] writes.
pub fn parse_interval(text: &[u8]) -> Option<[u32; 3]> {
    let (months, rest) = str::from_utf8(text).ok()?.strip_prefix('P')?.strip_suffix('S')?.split_once('M')?;
    let (days, seconds) = rest.split_once("DT")?;
    let millis = crate::number::unscaled(seconds.as_bytes(), 3)?;
    Some([months.parse().ok()?, days.parse().ok()?, millis.try_into().ok()?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_timestamp_is_read_back_as_it_was_written() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let count = random.i64(..) >> random.u32(..40);
            let (unit, mut text) = ([Unit::Millis, Unit::Micros, Unit::Nanos][random.usize(..3)], Vec::new());
            write_timestamp(count, unit, random.bool(), &mut text);
            assert_eq!(unit.count(parse_timestamp(&text).unwrap().nanos()), Some(count));
        }
    }

    #[test]
    fn known_moments_have_their_known_spelling() {
        let cases = [
            (0, "1970-01-01T00:00:00Z"),
            (-1, "1969-12-31T23:59:59.999Z"),
            (1_709_198_102_500, "2024-02-29T09:15:02.5Z"),
            (253_402_300_800_000, "+010000-01-01T00:00:00Z"),
        ];
        for (millis, expected) in cases {
            let mut text = Vec::new();
            write_timestamp(millis, Unit::Millis, true, &mut text);
            assert_eq!(text, expected.as_bytes());
        }
        let in_oslo = parse_timestamp(b"2024-02-29 10:15:02.5+01:00").unwrap();
        assert_eq!(Unit::Millis.count(in_oslo.nanos()), Some(1_709_198_102_500));
    }
}
