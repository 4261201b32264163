//! Dates such as `13.02.2024`, `2/13/24 9:05 PM` and `Tuesday, February 13, 2024`.

use serde::{Deserialize, Serialize};

use crate::time;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The order of a date's parts, where neither a month's name nor a year of four digits at the start shows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum DateOrder {
    /// Day, month, year.
    Dmy,
    /// Month, day, year.
    Mdy,
    /// Year, month, day.
    Ymd,
}

#[derive(Clone, Copy)]
enum Part {
    /// A number, and how many digits it has.
    Number(u32, usize),
    Month(u32),
}

fn take_while<'a>(text: &mut &'a [u8], holds: impl Fn(&u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|byte| holds(byte)).count());
    taken
}

fn take_mark<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    Some(take_while(text, |byte| b" ,./-".contains(byte))).filter(|mark| (1..=2).contains(&mark.len()))
}

/// Takes a word, and gives the index of the name that starts with it.
fn take_name(text: &mut &[u8], names: &[&str]) -> Option<usize> {
    let word = Some(take_while(text, u8::is_ascii_alphabetic)).filter(|word| word.len() >= 3)?;
    names.iter().position(|name| {
        name.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
    })
}

fn take_part(text: &mut &[u8]) -> Option<Part> {
    match take_while(text, u8::is_ascii_digit) {
        [] => take_name(text, &MONTHS).map(|index| Part::Month(index as u32 + 1)),
        digits @ ([_] | [_, _] | [_, _, _, _]) => Some(Part::Number(
            digits.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0')),
            digits.len(),
        )),
        _ => None,
    }
}

fn two_digits(number: u32) -> [u8; 2] {
    [b'0' + (number / 10 % 10) as u8, b'0' + (number % 10) as u8]
}

/// Appends the time that follows a date.
fn write_clock(mut clock: &[u8], text: &mut Vec<u8>) -> Option<()> {
    Some(take_while(&mut clock, |byte| b" ,T:".contains(byte))).filter(|mark| !mark.is_empty())?;
    let Part::Number(mut hour, ..=2) = take_part(&mut clock)? else { return None };
    let mut zone = &b""[..];
    if let Some((before, [half, b'M' | b'm'])) = clock.split_last_chunk() {
        let start = [b'a', b'p'].iter().position(|known| *known == half.to_ascii_lowercase())? as u32 * 12;
        hour = Some(hour).filter(|hour| (1..=12).contains(hour))? % 12 + start;
        clock = str::from_utf8(before).ok()?.trim_end().as_bytes();
    } else if let Some(before) = clock.strip_suffix(b" GMT") {
        (clock, zone) = (before, b"Z");
    }
    [b" ", &two_digits(hour)[..], clock, zone].iter().for_each(|piece| text.extend_from_slice(piece));
    Some(())
}

/// Whether a year of two digits has become one from 2030 to 2068. Programs disagree on those, and a birthday's is 1930 to 1968.
pub(super) fn guesses_century(field: &[u8], standard: &[u8]) -> bool {
    standard
        .first_chunk::<4>()
        .is_some_and(|year| (b"2030"..=b"2068").contains(&year) && !field.windows(4).any(|own| own == year))
}

impl DateOrder {
    pub(super) const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];

    pub(super) fn name(self) -> &'static str {
        ["dmy", "mdy", "ymd"][self as usize]
    }

    pub(super) fn write_standard(self, field: &[u8], text: &mut Vec<u8>) -> Option<()> {
        let (start, mut rest) = (text.len(), field.trim_ascii());
        if time::parse_timestamp(rest).is_some() {
            text.extend_from_slice(rest);
            return Some(());
        }
        let mut after_weekday = rest;
        if take_name(&mut after_weekday, &WEEKDAYS).and_then(|_| take_mark(&mut after_weekday)).is_some() {
            rest = after_weekday;
        }
        let (first, mark) = (take_part(&mut rest)?, take_mark(&mut rest)?);
        let (second, other_mark) = (take_part(&mut rest)?, take_mark(&mut rest)?);
        let [year, month, day] = self.arrange([first, second, take_part(&mut rest)?], [mark, other_mark])?;
        let [century, year, month, day] = [year / 100, year, month, day].map(two_digits);
        [&century, &year, &b"-"[..], &month, b"-", &day]
            .iter()
            .for_each(|piece| text.extend_from_slice(piece));
        if !rest.is_empty() {
            write_clock(rest, text)?;
        }
        time::parse_timestamp(&text[start..]).map(drop)
    }

    /// The year, the month and the day.
    fn arrange(self, parts: [Part; 3], [mark, other_mark]: [&[u8]; 2]) -> Option<[u32; 3]> {
        use Part::{Month, Number};
        let has_name = parts.iter().any(|part| matches!(part, Month(_)));
        let is_marked = mark == other_mark && matches!(mark, b"." | b". " | b"/" | b"-");
        // `1.2.10` is a version.
        let is_version = mark == b"." && parts.iter().any(|part| matches!(part, Number(_, 1)));
        let (year, month, day) = match (parts, self) {
            _ if !has_name && !is_marked => return None,
            ([year @ Number(_, 4), month, day], _) => (year, month, day),
            ([month @ Month(_), day, year] | [day, month @ Month(_), year], _) => (year, month, day),
            ([day, month, year], Self::Dmy)
            | ([month, day, year], Self::Mdy)
            | ([year, month, day], Self::Ymd) => (year, month, day),
        };
        let year = match year {
            Number(year @ (1600..=2299 | 9999), 4) => year,
            Number(year, 2) if has_name || !is_version => year + if year < 69 { 2000 } else { 1900 },
            _ => return None,
        };
        let (Number(month, ..=2) | Month(month), Number(day, ..=2)) = (month, day) else { return None };
        Some([year, month, day])
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::standard;

    #[test]
    fn each_form_becomes_standard() {
        for (order, field, expected) in [
            ("dmy", "13.02.2024", "2024-02-13"),
            ("dmy", "1. 3. 2024 9:05", "2024-03-01 09:05"),
            ("dmy", "13/02/99", "1999-02-13"),
            ("mdy", "2/13/2024 12:05:07 AM", "2024-02-13 00:05:07"),
            ("mdy", "2/13/24, 9:05\u{202f}pm", "2024-02-13 21:05"),
            ("mdy", "13-Feb-24", "2024-02-13"),
            ("dmy", "Tuesday, February 13, 2024", "2024-02-13"),
            ("dmy", "Tue, 13 Feb 2024 09:05:07 GMT", "2024-02-13 09:05:07Z"),
            ("dmy", "01/Mar/2024:09:15:02 +0100", "2024-03-01 09:15:02 +0100"),
            ("dmy", "2024/2/13", "2024-02-13"),
            ("ymd", "24-02-13", "2024-02-13"),
        ] {
            assert_eq!(standard(&format!("date({order})"), field).as_deref(), Some(expected), "{field}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for field in [
            "02/13/2024",
            "30.02.2024",
            "1.2.10",
            "13/02-2024",
            "13 02 2024",
            "12-03-4567",
            "13.02.2024 13:00 PM",
            "13.02.2024 25:00",
            "13.02.2024 soon",
            "13 Febr 2",
        ] {
            assert_eq!(standard("date(dmy)", field), None, "{field}");
        }
    }
}
