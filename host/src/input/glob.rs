//! Parses globs, and matches file names against them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use regex::Regex;

/// Each pair of braces multiplies the paths to look for.
const MAX_ALTERNATIVES: usize = 10_000;

/// Whether a file or a folder of this name is left out when a folder is listed or a glob is matched. As in Spark, `_day=mon` is not.
pub fn is_passed_over(name: &OsStr) -> bool {
    match name.as_bytes() {
        [b'_', rest @ ..] => !rest.contains(&b'='),
        other => other.starts_with(b"."),
    }
}

/// Whether it has `*`, `?` or `[`.
pub fn has_wildcards(text: &OsStr) -> bool {
    text.as_bytes().iter().any(|byte| b"*?[".contains(byte))
}

/// A parsed glob. Braces are ordinary characters in it, since [`alternatives`] expands them first.
pub struct Glob {
    /// The path before the first wildcard.
    pub root: PathBuf,
    /// The rest of the path, from the first wildcard on.
    pub parts: Vec<Segment>,
}

/// What stands between two slashes of a glob.
pub enum Segment {
    Name(OsString),
    Pattern(Pattern),
    AnyFolders,
}

impl Glob {
    /// The glob for one path, whatever characters it has.
    pub fn literal(path: &Path) -> Self {
        Self { root: path.into(), parts: Vec::new() }
    }

    pub fn parse(glob: &Path) -> Result<Self, String> {
        let root: PathBuf = glob.iter().take_while(|part| !has_wildcards(part)).collect();
        let parts = glob.iter().skip_while(|part| !has_wildcards(part)).map(|part| match part {
            _ if part == "**" => Ok(Segment::AnyFolders),
            _ if has_wildcards(part) => Pattern::new(part).map(Segment::Pattern),
            _ => Ok(Segment::Name(part.into())),
        });
        Ok(Self { root, parts: parts.collect::<Result<_, _>>()? })
    }

    /// Whether the glob would search the folder that has this path relative to its root.
    pub fn enters(&self, folder: &Path) -> bool {
        reaches(&self.parts, &Vec::from_iter(folder), true)
    }

    /// Whether it finds the file that has this path relative to its root.
    pub fn matches(&self, file: &Path) -> bool {
        reaches(&self.parts, &Vec::from_iter(file), false)
    }

    /// How every path that it finds starts, relative to its root.
    pub fn start(&self) -> &str {
        if let Some(Segment::Pattern(pattern)) = self.parts.first() { &pattern.start } else { "" }
    }
}

/// Whether `parts` lead to `path` or to a folder above it. One that `may_go_on` need not have ended there.
fn reaches(parts: &[Segment], path: &[&OsStr], may_go_on: bool) -> bool {
    let Some((name, deeper)) = path.split_first() else {
        return may_go_on || parts.is_empty();
    };
    match parts {
        [] => !path.iter().any(|name| is_passed_over(name)),
        [Segment::Name(part), rest @ ..] => part == name && reaches(rest, deeper, may_go_on),
        [Segment::Pattern(pattern), rest @ ..] => pattern.matches(name) && reaches(rest, deeper, may_go_on),
        [Segment::AnyFolders, rest @ ..] => {
            reaches(rest, path, may_go_on) || !is_passed_over(name) && reaches(parts, deeper, may_go_on)
        }
    }
}

/// A name with wildcards.
pub struct Pattern {
    regex: Regex,
    asks_for_hidden: bool,
    /// What stands before its first wildcard.
    start: String,
}

impl Pattern {
    fn new(part: &OsStr) -> Result<Self, String> {
        let mut escaped = part.as_bytes().to_vec();
        for (at, sign) in signs(part.as_bytes()).into_iter().rev() {
            escaped.splice(at..=at, [b'[', sign, b']']);
        }
        let glob = GlobBuilder::new(&String::from_utf8_lossy(&escaped)).backslash_escape(false).build();
        let glob = glob.map_err(|fault| fault.kind().to_string())?;
        let regex = Regex::new(&over_characters(glob.regex())).map_err(|fault| fault.to_string())?;
        let start = part.to_string_lossy().split(['*', '?', '[']).next().unwrap_or_default().into();
        Ok(Self { regex, asks_for_hidden: is_passed_over(part), start })
    }

    pub fn matches(&self, name: &OsStr) -> bool {
        (self.asks_for_hidden || !is_passed_over(name)) && self.regex.is_match(&name.to_string_lossy())
    }
}

/// Rewrites a regex from globset to match whole characters. The original goes byte by byte, so its `?` and
/// `[北南]` would not match `北`.
fn over_characters(regex: &str) -> String {
    let mut bytes = b"(?s)".to_vec();
    let mut rest = regex.trim_start_matches("(?-u)");
    while let Some((before, escape)) = rest.split_once('\\') {
        bytes.extend(before.as_bytes());
        let code = escape.strip_prefix('x').and_then(|code| u8::from_str_radix(code.get(..2)?, 16).ok());
        match code {
            Some(byte) => bytes.push(byte),
            None => bytes.extend([b'\\', escape.as_bytes()[0]]),
        }
        rest = &escape[if code.is_some() { 3 } else { 1 }..];
    }
    String::from_utf8_lossy(&bytes).into_owned() + rest
}

/// The globs that `{a,b}` stands for, or none if there is no such choice. As in a shell, a choice may
/// hold slashes and other choices, and braces without a comma are no choice.
pub fn alternatives(glob: &Path) -> Result<Vec<PathBuf>, String> {
    let (mut open, mut done) = (vec![glob.as_os_str().as_bytes().to_vec()], Vec::new());
    if first_choice(&open[0]).is_none() {
        return Ok(done);
    }
    while let Some(glob) = open.pop() {
        if let Some(bounds) = first_choice(&glob) {
            let (before, after) = (&glob[..bounds[0]], &glob[bounds[bounds.len() - 1] + 1..]);
            open.extend(bounds.windows(2).map(|pair| [before, &glob[pair[0] + 1..pair[1]], after].concat()));
        } else {
            done.push(OsString::from_vec(glob).into());
        }
        if open.len() + done.len() > MAX_ALTERNATIVES {
            return Err(format!("its braces give more than {MAX_ALTERNATIVES} alternatives"));
        }
    }
    // An empty path would stand for the job's whole folder.
    done.retain(|glob| !glob.as_os_str().is_empty());
    Ok(done)
}

/// The offsets of the braces and commas of the leftmost choice.
fn first_choice(glob: &[u8]) -> Option<Vec<usize>> {
    let (mut unclosed, mut choices) = (Vec::new(), Vec::new());
    for (at, sign) in signs(glob) {
        if sign == b'{' {
            unclosed.push(vec![at]);
        } else if let Some(bounds) = unclosed.last_mut() {
            bounds.push(at);
            choices.extend(unclosed.pop_if(|_| sign == b'}').filter(|bounds| bounds.len() > 2));
        }
    }
    choices.into_iter().min()
}

/// The braces and commas outside `[...]`, with their offsets.
fn signs(glob: &[u8]) -> Vec<(usize, u8)> {
    let (mut signs, mut at) = (Vec::new(), 0);
    while let Some(&byte) = glob.get(at) {
        if b"{,}".contains(&byte) {
            signs.push((at, byte));
        } else if byte == b'[' {
            // The first member of a class may be `]`.
            let second = at + if matches!(glob.get(at + 1), Some(b'!' | b'^')) { 3 } else { 2 };
            at = (second..glob.len()).find(|at| glob[*at] == b']').unwrap_or(at);
        }
        at += 1;
    }
    signs
}
