//! The functions of regular expressions, which are written as for DuckDB's RE2.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use partita_sdk::{Error, Result};
use regex::bytes::{Captures, Regex};

use super::PatternBody;
use super::text::{bytes, check_len};
use crate::{Arena, Value};

/// The length of the part at the start of `text`: an escape, a named class in a class, or a character.
fn part_len(text: &str, in_class: bool) -> usize {
    let mut chars = text.chars();
    let (first, second) = (chars.next().map_or(0, char::len_utf8), chars.next().map_or(0, char::len_utf8));
    match text.as_bytes() {
        [b'\\', b'p' | b'P' | b'x', b'{', ..] => text.find('}').map_or(text.len(), |end| end + 1),
        [b'\\', ..] => first + second,
        [b'[', b':', ..] if in_class => text.find(":]").filter(|end| *end > 1).map_or(1, |end| end + 2),
        _ => first,
    }
}

/// Whether `text` starts with a count of repetitions, such as `{2}` or `{2,5}`.
fn starts_with_count(text: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let rest = text[1..].trim_start_matches(is_digit);
    rest.len() + 1 < text.len()
        && rest.strip_prefix(',').map_or(rest, |most| most.trim_start_matches(is_digit)).starts_with('}')
}

/// Escapes what is a plain character to RE2, and an operator to the `regex` crate.
pub fn from_re2(written: &str) -> String {
    /// What the part before was, in a class.
    #[derive(Clone, Copy, PartialEq)]
    enum Before {
        Opening,
        Character,
        Dash,
        Range,
    }
    let (mut pattern, mut rest, mut class) = (String::new(), written, None);
    while !rest.is_empty() {
        let (mut part, mut after) = rest.split_at(part_len(rest, class.is_some()));
        let mut is_plain = false;
        match (part, class) {
            (r"\Q", None) => {
                ((part, after), is_plain) = (after.split_once(r"\E").unwrap_or((after, "")), true)
            }
            ("{", None) => is_plain = !starts_with_count(rest),
            ("[", None) => {
                (part, after) = rest.split_at(if after.starts_with('^') { 2 } else { 1 });
                class = Some(Before::Opening);
            }
            ("]", Some(before)) if before != Before::Opening => class = None,
            ("-", Some(Before::Character)) if !after.starts_with(']') => class = Some(Before::Dash),
            (_, Some(before)) => {
                let is_set = part.len() > 1 && part.starts_with('[')
                    || part.len() > 1
                        && part.starts_with('\\')
                        && "dDsSwWpP".contains(&part[1..part.ceil_char_boundary(2)]);
                class =
                    Some(if before == Before::Dash || is_set { Before::Range } else { Before::Character });
                is_plain = part.len() == 1;
            }
            _ => {}
        }
        match part {
            r"\<" | r"\>" if !is_plain => pattern += &part[1..],
            _ if is_plain => pattern += &regex::escape(part),
            _ => pattern += part,
        }
        rest = after;
    }
    pattern
}

/// Compiles a regular expression once for each thread, since each split has its own mapper.
pub fn compile(written: &str) -> Result<Rc<Regex>, String> {
    thread_local! {
        static CACHE: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
    }
    CACHE.with_borrow_mut(|cache| {
        if let Some(known) = cache.get(written) {
            return Ok(known.clone());
        }
        let regex = Regex::new(&from_re2(written)).map_err(|error| {
            let error = error.to_string();
            format!(
                "this is not a regular expression: {}",
                error.lines().last().unwrap_or_default().trim_start_matches("error: ")
            )
        })?;
        Ok(cache.entry(written.into()).or_insert(regex.into()).clone())
    })
}

pub fn matches<'a>(pattern: &Regex, arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    Ok(Value::Boolean(pattern.is_match(bytes(&arguments[0]))))
}

fn group_index(pattern: &Regex, arguments: &[Value]) -> Result<usize> {
    let number = arguments.get(2).map_or(Ok(0), Value::whole)?;
    let index = usize::try_from(number).ok().filter(|index| *index < pattern.captures_len());
    index.ok_or_else(|| Error::reject(format_args!("the regular expression has no group {number}")))
}

pub fn extract<'a>(pattern: &Regex, arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    let found = match group_index(pattern, arguments)? {
        0 => pattern.find(bytes(&arguments[0])),
        index => pattern.captures(bytes(&arguments[0])).and_then(|groups| groups.get(index)),
    };
    Ok(Value::Text(found.map_or(&[], |found| found.as_bytes())))
}

pub fn extract_all<'a>(pattern: &Regex, arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    let (text, index) = (bytes(&arguments[0]), group_index(pattern, arguments)?);
    let group =
        |groups: Captures<'a>| groups.get(index).map_or(Value::Null, |found| Value::Text(found.as_bytes()));
    let found: Vec<_> = match index {
        0 => pattern.find_iter(text).map(|found| Value::Text(found.as_bytes())).collect(),
        _ => pattern.captures_iter(text).map(group).collect(),
    };
    Ok(Value::List(arena.copy(&found)))
}

/// The pattern and the body of a `regexp_replace` with these options.
pub fn replacer(written: &str, options: &str) -> Result<(Rc<Regex>, PatternBody), String> {
    if let Some(unknown) = options.chars().find(|option| !"gis".contains(*option)) {
        return Err(format!("regexp_replace() has no option {unknown:?}, only g, i and s"));
    }
    let flags = String::from_iter(
        ['i', 's'].iter().filter(|flag| options.contains(**flag)).map(|flag| format!("(?{flag})")),
    );
    let body: PatternBody = match options.contains('g') {
        true => |pattern, arguments, arena| replace(pattern, arguments, usize::MAX, arena),
        false => |pattern, arguments, arena| replace(pattern, arguments, 1, arena),
    };
    Ok((compile(&(flags + written))?, body))
}

/// Replaces at `most` so many matches. In the replacement, `\1` is a group and `\\` a backslash.
fn replace<'a>(pattern: &Regex, arguments: &[Value<'a>], most: usize, arena: &'a Arena) -> Result<Value<'a>> {
    let (text, mut replaced, mut copied) = (bytes(&arguments[0]), Vec::new(), 0);
    for groups in pattern.captures_iter(text).take(most) {
        replaced.extend_from_slice(&text[copied..groups.get_match().start()]);
        copied = groups.get_match().end();
        let mut replacement = bytes(&arguments[2]).iter();
        while let Some(&byte) = replacement.next() {
            match (byte == b'\\').then(|| replacement.next()) {
                None | Some(Some(b'\\')) => replaced.push(byte),
                Some(Some(digit @ b'0'..=b'9')) if usize::from(digit - b'0') < groups.len() => {
                    replaced
                        .extend(groups.get((digit - b'0').into()).iter().flat_map(|group| group.as_bytes()));
                    check_len(replaced.len())?;
                }
                _ => {
                    let message = "has a backslash that is neither doubled nor before the number of a group";
                    return Err(Error::reject(format_args!("the replacement {} {message}", arguments[2])));
                }
            }
        }
        check_len(replaced.len())?;
    }
    replaced.extend_from_slice(&text[copied..]);
    Ok(Value::Text(arena.copy(&replaced)))
}
