//! The names in an output folder. Users' scripts depend on them, so none may ever change.

use std::fmt::Write;
use std::ops::RangeInclusive;

use sha2::{Digest, Sha256};

pub use super::file_name::*;
use partita_runtime::error::{Error, Result};
use partita_runtime::limits::MAX_NAME_LEN;
use partita_runtime::text;

pub const SUCCESS: &str = "_SUCCESS";
pub const MANIFEST: &str = "_manifest.json";

/// The longest name of a key's folder, in bytes. A longer one is truncated, and ends in a hash.
const MAX_KEY_FOLDER_LEN: usize = 200;
/// How much of a long key's SHA-256 its name ends in.
const HASH_BYTES: usize = 16;

/// The world's scripts, without their blank, invisible and direction-changing characters. This is a table
/// because `char::is_alphabetic` changes with each version of Unicode.
const SCRIPTS: &[RangeInclusive<char>] = &[
    '\u{c0}'..='\u{d6}', // Latin
    '\u{d8}'..='\u{f6}',
    '\u{f8}'..='\u{2af}',
    '\u{386}'..='\u{5f2}', // Greek to Hebrew
    '\u{620}'..='\u{6d5}', // Arabic
    '\u{6ee}'..='\u{6ff}',
    '\u{710}'..='\u{7f5}',   // Syriac to N'Ko
    '\u{900}'..='\u{10ff}',  // Devanagari to Georgian
    '\u{1200}'..='\u{167f}', // Ethiopic to Canadian syllabics
    '\u{1780}'..='\u{17b3}', // Khmer
    '\u{17b6}'..='\u{17e9}',
    '\u{1820}'..='\u{18aa}', // Mongolian
    '\u{1e00}'..='\u{1ffc}', // more Latin and Greek
    '\u{2d30}'..='\u{2d67}', // Tifinagh
    '\u{3005}'..='\u{3007}', // Han
    '\u{3041}'..='\u{3096}', // kana and Bopomofo
    '\u{30a1}'..='\u{312f}',
    '\u{3400}'..='\u{4dbf}', // Han and Yi
    '\u{4e00}'..='\u{a48c}',
    '\u{ac00}'..='\u{d7a3}',   // Hangul
    '\u{20000}'..='\u{2ebe0}', // more Han
];

/// Whether a character may stand for itself at byte `at` of a name. Punctuation may not lead: it
/// would hide the name, or make it look like a flag.
fn is_plain(at: usize, c: char) -> bool {
    if c.is_ascii() {
        c.is_ascii_alphanumeric() || (at > 0 && matches!(c, '-' | '_' | '.' | '=' | '@'))
    } else {
        SCRIPTS.iter().any(|script| script.contains(&c))
    }
}

/// Checks the name that a plugin gave to a named output.
pub fn output_name(name: &[u8]) -> Result<&str> {
    let problem = match str::from_utf8(name) {
        _ if name.len() > MAX_NAME_LEN => format!("it is longer than {MAX_NAME_LEN} bytes"),
        Ok("") => "it is empty".into(),
        Ok(name) if name.eq_ignore_ascii_case(PART) => "the job's main output has that name".into(),
        Ok(name) if name.char_indices().all(|(at, c)| is_plain(at, c)) => return Ok(name),
        _ => "a name starts with a letter or a digit, and goes on with those or any of - _ . = @".into(),
    };
    Err(Error::failed(format!("`{}` cannot name an output: {problem}", text::excerpt(name))))
}

/// The folder of a key: one safe, visible name that no other key and no file of a result has.
pub fn key_folder(key: Option<&[u8]>) -> String {
    let key = match key {
        // In every other name, two hexadecimal digits follow a `%`.
        None => return "%none".into(),
        Some([]) => return "%empty".into(),
        Some(key) => key,
    };
    let mut name = String::new();
    let mut truncated_len = 0;
    let mut add = |bytes: &[u8], plain: Option<char>| {
        match plain {
            Some(c) => name.push(c),
            None => bytes.iter().for_each(|byte| _ = write!(name, "%{byte:02X}")),
        }
        if name.len() < MAX_KEY_FOLDER_LEN - 2 * HASH_BYTES {
            truncated_len = name.len();
        }
    };
    let file_dash = dash_of_file_name(key);
    let mut at = 0;
    // One byte more than fits is enough to tell that the name is too long.
    for chunk in key[..key.len().min(MAX_KEY_FOLDER_LEN + 1)].utf8_chunks() {
        for c in chunk.valid().chars() {
            let end = at + c.len_utf8();
            // Some disks drop a dot from the end of a name.
            let plain = is_plain(at, c) && Some(at) != file_dash && !(c == '.' && end == key.len());
            add(&key[at..end], plain.then_some(c));
            at = end;
        }
        for byte in chunk.invalid() {
            add(&[*byte], None);
            at += 1;
        }
    }
    if name.len() > MAX_KEY_FOLDER_LEN {
        name.truncate(truncated_len);
        name.push('~');
        Sha256::digest(key)[..HASH_BYTES].iter().for_each(|byte| _ = write!(name, "{byte:02x}"));
    }
    name
}

/// The offset of the last dash, if the key could be taken for the name of a text file of the result.
fn dash_of_file_name(key: &[u8]) -> Option<usize> {
    let key = str::from_utf8(key).ok().filter(|key| key.len() <= MAX_KEY_FOLDER_LEN)?;
    let dash = key.rfind('-')?;
    FileName::parse(&key.to_ascii_lowercase())
        .filter(|name| name.side != Side::Unstated)
        .filter(|name| {
            name.extension.is_empty() && name.batch == 0 && name.revision == 0 && name.sequence.is_none()
        })
        .map(|_| dash)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn the_names_of_keys_never_change() {
        let names: [(&[u8], &str); 15] = [
            (b"part-00000", "part-00000"),
            (b"", "%empty"),
            (b"%none", "%25none"),
            (b"../x", "%2E.%2Fx"),
            (b".", "%2E"),
            (b"etc.", "etc%2E"),
            (b"_SUCCESS", "%5FSUCCESS"),
            (b"-rf", "%2Drf"),
            (b"day=2024-02-29", "day=2024-02-29"),
            (b"a b\t\0\xff~", "a%20b%09%00%FF%7E"),
            (b"errors-r-00000", "errors-r%2D00000"),
            (b"errors-M-00000.gz", "errors-M%2D00000.gz"),
            ("北京Zürichहिन्दी".as_bytes(), "北京Zürichहिन्दी"),
            ("a\u{202e}\u{3164}".as_bytes(), "a%E2%80%AE%E3%85%A4"),
            ("e\u{301}".as_bytes(), "e%CC%81"),
        ];
        for (key, name) in names {
            assert_eq!(key_folder(Some(key)), name);
        }
        assert_eq!(key_folder(None), "%none");
        assert_eq!(key_folder(Some(&[b'a'; 200])), "a".repeat(200));
        // The digest of a million times `a` is a test vector of FIPS 180-2.
        let hashed = "a".repeat(167) + "~cdc76e5c9914fb9281a1c7e284d73e67";
        assert_eq!(key_folder(Some(&vec![b'a'; 1_000_000])), hashed);
    }

    #[test]
    fn any_key_has_a_safe_visible_name_of_its_own() {
        let pieces = ["a", "-r", "-00000", ".", "/", "%", "2F", "_", "~", "北", "\0", &"x".repeat(97)];
        let mut random = fastrand::Rng::with_seed(1);
        let mut owners = HashMap::new();
        for _ in 0..20_000 {
            let mut key: Vec<u8> =
                (0..random.usize(..7)).flat_map(|_| pieces[random.usize(..pieces.len())].bytes()).collect();
            key.truncate(key.len().saturating_sub(random.usize(..2)));
            let name = key_folder(Some(&key));
            assert!((1..=MAX_KEY_FOLDER_LEN).contains(&name.len()), "{name}");
            assert!(!name.starts_with(['.', '_', '-']) && !name.contains(['/', '\0']), "{name}");
            assert!(FileName::parse(&name).is_none_or(|file| file.sequence.is_some() || file.batch > 0));
            assert_eq!(*owners.entry(name).or_insert(key.clone()), key);
        }
    }

    #[test]
    fn no_script_holds_a_blank_or_steers_a_terminal() {
        let all: String = SCRIPTS.iter().cloned().flatten().collect();
        assert!(!all.contains(char::is_whitespace));
        assert!(text::printable(&all) == all);
    }

    #[test]
    fn a_named_output_needs_a_safe_visible_name() {
        for name in ["errors", "2024-01", "a_b.csv", "北京"] {
            assert_eq!(output_name(name.as_bytes()).unwrap(), name);
        }
        for name in ["", "part", "PART", "../x", "a/b", ".a", "_a", "-a", "a b", "a\n", &"a".repeat(129)] {
            assert!(output_name(name.as_bytes()).is_err(), "{name}");
        }
    }
}
