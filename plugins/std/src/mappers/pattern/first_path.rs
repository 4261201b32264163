//! Matches a regular expression along the first path that a backtracking engine would try.
//!
//! Patterns for logs are mostly literals and runs of one class, and nearly every line matches them with no
//! backtracking. When the first path succeeds, it is the very match that the `regex` crate would find. When it
//! fails, nothing is known, and the caller asks that crate. With the crate alone, a count of the URLs in a web log takes 2.5
//! times as long.

use std::ops::Range;

use memchr::memmem;
use regex_syntax::hir::{Class, Hir, HirKind, Look, Repetition};

/// The bytes of a class. Those above ASCII are in it only if every character above ASCII is.
type ByteSet = Box<[bool; 256]>;

enum Instruction {
    Literal(Box<[u8]>),
    /// As many characters of a class as there are, within these counts.
    Run {
        set: ByteSet,
        min: usize,
        max: usize,
    },
    /// As few characters of a class as reach the first place where this literal starts.
    Until {
        set: ByteSet,
        min: usize,
        literal: Box<[u8]>,
    },
    /// Notes the position as a group's start or end.
    Save(usize),
    Start,
    End,
    /// The first branch that matches, and the positions that the branches may note.
    Choice(Vec<Vec<Instruction>>, Range<usize>),
}

/// Why a path has failed.
#[derive(PartialEq)]
enum Failure {
    /// No other path through the same steps can succeed.
    Certain,
    Unknown,
}

/// A pattern that has such a path.
pub struct FirstPath {
    steps: Vec<Instruction>,
    /// What every match starts with, if that is a literal.
    prefix: Option<memmem::Finder<'static>>,
}

/// Stands for the start or the end of a group that took no part in the match.
pub const UNSET: usize = usize::MAX;

impl FirstPath {
    /// Gives `None` for a pattern with other parts, such as a repeated group or a word boundary.
    pub fn new(pattern: &str) -> Option<Self> {
        let steps = compile(&regex_syntax::parse(pattern).ok()?)?;
        let prefix = first_literal(&steps).map(|literal| memmem::Finder::new(literal).into_owned());
        Some(Self { steps, prefix })
    }

    /// Whether the path matches `text`, which is UTF-8. If so, group `n` is `positions[2n]..positions[2n + 1]`.
    #[inline]
    pub fn find(&self, text: &[u8], positions: &mut [usize]) -> bool {
        let start = self.prefix.as_ref().map_or(Some(0), |prefix| prefix.find(text));
        start.is_some_and(|start| follow(&self.steps, text, start, positions).is_ok())
    }
}

fn first_literal(steps: &[Instruction]) -> Option<&[u8]> {
    match steps.iter().find(|step| !matches!(step, Instruction::Save(_)))? {
        Instruction::Literal(literal) => Some(literal),
        _ => None,
    }
}

fn compile(hir: &Hir) -> Option<Vec<Instruction>> {
    let mut steps = Vec::new();
    append(hir, &mut steps)?;
    for index in 0..steps.len() {
        if let [Instruction::Until { literal, .. }, later @ ..] = &mut steps[index..] {
            *literal = first_literal(later)?.into();
        }
    }
    Some(steps)
}

fn append(hir: &Hir, steps: &mut Vec<Instruction>) -> Option<()> {
    match hir.kind() {
        HirKind::Empty => {}
        HirKind::Literal(literal) => steps.push(Instruction::Literal(literal.0.clone())),
        HirKind::Class(_) => steps.push(Instruction::Run { set: byte_set(hir)?, min: 1, max: 1 }),
        HirKind::Look(Look::Start) => steps.push(Instruction::Start),
        HirKind::Look(Look::End) => steps.push(Instruction::End),
        HirKind::Look(_) => return None,
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| append(part, steps))?,
        HirKind::Capture(group) => {
            steps.push(Instruction::Save(2 * group.index as usize));
            append(&group.sub, steps)?;
            steps.push(Instruction::Save(2 * group.index as usize + 1));
        }
        HirKind::Alternation(branches) => {
            steps.push(choice(branches.iter().map(compile).collect::<Option<_>>()?))
        }
        &HirKind::Repetition(Repetition { min, max, greedy, ref sub }) => {
            let (min, max) = (min as usize, max.map_or(usize::MAX, |max| max as usize));
            steps.push(match byte_set(sub) {
                Some(set) if greedy || min == max => Instruction::Run { set, min, max },
                Some(set) if min <= 1 && max == usize::MAX => {
                    Instruction::Until { set, min, literal: [].into() }
                }
                None if greedy && (min, max) == (0, 1) => choice(vec![compile(sub)?, Vec::new()]),
                _ => return None,
            });
        }
    }
    Some(())
}

fn choice(branches: Vec<Vec<Instruction>>) -> Instruction {
    let saved = branches.iter().flatten().filter_map(|step| match step {
        Instruction::Save(index) => Some(*index..index + 1),
        Instruction::Choice(_, saved) => Some(saved.clone()).filter(|saved| !saved.is_empty()),
        _ => None,
    });
    let saved = saved.reduce(|one, other| one.start.min(other.start)..one.end.max(other.end));
    Instruction::Choice(branches, saved.unwrap_or(0..0))
}

/// The set of a part that matches exactly one character.
fn byte_set(hir: &Hir) -> Option<ByteSet> {
    let ranges: Vec<_> = match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().map(|range| range.start()..=range.end()).collect()
        }
        HirKind::Literal(literal) => match *literal.0 {
            [byte] => vec![byte.into()..=byte.into()],
            _ => return None,
        },
        _ => return None,
    };
    let has_all_others = ranges.iter().any(|range| *range.start() <= '\u{80}' && *range.end() == char::MAX);
    Some(Box::new(std::array::from_fn(|byte| match char::from(byte as u8) {
        ascii @ ..'\u{80}' => ranges.iter().any(|range| range.contains(&ascii)),
        _ => has_all_others,
    })))
}

/// Takes the steps from `at`, and gives where they end.
fn follow(
    steps: &[Instruction],
    text: &[u8],
    mut at: usize,
    positions: &mut [usize],
) -> Result<usize, Failure> {
    // A failure is certain until a step has had more than one way to match.
    let mut failure = Failure::Certain;
    for step in steps {
        let rest = &text[at..];
        match step {
            Instruction::Literal(literal)
                if rest.len() >= literal.len() && literal.iter().zip(rest).all(|(a, b)| a == b) =>
            {
                at += literal.len();
            }
            &Instruction::Run { ref set, min, max } => {
                let within = &rest[..rest.len().min(max)];
                let len = within.iter().position(|byte| !set[usize::from(*byte)]).unwrap_or(within.len());
                // Above ASCII, a byte is not a character, and the set may be incomplete.
                let counts = min > 1 || max != usize::MAX;
                if within.get(len).is_some_and(|byte| !byte.is_ascii()) || counts && !within[..len].is_ascii()
                {
                    return Err(Failure::Unknown);
                } else if len < min {
                    return Err(failure);
                }
                (at, failure) = (at + len, if len > min { Failure::Unknown } else { failure });
            }
            Instruction::Until { set, min, literal } => {
                let len = min
                    + rest
                        .get(*min..)
                        .and_then(|rest| memmem::find(rest, literal))
                        .ok_or(Failure::Unknown)?;
                if !rest[..len].iter().all(|byte| set[usize::from(*byte)]) {
                    return Err(Failure::Unknown);
                }
                (at, failure) = (at + len, Failure::Unknown);
            }
            Instruction::Save(index) => positions[*index] = at,
            Instruction::Start if at == 0 => {}
            Instruction::End if rest.is_empty() => {}
            Instruction::Literal(_) | Instruction::Start | Instruction::End => return Err(failure),
            Instruction::Choice(branches, saved) => {
                let mut outcomes = branches.iter().map(|branch| {
                    positions[saved.clone()].fill(UNSET);
                    follow(branch, text, at, positions)
                });
                at = outcomes.find(|outcome| *outcome != Err(Failure::Certain)).unwrap_or(Err(failure))?;
                failure = Failure::Unknown;
            }
        }
    }
    Ok(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_it_finds_is_what_the_regex_crate_finds() {
        let parts = [
            "a",
            "b",
            " ",
            "é",
            "^",
            "$",
            r"(\S+)",
            r"(\w*)",
            "([^ ]+)",
            "(.*)",
            "(.*?)",
            "(.+?)",
            "(a{1,2})",
            "([^a]{2})",
            "(.)",
            "b?",
            "(ab|a|é)",
            "(?:(a+)b|(a))",
            "(?: (b+))?",
            "(?:(a)(b)?|(.))",
            r"(\d|[ab]+ )",
        ];
        let (mut random, mut found) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..400 {
            let pattern: String = (0..random.usize(1..5)).map(|_| random.choice(parts).unwrap()).collect();
            let Some(path) = FirstPath::new(&pattern) else { continue };
            let regex = regex::Regex::new(&pattern).unwrap();
            for _ in 0..100 {
                let text: String = (0..random.usize(..8))
                    .map(|_| random.choice(['a', 'a', 'b', ' ', 'é', '\u{a0}']).unwrap())
                    .collect();
                let mut positions = vec![7; 2 * regex.captures_len()];
                if path.find(text.as_bytes(), &mut positions) {
                    let groups = regex.captures(&text).unwrap_or_else(|| panic!("{pattern} in {text:?}"));
                    let expected = groups
                        .iter()
                        .skip(1)
                        .flat_map(|group| group.map_or([UNSET; 2], |group| [group.start(), group.end()]));
                    assert_eq!(positions[2..], expected.collect::<Vec<_>>(), "{pattern} in {text:?}");
                    found += 1;
                }
            }
        }
        assert!(found > 3000, "{found}");
    }
}
