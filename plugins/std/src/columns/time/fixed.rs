//! Reads the times whose digits stand in fixed places, as in `2024-01-31 08:00:00`, without interpreting
//! the format for each. A text that does not fit exactly is left to jiff. With jiff alone, a sum by such a time takes 2.5
//! times as long.

use jiff::civil::{Date, DateTime, Time};
use partita_sdk::scan;

/// The directives that it knows, from the year to the second.
const LETTERS: &str = "YmdHMS";

/// Where a format puts each digit.
#[derive(Debug, Clone)]
pub struct FixedLayout {
    len: usize,
    /// For every eight bytes: where they start, their text with a zero for each digit, and what, added to a
    /// byte's difference from that, sets its top bit if the byte does not fit.
    words: Vec<(usize, u64, u64)>,
    /// Where each of the first few [`LETTERS`] starts.
    starts: Vec<usize>,
}

impl FixedLayout {
    /// The layout of a format that has a whole date, perhaps the start of a time, and nothing else.
    pub fn of(format: &str) -> Option<Self> {
        let format =
            (!format.contains("%%")).then(|| format.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S"))?;
        let (mut template, mut slack, mut starts) = (Vec::new(), Vec::new(), [None; 6]);
        let mut bytes = format.bytes();
        while let Some(byte) = bytes.next() {
            if byte != b'%' {
                template.push(byte);
                slack.push(0_u8);
                continue;
            }
            let part = LETTERS.find(char::from(bytes.next()?))?;
            if starts[part].replace(template.len()).is_some() {
                return None;
            }
            template.resize(template.len() + if part == 0 { 4 } else { 2 }, b'0');
            slack.resize(template.len(), 9);
        }
        let leading: Vec<_> = starts.iter().map_while(|start| *start).collect();
        let is_whole = leading.len() >= 3 && leading.len() == starts.iter().flatten().count();
        let last = template.len().checked_sub(8).filter(|_| is_whole)?;
        let limits: Vec<u8> = slack.iter().map(|slack| 0x7f - slack).collect();
        let words = (0..last)
            .step_by(8)
            .chain([last])
            .map(|at| (at, scan::eight_from(&template, at), scan::eight_from(&limits, at)));
        Some(Self { len: template.len(), words: words.collect(), starts: leading })
    }

    #[inline(always)]
    pub fn read(&self, text: &[u8]) -> Option<DateTime> {
        let fits = |&(at, template, limits): &(usize, u64, u64)| {
            let difference = scan::eight_from(text, at) ^ template;
            (difference.wrapping_add(limits) | difference) & 0x8080_8080_8080_8080 == 0
        };
        if text.len() != self.len || !self.words.iter().all(fits) {
            return None;
        }
        let pair = |at: usize| (text[at] - b'0') * 10 + text[at + 1] - b'0';
        let part = |index: usize| self.starts.get(index).map_or(0, |&at| pair(at) as i8);
        let year = i16::from(part(0)) * 100 + i16::from(pair(self.starts[0] + 2));
        Some(
            Date::new(year, part(1), part(2))
                .ok()?
                .to_datetime(Time::new(part(3), part(4), part(5), 0).ok()?),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_it_reads_is_what_jiff_reads() {
        let (mut random, mut read) = (fastrand::Rng::with_seed(1), 0);
        for format in ["%F", "%d/%m/%Y %H:%M", "%Y%m%d%H%M%S", "%FT%TZ"] {
            let layout = FixedLayout::of(format).unwrap();
            for _ in 0..3000 {
                let mut text =
                    DateTime::constant(2024, 2, 29, 23, 59, 59, 0).strftime(format).to_string().into_bytes();
                let at = random.usize(..text.len());
                text[at] = random.choice(*b"01234567890123:/ -").unwrap();
                assert!(!partita_table::time::is_modern_date(&text) || layout.read(&text).is_some());
                if let Some(found) = layout.read(&text) {
                    assert_eq!(Some(found), DateTime::strptime(format, &text).ok());
                    read += 1;
                }
            }
        }
        assert!(read > 3000, "{read}");
        assert!(
            ["%H:%M", "%F %M", "%F %z", "%F %Y", "%-d/%m/%Y"]
                .iter()
                .all(|format| FixedLayout::of(format).is_none())
        );
    }
}
