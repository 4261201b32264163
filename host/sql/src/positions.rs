//! Finds the place of a token in the text of an expression.

use std::ops::Range;

use sqlparser::parser::ParserError;
use sqlparser::tokenizer::{Location, Span};

use crate::Mistake;
use crate::limits::MAX_NESTING;

/// Turns the parser's lines and columns into bytes of the text.
pub(crate) struct Positions {
    /// For each line, where each character starts, and then where the line ends.
    lines: Vec<Vec<usize>>,
    len: usize,
}

impl Positions {
    pub fn new(text: &str) -> Self {
        let mut lines = vec![vec![0]];
        for (at, c) in text.char_indices() {
            lines.last_mut().into_iter().for_each(|line| line.push(at + c.len_utf8()));
            lines.extend((c == '\n').then(|| vec![at + 1]));
        }
        Self { lines, len: text.len() }
    }

    /// A location that is not in the text is its end.
    pub fn byte(&self, Location { line, column }: Location) -> usize {
        let line = self.lines.get((line as usize).wrapping_sub(1));
        line.and_then(|line| line.get((column as usize).wrapping_sub(1))).copied().unwrap_or(self.len)
    }

    pub fn bytes(&self, span: Span) -> Range<usize> {
        self.byte(span.start)..self.byte(span.end)
    }

    /// The parser gives the place only as part of its message.
    pub fn mistake(&self, error: ParserError) -> Mistake {
        let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error else {
            return too_nested(&(0..self.len));
        };
        let placed = message.rsplit_once(" at Line: ").and_then(|(cause, place)| {
            let (line, column) = place.split_once(", Column: ")?;
            Some((cause, self.byte(Location::new(line.parse().ok()?, column.parse().ok()?))))
        });
        let (cause, at) = placed.unwrap_or((&message, self.len));
        let cause = cause.replacen("Expected:", "expected", 1).replace("found: EOF", "found the end");
        Mistake::at(&(at..at), format_args!("this is not SQL: {}", cause.replace("found:", "found")))
    }
}

pub(crate) fn too_nested(span: &Range<usize>) -> Mistake {
    Mistake::at(span, format_args!("it is nested more than {MAX_NESTING} deep"))
}
