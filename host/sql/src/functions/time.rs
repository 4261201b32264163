//! The functions of dates and times. Zones come from the database that is built in, never from the machine.

use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Weekday};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};
use partita_sdk::{Error, Result, row};
use partita_table::time::{self, DAY, Moment};

use crate::value::Timestamp;
use crate::{Arena, Exact, Value};

const SECOND: i64 = 1_000_000_000;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const UNITS: [&str; 8] = ["year", "quarter", "month", "week", "day", "hour", "minute", "second"];
/// The letters after `%` that mean the same here and in DuckDB.
const SPECIFIERS: &str = "aAbBdFGHIjmMpSTuUVwWyY%";

pub(super) fn timestamp(argument: &Value) -> Timestamp {
    let Value::Timestamp(timestamp) = argument else { unreachable!("the argument has been cast") };
    *timestamp
}

pub fn year<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    Ok(time::civil(timestamp(&arguments[0]).days.into()).0.into())
}

pub fn month<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    Ok(i64::from(time::civil(timestamp(&arguments[0]).days.into()).1).into())
}

pub fn day<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    Ok(i64::from(time::civil(timestamp(&arguments[0]).days.into()).2).into())
}

pub fn hour<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    Ok((timestamp(&arguments[0]).nanos / (3600 * SECOND)).into())
}

pub fn minute<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    Ok((timestamp(&arguments[0]).nanos / (60 * SECOND) % 60).into())
}

pub fn quarter<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    Ok(i64::from(time::civil(timestamp(&arguments[0]).days.into()).1.div_ceil(3)).into())
}

/// Sunday is 0, and 1970 began on a Thursday.
pub fn dayofweek<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    Ok((i64::from(timestamp(&arguments[0]).days) + 4).rem_euclid(7).into())
}

fn find_zone(name: &str) -> Result<TimeZone, String> {
    static ZONES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);
    let known = ZONES.get(name).ok().filter(|zone| !zone.is_unknown());
    known.ok_or_else(|| format!("there is no time zone {name:?}: name one as in 'Europe/Paris' or 'UTC'"))
}

pub fn zone(written: &str) -> Result<String, String> {
    find_zone(written).map(|_| written.into())
}

/// An instant becomes the zone's clock time, and a clock time the instant. One that the zone skips or repeats is the later.
pub fn at_time_zone<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    let Timestamp { days, nanos, is_utc } = timestamp(&arguments[0]);
    let zone = find_zone(&String::from_utf8_lossy(arguments[1].text().unwrap_or_default()))
        .map_err(Error::reject)?;
    // Jiff's instants end a day before the year 9999 does, and no zone changes in those days.
    let seconds = (i64::from(days) * (DAY / SECOND) + nanos / SECOND).clamp(
        jiff::Timestamp::MIN.as_second() + DAY / SECOND,
        jiff::Timestamp::MAX.as_second() - DAY / SECOND,
    );
    let as_utc = jiff::Timestamp::from_second(seconds).map_err(Error::reject)?;
    let ahead = match is_utc {
        true => -i64::from(zone.to_offset(as_utc).seconds()),
        false => {
            let instant = zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(as_utc)).later();
            seconds - instant.map_err(Error::reject)?.as_second()
        }
    };
    let moved = Timestamp::of(Moment { days: days.into(), time: Some(nanos), offset: Some(ahead) });
    Ok(moved.map_or(Value::Null, |moved| Value::Timestamp(Timestamp { is_utc: !is_utc, ..moved })))
}

pub fn epoch<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    let Timestamp { days, nanos, .. } = timestamp(&arguments[0]);
    Ok(match nanos % SECOND {
        0 => (i64::from(days) * (DAY / SECOND) + nanos / SECOND).into(),
        _ => Value::Exact(
            Exact { units: i128::from(days) * i128::from(DAY) + i128::from(nanos), scale: 9 }.trimmed(0),
        ),
    })
}

pub fn unit(written: &str) -> Result<String, String> {
    let unit = written.to_lowercase().trim_end_matches('s').to_owned();
    if UNITS.contains(&&*unit) {
        Ok(unit)
    } else {
        Err(format!("the unit is one of '{}'", UNITS.join("', '")))
    }
}

pub fn date_trunc<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    let Timestamp { days, nanos, is_utc } = timestamp(&arguments[1]);
    let month_start = |days: i64| days + 1 - i64::from(time::civil(days).2);
    let period_start = |months: u32| {
        let earlier_months = (time::civil(days.into()).1 - 1) % months;
        (0..earlier_months).fold(month_start(days.into()), |start, _| month_start(start - 1))
    };
    let (days, step) = match arguments[0].text().unwrap_or_default() {
        b"year" => (period_start(12), DAY),
        b"quarter" => (period_start(3), DAY),
        b"month" => (period_start(1), DAY),
        // 1970 began on a Thursday, and a week begins on Monday.
        b"week" => (i64::from(days) - (i64::from(days) + 3).rem_euclid(7), DAY),
        b"day" => (days.into(), DAY),
        b"hour" => (days.into(), 3600 * SECOND),
        b"minute" => (days.into(), 60 * SECOND),
        _ => (days.into(), SECOND),
    };
    Ok(Value::Timestamp(Timestamp {
        days: days.try_into().map_err(Error::reject)?,
        nanos: nanos - nanos % step,
        is_utc,
    }))
}

/// Turns a format of DuckDB's into one of Jiff's.
pub fn format(written: &str) -> Result<String, String> {
    let (mut format, mut chars) = (String::new(), written.chars().peekable());
    while let Some(c) = chars.next() {
        format.push(c);
        if c != '%' {
            continue;
        }
        format.extend(chars.next_if_eq(&'-'));
        match chars.next() {
            Some('f') => format += "6f",
            Some('g') => format += "3f",
            Some(letter) if letter == 'z' || SPECIFIERS.contains(letter) => format.push(letter),
            other => {
                let (other, known) = (String::from_iter(other), SPECIFIERS.trim_end_matches('%'));
                return Err(format!("a format has no `%{other}`: the letters are {known}, f, g and z"));
            }
        }
    }
    Ok(format)
}

pub fn strftime<'a>(arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    let (Timestamp { days, nanos, .. }, format) =
        (timestamp(&arguments[0]), arguments[1].text().unwrap_or_default());
    let since_epoch = SignedDuration::from_hours(24 * i64::from(days)) + SignedDuration::from_nanos(nanos);
    let mut written = Ok(());
    let text = arena.text(|text| {
        written = EPOCH.checked_add(since_epoch).map(BrokenDownTime::from).and_then(|mut parts| {
            parts.set_offset(Some(Offset::UTC));
            parts.format(format, text)
        });
    });
    written.map_err(|cause| Error::reject(format_args!("{} cannot be formatted: {cause}", arguments[0])))?;
    Ok(Value::Text(text))
}

pub fn strptime<'a>(arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    let (text, format) =
        (arguments[0].field(arena).bytes.trim_ascii(), arguments[1].text().unwrap_or_default());
    if matches!(arguments[0], Value::Untyped(_)) && row::is_null_marker(text) {
        return Ok(Value::Null);
    }
    // Offsets are written with a colon as often as without.
    let with_colon = || String::from_utf8_lossy(format).replace("%z", "%:z");
    let parts =
        strtime::parse(format, text).or_else(|first| strtime::parse(with_colon(), text).map_err(|_| first));
    let moment = parts.and_then(|mut parts| {
        let week_start = (parts.sunday_based_week().map(|_| Weekday::Sunday))
            .or(parts.monday_based_week().or(parts.iso_week()).map(|_| Weekday::Monday))
            .filter(|_| parts.day().is_none());
        parts.set_weekday(parts.weekday().or(week_start));
        let date = match parts.day_of_year().is_some() || week_start.is_some() {
            true => parts.to_date()?,
            false => {
                Date::new(parts.year().unwrap_or(1900), parts.month().unwrap_or(1), parts.day().unwrap_or(1))?
            }
        };
        let time = parts.to_time()?.duration_since(EPOCH.time()).as_nanos() as i64;
        let offset = parts.offset().map(|offset| offset.seconds().into());
        Ok(Moment { days: date.duration_since(EPOCH.date()).as_hours() / 24, time: Some(time), offset })
    });
    let moment = moment
        .map_err(|cause| Error::reject(format_args!("{} does not have the format: {cause}", arguments[0])))?;
    Ok(Timestamp::of(moment).map_or(Value::Null, Value::Timestamp))
}
