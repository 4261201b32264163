//! The names of Hive's `name=value` folders. Hive, Spark, DuckDB, pyarrow and Polars all read them.

use std::fmt::Write;
use std::path::Path;

/// The value that stands for a null.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// Some readers take this for a null.
const OTHER_NULL: &str = "NULL";
/// The printable characters that Hive escapes.
const ESCAPED: &str = "\"#%'*/:=?\\{[]^";
/// The longest name of a folder that file systems allow, in bytes.
pub const MAX_FOLDER_LEN: usize = 255;

/// Appends `text` with Hive's escapes. With `disguise`, its first character is escaped too.
fn escape(text: &[u8], mut disguise: bool, name: &mut String) {
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            if std::mem::take(&mut disguise) || c.is_ascii_control() || ESCAPED.contains(c) {
                _ = write!(name, "%{:02X}", c as u32);
            } else {
                name.push(c);
            }
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(name, "%{byte:02X}"));
    }
}

/// The folder of the rows that have this value in this column.
pub fn folder(column: &[u8], value: Option<&[u8]>) -> String {
    let mut name = String::new();
    // Readers pass over a folder that starts with one of these.
    escape(column, matches!(column, [b'_' | b'.', ..]), &mut name);
    name.push('=');
    match value {
        Some(value) => {
            let looks_null = value == NULL.as_bytes() || value.eq_ignore_ascii_case(OTHER_NULL.as_bytes());
            escape(value, looks_null, &mut name);
        }
        None => name.push_str(NULL),
    }
    name
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some(&first) = text.first() {
        let digit = |at: usize| char::from(*text.get(at)?).to_digit(16);
        let escaped =
            digit(1).zip(digit(2)).filter(|_| first == b'%').map(|(high, low)| (high * 16 + low) as u8);
        bytes.push(escaped.unwrap_or(first));
        text = &text[if escaped.is_some() { 3 } else { 1 }..];
    }
    bytes
}

/// The column and the value that a folder's name holds, if it is one of Hive's.
pub fn parse(name: &[u8]) -> Option<(Vec<u8>, Option<Vec<u8>>)> {
    let equals = name.iter().position(|&byte| byte == b'=').filter(|at| *at > 0)?;
    let value = Some(&name[equals + 1..]).filter(|value| *value != NULL.as_bytes());
    Some((unescape(&name[..equals]), value.map(unescape)))
}

/// What the names in a path stand for. Programs differ in what they escape, so two folders may have the same.
pub fn values(path: &Path) -> Vec<(Vec<u8>, Option<Vec<u8>>)> {
    path.iter()
        .map(|name| name.as_encoded_bytes())
        .map(|name| parse(name).unwrap_or((name.into(), None)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_gives_back_its_column_and_value() {
        let cases: [(&str, Option<&[u8]>, &str); 8] = [
            ("city", Some("San José 北京".as_bytes()), "city=San José 北京"),
            ("a=b", Some(b"../x=1%:\n"), "a%3Db=..%2Fx%3D1%25%3A%0A"),
            ("x", None, "x=__HIVE_DEFAULT_PARTITION__"),
            ("x", Some(b"__HIVE_DEFAULT_PARTITION__"), "x=%5F_HIVE_DEFAULT_PARTITION__"),
            ("x", Some(b"NULL"), "x=%4EULL"),
            ("x", Some(b""), "x="),
            ("x", Some(b"\xff\0"), "x=%FF%00"),
            ("_id", Some(b"1"), "%5Fid=1"),
        ];
        for (column, value, name) in cases {
            assert_eq!(folder(column.as_bytes(), value), name);
            assert_eq!(parse(name.as_bytes()), Some((column.into(), value.map(Vec::from))));
        }
        assert_eq!(parse(b"x=100%"), Some((b"x".into(), Some(b"100%".into()))));
        assert_eq!([parse(b"data"), parse(b"=1")], [None, None]);
    }
}
