//! Spells bytes where only text can stand, as in CSV and JSON.

use std::io::Write;

fn hex_byte(pair: &[u8]) -> Option<u8> {
    let [high, low] = [pair.first()?, pair.get(1)?].map(|&digit| char::from(digit).to_digit(16));
    Some((high? * 16 + low?) as u8)
}

/// Appends bytes as DuckDB spells a `BLOB`: printable ASCII as it is, and the rest as `\xHH`.
pub fn write_escaped(bytes: &[u8], text: &mut Vec<u8>) {
    for &byte in bytes {
        match byte {
            b' '..=b'~' if !b"\\\"'".contains(&byte) => text.push(byte),
            _ => write!(text, "\\x{byte:02X}").expect("a vector takes every write"),
        }
    }
}

/// Appends the bytes that [`write_escaped`] has spelled. Any other text stands for itself.
pub fn read_escaped(mut text: &[u8], bytes: &mut Vec<u8>) {
    while let Some(&first) = text.first() {
        let escaped = text.strip_prefix(b"\\x").and_then(hex_byte);
        bytes.push(escaped.unwrap_or(first));
        text = &text[if escaped.is_some() { 4 } else { 1 }..];
    }
}

/// Appends sixteen bytes as a UUID.
pub fn write_uuid(bytes: &[u8], text: &mut Vec<u8>) {
    let digit = |half: u8| b"0123456789abcdef"[usize::from(half)];
    for (index, byte) in bytes.iter().enumerate() {
        text.extend([4, 6, 8, 10].contains(&index).then_some(b'-'));
        text.extend_from_slice(&[digit(byte >> 4), digit(byte & 15)]);
    }
}

/// Reads a UUID, with or without its dashes.
pub fn parse_uuid(text: &[u8]) -> Option<[u8; 16]> {
    let (mut digits, mut bytes) = (text.trim_ascii().iter().filter(|&&byte| byte != b'-'), [0; 16]);
    for byte in &mut bytes {
        *byte = hex_byte(&[*digits.next()?, *digits.next()?])?;
    }
    digits.next().is_none().then_some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_from_their_text() {
        let all: Vec<u8> = (0..=255).chain(*br"\x41").collect();
        let (mut text, mut bytes) = (Vec::new(), Vec::new());
        write_escaped(&all, &mut text);
        read_escaped(&text, &mut bytes);
        assert!(text.is_ascii() && bytes == all);
    }
}
