//! Prepares the user's text for messages. What comes out cannot control a terminal.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const EXCERPT_BYTES: usize = 120;

/// Puts `bytes` on one line, with control characters and invalid UTF-8 as escapes.
pub fn printable(bytes: impl AsRef<[u8]>) -> String {
    let mut shown = String::new();
    for chunk in bytes.as_ref().utf8_chunks() {
        for c in chunk.valid().chars() {
            if c.is_control() || reorders_text(c) {
                shown.extend(c.escape_default());
            } else {
                shown.push(c);
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(shown, "\\x{byte:02x}");
        }
    }
    shown
}

/// As [`printable`], but line ends stay.
pub fn printable_lines(bytes: impl AsRef<[u8]>) -> String {
    Vec::from_iter(bytes.as_ref().split(|byte| *byte == b'\n').map(printable)).join("\n")
}

/// Whether `c` is a Unicode line separator or a bidirectional control, which can disguise a message.
fn reorders_text(c: char) -> bool {
    matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// As [`printable`], but a long key or record is shortened to its start and its length.
pub fn excerpt(bytes: &[u8]) -> String {
    if bytes.len() <= EXCERPT_BYTES {
        return printable(bytes);
    }
    format!("{}... ({} bytes)", printable(&bytes[..EXCERPT_BYTES]), bytes.len())
}

/// As [`printable`], for a path.
pub fn path(path: &Path) -> String {
    printable(path.as_os_str().as_bytes())
}

/// The name that `wrong` is most likely a typo for, if any is close.
pub fn nearest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    names
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&wrong, name), name))
        .filter(|(similarity, _)| *similarity > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// The entries of a list between commas. A comma in these `brackets` divides nothing.
pub fn list_entries(list: &str, brackets: [char; 2]) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |c| {
        depth += i32::from(c == brackets[0]) - i32::from(c == brackets[1]);
        c == ',' && depth <= 0
    })
}

/// A value of the host's own types as one line of JSON.
pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("numbers and strings always serialize")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_steers_a_terminal_survives() {
        assert_eq!(printable(b"a\x1b[2J\n\xff\xc2\x9b"), r"a\u{1b}[2J\n\xff\u{9b}");
        assert_eq!(printable("北京\u{202e}"), r"北京\u{202e}");
    }

    #[test]
    fn only_a_close_name_is_offered() {
        assert_eq!(nearest("prefixs", ["file", "prefixes"]), Some("prefixes"));
        assert_eq!(nearest("zzz", ["file", "prefixes"]), None);
    }
}
