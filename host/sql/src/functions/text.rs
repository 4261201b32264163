//! The functions of text. Those that count or change characters need UTF-8, and the others take any bytes.

use std::io::Write;

use memchr::memmem;
use partita_sdk::{Error, Result};
use sha2::Digest;
use unicode_normalization::UnicodeNormalization;

use crate::limits::MAX_TEXT_LEN;
use crate::{Arena, Value};

pub(super) fn bytes<'a>(argument: &Value<'a>) -> &'a [u8] {
    argument.text().unwrap_or_default()
}

fn string<'a>(argument: &Value<'a>) -> Result<&'a str> {
    str::from_utf8(bytes(argument)).map_err(|_| {
        Error::reject(format_args!(
            "{argument} is not UTF-8 text; pass --encoding, or set input.encoding, if the file is in another one"
        ))
    })
}

pub(super) fn check_len(len: usize) -> Result {
    let message = format_args!("the text would have more than {} MiB", MAX_TEXT_LEN >> 20);
    if len > MAX_TEXT_LEN { Err(Error::reject(message)) } else { Ok(()) }
}

fn from_chars(chars: impl Iterator<Item = char>, arena: &Arena) -> Value<'_> {
    Value::Text(
        arena.text(|text| chars.for_each(|c| text.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()))),
    )
}

pub fn concat<'a>(arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    check_len(arguments.iter().map(|argument| bytes(argument).len()).sum())?;
    Ok(Value::Text(
        arena.text(|text| arguments.iter().for_each(|argument| text.extend_from_slice(bytes(argument)))),
    ))
}

/// Each character stays one, as in DuckDB.
pub fn lower<'a>(arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    Ok(from_chars(string(&arguments[0])?.chars().map(|c| c.to_lowercase().next().unwrap_or(c)), arena))
}

pub fn upper<'a>(arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    let upper = |c: char| match (c, c.to_uppercase()) {
        ('ß', _) => 'ẞ',
        (_, mut upper) if upper.len() == 1 => upper.next().unwrap_or(c),
        _ => c,
    };
    Ok(from_chars(string(&arguments[0])?.chars().map(upper), arena))
}

pub fn nfc_normalize<'a>(arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    Ok(from_chars(string(&arguments[0])?.nfc(), arena))
}

/// Without a second argument, it takes spaces of any width, but no tabs or line breaks.
pub fn trim<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    let is_space = |c: char| c.is_whitespace() && !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}');
    let (text, unwanted) = (string(&arguments[0])?, arguments.get(1).map(string).transpose()?);
    Ok(Value::Text(
        text.trim_matches(|c| unwanted.map_or(is_space(c), |unwanted| unwanted.contains(c))).as_bytes(),
    ))
}

pub fn length<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    Ok((string(&arguments[0])?.chars().count() as i64).into())
}

/// The characters in the range that `pick` gives for their count. It may reach beyond either end.
fn slice<'a>(argument: &Value<'a>, pick: impl Fn(i128) -> (i128, i128)) -> Result<Value<'a>> {
    let text = string(argument)?;
    let count = text.chars().count();
    let (start, end) = pick(count as i128);
    let [start, end] = [start, end].map(|index| match index.clamp(0, count as i128) as usize {
        index if count == text.len() => index,
        index => text.char_indices().nth(index).map_or(text.len(), |(at, _)| at),
    });
    Ok(Value::Text(&text.as_bytes()[start..end.max(start)]))
}

pub fn substr<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    let (from, len) = (i128::from(arguments[1].whole()?), arguments.get(2).map(Value::whole).transpose()?);
    slice(&arguments[0], |count| {
        let start = if from < 0 { count + from } else { from - 1 };
        let end = len.map_or(count.max(start), |len| start + i128::from(len));
        (start.min(end), start.max(end))
    })
}

pub fn left<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    let len = i128::from(arguments[1].whole()?);
    slice(&arguments[0], |count| (0, if len < 0 { count + len } else { len }))
}

pub fn right<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    let len = i128::from(arguments[1].whole()?);
    slice(&arguments[0], |count| (if len < 0 { -len } else { count - len }, count))
}

/// A text that is cut to the wanted length, and the characters that fill it up to that.
fn padded<'a>(arguments: &[Value<'a>]) -> Result<(&'a str, impl Iterator<Item = char> + use<'a>)> {
    let (text, filler) = (string(&arguments[0])?, string(&arguments[2])?);
    let len = usize::try_from(arguments[1].whole()?).unwrap_or(0);
    let missing = len.saturating_sub(text.chars().count());
    if missing > 0 && filler.is_empty() {
        return Err(Error::reject(format_args!("{} cannot be padded with the empty string", arguments[0])));
    }
    check_len(missing.div_ceil(filler.chars().count().max(1)).saturating_mul(filler.len()))?;
    let end = text.char_indices().nth(len).map_or(text.len(), |(end, _)| end);
    Ok((&text[..end], filler.chars().cycle().take(missing)))
}

pub fn lpad<'a>(arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    padded(arguments).map(|(text, padding)| from_chars(padding.chain(text.chars()), arena))
}

pub fn rpad<'a>(arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    padded(arguments).map(|(text, padding)| from_chars(text.chars().chain(padding), arena))
}

/// A hash in hexadecimal.
pub fn digest<'a, D: Digest>(arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    let hash = D::digest(bytes(&arguments[0]));
    Ok(Value::Text(arena.text(|text| hash.iter().for_each(|byte| _ = write!(text, "{byte:02x}")))))
}

/// The pieces of the first argument between the second. With an empty one, they are its characters.
fn pieces<'a>(arguments: &[Value<'a>]) -> Result<Vec<&'a [u8]>> {
    let (text, separator, mut start) = (bytes(&arguments[0]), bytes(&arguments[1]), 0);
    if separator.is_empty() {
        return Ok(string(&arguments[0])?.split_inclusive(|_| true).map(str::as_bytes).collect());
    }
    let ends = memmem::find_iter(text, separator).chain([text.len()]);
    Ok(ends.map(|end| &text[std::mem::replace(&mut start, end + separator.len())..end]).collect())
}

pub fn replace<'a>(arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    if bytes(&arguments[1]).is_empty() {
        return Ok(Value::Text(bytes(&arguments[0])));
    }
    let (pieces, new) = (pieces(arguments)?, bytes(&arguments[2]));
    check_len(pieces.iter().map(|piece| piece.len() + new.len()).sum())?;
    Ok(Value::Text(arena.copy(&pieces.join(new))))
}

pub fn split_part<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    let (pieces, number) = (pieces(arguments)?, arguments[2].whole()?);
    let index = usize::try_from(if number < 0 { pieces.len() as i64 + number } else { number - 1 });
    Ok(Value::Text(index.ok().and_then(|index| pieces.get(index)).copied().unwrap_or_default()))
}

pub fn string_split<'a>(arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    let pieces = pieces(arguments)?;
    Ok(Value::List(arena.list(pieces.len(), |index| Value::Text(pieces[index]))))
}

pub fn starts_with<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    Ok(Value::Boolean(bytes(&arguments[0]).starts_with(bytes(&arguments[1]))))
}

pub fn ends_with<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    Ok(Value::Boolean(bytes(&arguments[0]).ends_with(bytes(&arguments[1]))))
}

pub fn contains<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    Ok(Value::Boolean(memmem::find(bytes(&arguments[0]), bytes(&arguments[1])).is_some()))
}

pub fn like<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    let (text, pattern) = (bytes(&arguments[0]), bytes(&arguments[1]));
    let after_char =
        |at: usize| at + 1 + text[at + 1..].iter().take_while(|byte| *byte & 0xc0 == 0x80).count();
    // Only the latest `%` need ever take more, so the time is at most the product of the lengths.
    let (mut at, mut next, mut retry) = (0, 0, None);
    while at < text.len() {
        match (pattern.get(next), retry) {
            (Some(b'%'), _) => (next, retry) = (next + 1, Some((at, next + 1))),
            (Some(b'_'), _) => (at, next) = (after_char(at), next + 1),
            (Some(byte), _) if *byte == text[at] => (at, next) = (at + 1, next + 1),
            (_, Some((from, resumed))) => {
                (at, next, retry) = (after_char(from), resumed, Some((after_char(from), resumed)))
            }
            (_, None) => return Ok(Value::Boolean(false)),
        }
    }
    Ok(Value::Boolean(pattern[next..].iter().all(|byte| *byte == b'%')))
}

pub fn ilike<'a>(arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    like(&[lower(&arguments[..1], arena)?, lower(&arguments[1..], arena)?], arena)
}
