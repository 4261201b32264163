//! A mistake in an expression, and how it is shown.

use std::fmt::Display;
use std::ops::Range;

use partita_sdk::Error;

/// How many characters are shown on each side of a mistake's start.
const SHOWN_CHARS: usize = 60;
/// A name is suggested if it is at least this much like the one that was written.
const LEAST_LIKENESS: f64 = 0.75;

/// Why an expression cannot be used.
#[derive(Debug)]
pub enum Mistake {
    /// These bytes of its text are wrong, for this reason.
    At(Range<usize>, String),
    /// Its scope has failed.
    Other(Error),
}

impl Mistake {
    /// A mistake at these bytes of the text.
    pub fn at(span: &Range<usize>, message: impl Display) -> Self {
        Self::At(span.clone(), message.to_string())
    }

    /// The error of the `option` that holds `text`. It has a caret under the mistake.
    pub fn in_option(self, option: &str, text: &str) -> Error {
        let (span, message) = match self {
            Self::At(span, message) => (span, message),
            Self::Other(error) => return error,
        };
        let (before, rest) = text.split_at(text.floor_char_boundary(span.start));
        let flat = |c: char| if c.is_control() { ' ' } else { c };
        let skipped = before.chars().count().saturating_sub(SHOWN_CHARS);
        let shown =
            String::from_iter(before.chars().skip(skipped).chain(rest.chars().take(SHOWN_CHARS)).map(flat));
        let marked = rest[..rest.floor_char_boundary(span.len())].chars().count().clamp(1, SHOWN_CHARS);
        let (indent, carets) = (" ".repeat(before.chars().count() - skipped), "^".repeat(marked));
        Error::option(option, format_args!("{message}\n    {shown}\n    {indent}{carets}"))
    }
}

impl From<Error> for Mistake {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// The one of `names` that is most like `written`, if any is much like it.
pub fn nearest<'a>(written: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |name: &str| strsim::jaro_winkler(&written.to_lowercase(), &name.to_lowercase());
    let best = names.into_iter().map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(likeness, _)| *likeness >= LEAST_LIKENESS).map(|(_, name)| name)
}
