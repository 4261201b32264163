//! Has `sqlparser` parse an expression, within the limits.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use sqlparser::dialect::{Dialect, DuckDbDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use crate::limits::{MAX_NESTING, MAX_WORDS};
use crate::lower::Lowering;
use crate::positions::{Positions, too_nested};
use crate::{Mistake, Syntax};

/// An expression, and the name after its `AS`.
#[derive(Debug)]
pub struct Parsed {
    /// All that was written.
    pub text: String,
    /// The expression.
    pub syntax: Syntax,
    /// The name after `AS`.
    pub alias: Option<String>,
}

impl Parsed {
    /// The name of its column: its alias, or else what was written.
    pub fn name(&self) -> String {
        let own = || self.syntax.as_column().map_or_else(|| self.text.trim().into(), |name| name.dotted());
        self.alias.clone().unwrap_or_else(own)
    }
}

/// DuckDB's dialect, with its precedence of `||`, which the parser's own binds as tightly as `*`.
#[derive(Debug)]
struct Language;

impl Dialect for Language {
    fn dialect(&self) -> TypeId {
        TypeId::of::<DuckDbDialect>()
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_'
    }

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    fn supports_comma_separated_trim(&self) -> bool {
        true
    }

    fn supports_numeric_literal_underscores(&self) -> bool {
        true
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        let is_concat = parser.peek_token_ref().token == Token::StringConcat;
        is_concat.then(|| Ok(self.prec_value(Precedence::PlusMinus) - 1))
    }
}

/// Parses an expression, or gives the one that this process has already made of `text`.
pub fn parse(text: &str) -> Result<Arc<Parsed>, Mistake> {
    /// It is emptied at this size, so that it cannot grow without end.
    const MOST_CACHED: usize = 10_000;
    static CACHE: Mutex<BTreeMap<String, Arc<Parsed>>> = Mutex::new(BTreeMap::new());
    let mut cache = CACHE.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    if let Some(parsed) = cache.get(text) {
        return Ok(parsed.clone());
    } else if cache.len() == MOST_CACHED {
        cache.clear();
    }
    Ok(cache.entry(text.into()).or_insert(Arc::new(parse_anew(text)?)).clone())
}

fn parse_anew(text: &str) -> Result<Parsed, Mistake> {
    let positions = Positions::new(text);
    let tokens = Tokenizer::new(&Language, text).tokenize_with_location();
    let tokens = tokens.map_err(|error| positions.mistake(error.into()))?;
    check_size(&tokens, &positions)?;
    // The parser also goes a level down for each operator that binds more tightly than the one before.
    let mut parser =
        Parser::new(&Language).with_recursion_limit(4 * MAX_NESTING).with_tokens_with_locations(tokens);
    let mut read = || {
        let expression = parser.parse_expr()?;
        let alias = parser.parse_keyword(Keyword::AS).then(|| parser.parse_identifier()).transpose()?;
        match parser.peek_token_ref() {
            TokenWithSpan { token: Token::EOF, .. } => Ok((expression, alias)),
            found => parser.expected_ref("an operator, or AS and a name", found),
        }
    };
    let (expression, alias) = read().map_err(|error| positions.mistake(error))?;
    let syntax = Lowering { positions: &positions, whole: 0..text.len() }.lower(&expression, 0)?;
    Ok(Parsed { text: text.into(), syntax, alias: alias.map(|alias| alias.value) })
}

/// Refuses what would make too deep a tree, and subqueries, which the parser would try in many ways.
fn check_size(tokens: &[TokenWithSpan], positions: &Positions) -> Result<(), Mistake> {
    let (mut nesting, mut words, mut previous) = (0_usize, 0, &Token::Comma);
    for TokenWithSpan { token, span } in tokens {
        let span = positions.bytes(*span);
        match token {
            Token::Whitespace(_) => continue,
            Token::Comma | Token::Number(..) | Token::SingleQuotedString(_) => {}
            Token::Minus if *previous == Token::Comma => {}
            _ => words += 1,
        }
        match token {
            Token::LParen | Token::LBracket => nesting += 1,
            Token::RParen | Token::RBracket => nesting = nesting.saturating_sub(1),
            Token::Word(word) if word.keyword == Keyword::SELECT => {
                return Err(Mistake::at(
                    &span,
                    "an expression has no SELECT: give just what would follow it",
                ));
            }
            _ => {}
        }
        if nesting > MAX_NESTING {
            return Err(too_nested(&span));
        } else if words > MAX_WORDS {
            return Err(Mistake::at(&span, format_args!("it has more than {MAX_WORDS} names and operators")));
        }
        previous = token;
    }
    Ok(())
}
