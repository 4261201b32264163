//! Reads numbers with a decimal comma or with thousands separators.

use partita_sdk::Datum;

use partita_table::Written;

/// The no-break spaces that spreadsheets write between thousands. They count as a space.
const SPACES: [&str; 2] = ["\u{a0}", "\u{202f}"];

/// How a column writes its numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NumberStyle {
    thousands: Option<u8>,
    decimal: u8,
}

impl NumberStyle {
    pub const PLAIN: Self = Self { thousands: None, decimal: b'.' };

    /// The style of `example`, which is the number 1234.5 as the column would write it.
    pub fn from_example(example: &str) -> Result<Self, String> {
        match *example.as_bytes() {
            [b'1', b'2', b'3', b'4', decimal @ (b'.' | b','), b'5'] => Ok(Self { thousands: None, decimal }),
            [
                b'1',
                thousands @ (b'.' | b',' | b' ' | b'\''),
                b'2',
                b'3',
                b'4',
                decimal @ (b'.' | b','),
                b'5',
            ] if thousands != decimal => Ok(Self { thousands: Some(thousands), decimal }),
            _ => Err("write 1234.5 in the brackets as the file would, as in :number(1.234,5)".into()),
        }
    }

    /// Appends the number in `field` as it is plainly written, or says what is wrong with it.
    pub fn read<'a>(self, field: &[u8], text: &'a mut Vec<u8>) -> Result<Written<'a>, String> {
        let start = text.len();
        if self == Self::PLAIN {
            text.extend_from_slice(field.trim_ascii());
            return Written::parse(&text[start..]).ok_or_else(|| Written::complaint(field));
        }
        self.rewrite(field.trim_ascii(), text).and_then(|()| Written::parse(&text[start..])).ok_or_else(
            || {
                let thousands = String::from_iter(self.thousands.map(char::from));
                format!(
                    "{} is not a number such as -1{thousands}234{}5",
                    Datum::new(field),
                    char::from(self.decimal)
                )
            },
        )
    }

    fn rewrite(self, mut rest: &[u8], text: &mut Vec<u8>) -> Option<()> {
        let (mut in_fraction, mut after_digit) = (false, false);
        while let Some((&byte, after)) = rest.split_first() {
            if let Some(group) = self.after_separator(rest) {
                // Three digits must follow, or else 1,5 would pass for 15.
                let digits = group.iter().take_while(|byte| byte.is_ascii_digit()).count();
                rest = (after_digit && !in_fraction && digits == 3).then_some(group)?;
                continue;
            }
            if byte == b'.' && self.decimal != b'.' {
                return None;
            }
            in_fraction |= byte == self.decimal;
            text.push(if byte == self.decimal { b'.' } else { byte });
            (rest, after_digit) = (after, byte.is_ascii_digit());
        }
        Some(())
    }

    fn after_separator(self, text: &[u8]) -> Option<&[u8]> {
        let spaces = if self.thousands? == b' ' { &SPACES[..] } else { &[] };
        let after_space = || spaces.iter().find_map(|space| text.strip_prefix(space.as_bytes()));
        text.strip_prefix(&[self.thousands?]).or_else(after_space)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(example: &str, field: &str) -> Option<String> {
        let mut text = Vec::new();
        NumberStyle::from_example(example).unwrap().read(field.as_bytes(), &mut text).ok()?;
        String::from_utf8(text).ok()
    }

    #[test]
    fn each_style_becomes_plain() {
        for (example, field) in [
            ("1234,5", "-1234567,50"),
            ("1,234.5", "-1,234,567.50"),
            ("1.234,5", " -1.234.567,50"),
            ("1 234,5", "-1\u{a0}234\u{202f}567,50"),
            ("1'234.5", "-1234'567.50"),
        ] {
            assert_eq!(plain(example, field).unwrap(), "-1234567.50");
        }
    }

    #[test]
    fn a_number_in_another_style_is_refused() {
        for (example, field) in
            [("1234,5", "1.234"), ("1,234.5", "1,5"), ("1,234.5", ",123"), ("1.234,5", "1,234.567")]
        {
            assert_eq!(plain(example, field), None, "{field}");
        }
    }
}
