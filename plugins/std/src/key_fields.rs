//! Hadoop's key specifications, such as `-k1,1 -k2.3,2nr`, which pick the parts of a key to hash or to sort by.

use std::ops::Range;

use partita_sdk::Pack;
use serde::{Deserialize, Serialize};

/// The parts of a key that Hadoop's `KeyFieldBasedPartitioner` and `KeyFieldBasedComparator` look at.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KeyFields {
    parts: Vec<Part>,
    separator: Vec<u8>,
}

/// One `-k`. Fields and bytes count from 1, and 0 in the end means the last.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Part {
    start: Position,
    end: Position,
    order: Order,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Position {
    field: usize,
    byte: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Order {
    is_numeric: bool,
    is_reversed: bool,
}

impl Order {
    fn add(&mut self, letters: &str) {
        self.is_numeric |= letters.contains('n');
        self.is_reversed |= letters.contains('r');
    }
}

impl Part {
    /// Reads `FIELD[.BYTE][nr][,FIELD[.BYTE][nr]]`.
    fn parse(text: &str) -> Option<Self> {
        let mut order = Order::default();
        let mut position = |text: &str, default_byte: &str| {
            let numbers = text.trim_end_matches(['n', 'r']);
            order.add(&text[numbers.len()..]);
            let (field, byte) = numbers.split_once('.').unwrap_or((numbers, default_byte));
            let [field, byte] = [field, byte].map(|number| number.parse::<u32>().ok());
            Some(Position { field: field? as usize, byte: byte? as usize })
        };
        let (start, end) = text.split_once(',').unwrap_or((text, "0"));
        let (start, end) = (position(start, "1").filter(|start| start.byte > 0)?, position(end, "0")?);
        Some(Self { start, end, order })
    }
}

impl KeyFields {
    /// Reads a specification, or says what is wrong with it. Hadoop would pass over a word that it does not know.
    pub fn parse(specification: &str, separator: &str) -> Result<Self, String> {
        if separator.is_empty() {
            return Err("the separator of a key's fields is empty".into());
        }
        let (mut parts, mut order) = (Vec::new(), Order::default());
        let mut words = specification.split_ascii_whitespace();
        while let Some(word) = words.next() {
            let part = match word {
                "-n" | "-r" | "-nr" => {
                    order.add(word);
                    continue;
                }
                "-k" => words.next(),
                _ => word.strip_prefix("-k"),
            };
            parts.push(part.and_then(Part::parse).ok_or_else(|| {
                format!("{word:?} is none of -n, -r, -nr and -kFIELD[.BYTE][nr][,FIELD[.BYTE][nr]]")
            })?);
        }
        if parts.is_empty() && !specification.is_empty() {
            parts.extend(Part::parse("1"));
        }
        parts.iter_mut().filter(|part| part.order == Order::default()).for_each(|part| part.order = order);
        Ok(Self { parts, separator: separator.into() })
    }

    /// Whether the specification was empty.
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// Each chosen part of `key`, or `None` where the key ends before it.
    pub fn parts_of<'k>(&self, key: &'k [u8]) -> impl Iterator<Item = Option<&'k [u8]>> {
        self.parts.iter().map(move |Part { start, end, .. }| {
            let from = self.field(key, start.field)?.start + start.byte - 1;
            let to = match self.field(key, end.field).filter(|_| end.field > 0) {
                Some(field) if end.byte == 0 => field.end,
                Some(field) => field.start + end.byte,
                None => key.len(),
            };
            (from < key.len()).then(|| &key[from..to.clamp(from, key.len())])
        })
    }

    /// Where Hadoop takes a field to be. It measures fields as if the separator had one byte, and then places them by
    /// its true length. File numbers depend on that, so it is kept.
    fn field(&self, key: &[u8], number: usize) -> Option<Range<usize>> {
        let (mut rest, mut start) = (key, 0);
        let find = |text: &[u8]| match *self.separator {
            [byte] => memchr::memchr(byte, text),
            _ => memchr::memmem::find(text, &self.separator),
        };
        for _ in 1..number {
            let len = find(rest)?;
            (rest, start) = (&rest[len + 1..], start + len + self.separator.len());
        }
        Some(start..start + find(rest).unwrap_or(rest.len()))
    }

    /// Appends bytes that sort as `key` does. Those of one key never start those of another.
    pub fn write_order(&self, key: &[u8], order: &mut Vec<u8>) {
        for (Part { order: how, .. }, part) in self.parts.iter().zip(self.parts_of(key)) {
            let start = order.len();
            order.push(part.is_some().into());
            match part {
                Some(number) if how.is_numeric => write_number(number, order),
                Some(text) => text.write_order(order),
                None => {}
            }
            if how.is_reversed {
                reverse(&mut order[start..]);
            }
        }
    }
}

fn reverse(order: &mut [u8]) {
    order.iter_mut().for_each(|byte| *byte = !*byte);
}

/// Appends the order of the number that `text` starts with: a minus sign, digits, a point and digits, each optional.
fn write_number(text: &[u8], order: &mut Vec<u8>) {
    fn digits(text: &[u8]) -> (&[u8], &[u8]) {
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
    }
    let is_negative = text.starts_with(b"-");
    let (whole, rest) = digits(&text[usize::from(is_negative)..]);
    let fraction = rest.strip_prefix(b".").map_or(&[][..], |rest| digits(rest).0);
    let whole = &whole[whole.iter().take_while(|digit| **digit == b'0').count()..];
    let fraction = &fraction[..fraction.iter().rposition(|digit| *digit != b'0').map_or(0, |last| last + 1)];
    let start = order.len();
    order.push(u8::MAX);
    order.extend((whole.len() as u32).to_be_bytes());
    order.extend(whole.iter().chain(fraction).chain(&[0]));
    if is_negative && !(whole.is_empty() && fraction.is_empty()) {
        reverse(&mut order[start..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted<'k>(specification: &str, keys: &[&'k str]) -> Vec<&'k str> {
        let fields = KeyFields::parse(specification, " ").unwrap();
        let mut keys = keys.to_vec();
        keys.sort_by_cached_key(|key| {
            let mut order = Vec::new();
            fields.write_order(key.as_bytes(), &mut order);
            order
        });
        keys
    }

    #[test]
    fn numbers_sort_by_value_and_anything_else_is_zero() {
        let rising = ["-10", "-9.5", "-9", "-.25", "0", "-0.0", "x", "+7", ".5", "2e9", "009", "9.01", "10"];
        let mut mixed = rising;
        mixed[..4].reverse();
        mixed[8..].reverse();
        assert_eq!(sorted("-n", &mixed), rising);
    }

    #[test]
    fn a_part_with_letters_of_its_own_does_not_take_the_others() {
        assert_eq!(sorted("-r -k1,1 -k 2n", &["a 10", "b 1", "a 9", "a"]), ["b 1", "a", "a 9", "a 10"]);
        assert_eq!(sorted("-k2.2,2.3r", &["x", "x 1ab", "x 0abz", "x 0b"]), ["x 0b", "x 1ab", "x 0abz", "x"]);
    }

    #[test]
    fn an_unknown_word_is_refused() {
        for wrong in ["k1", "-k", "-k1,", "-k1.0", "-k1x", "-rn", "-k1,1-k2,2", "-t."] {
            assert!(KeyFields::parse(wrong, "\t").is_err(), "{wrong}");
        }
    }
}
