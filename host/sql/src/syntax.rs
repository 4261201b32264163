//! An expression as it was written, with only what the language has.

use std::ops::Range;

use partita_table::DataType;

use crate::interval::Interval;
use crate::operators::{Arithmetic, Comparison};

/// A part of an expression.
#[derive(Debug)]
pub struct Syntax {
    pub(crate) kind: Kind,
    /// Its bytes in the text.
    pub span: Range<usize>,
    pub(crate) operands: Vec<Syntax>,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Null,
    Boolean(bool),
    Number(String),
    Text(String),
    Column(Name),
    Call(Call),
    Arithmetic(Arithmetic),
    Comparison(Comparison),
    And,
    Or,
    Not,
    IsNull,
    /// `IS NOT DISTINCT FROM`.
    NotDistinct,
    /// The operands are a time, and any factors of the interval that is added to it.
    AddInterval(Interval),
    /// The operands are a list, and an element's number.
    Element,
    /// A member of what is no column.
    Member(String),
    /// The operands are the value, and then the list.
    In,
    Between,
    /// The operands are any value to match, each condition with its result, and the result if none holds.
    Case {
        matches_value: bool,
    },
    Cast {
        to: DataType,
        is_try: bool,
    },
}

/// A column's name, and those of any members inside it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Name {
    /// What stands between the dots.
    pub parts: Vec<String>,
    /// Whether it is in double quotes, and so can only be a column.
    pub is_quoted: bool,
}

/// A call of a function. The operands of its syntax are its arguments.
#[derive(Debug)]
pub struct Call {
    /// The function's name, in lower case; or that of a plugin, a dot and that of its function.
    pub name: String,
    /// Whether its only argument is `*`.
    pub has_star: bool,
    /// Whether it has `DISTINCT`.
    pub is_distinct: bool,
    /// The condition of its `FILTER`.
    pub filter: Option<Box<Syntax>>,
}

impl Syntax {
    /// The call that it is, with its arguments.
    pub fn as_call(&self) -> Option<(&Call, &[Self])> {
        if let Kind::Call(call) = &self.kind { Some((call, &self.operands)) } else { None }
    }

    /// The column that it is.
    pub fn as_column(&self) -> Option<&Name> {
        if let Kind::Column(name) = &self.kind { Some(name) } else { None }
    }

    /// Shows `each` this part and those inside it. It answers whether to look inside a part.
    pub fn visit<'a>(&'a self, each: &mut impl FnMut(&'a Self) -> bool) {
        if each(self) {
            let filter = self.as_call().and_then(|(call, _)| call.filter.as_deref());
            self.operands.iter().chain(filter).for_each(|operand| operand.visit(each));
        }
    }

    /// A text that is the same for two parts only if they mean the same, wherever they stand.
    pub fn outline(&self) -> String {
        format!("{:?}({})", self.kind, Vec::from_iter(self.operands.iter().map(Self::outline)).join(","))
    }

    /// Every column that it names.
    pub fn columns(&self) -> Vec<&Name> {
        let mut names = Vec::new();
        self.visit(&mut |part| {
            names.extend(part.as_column());
            true
        });
        names
    }

    /// Whether it calls some function of one row, and nothing that the language lacks.
    pub fn calls_function(&self) -> bool {
        let mut names = Vec::new();
        self.visit(&mut |part| {
            names.extend(part.as_call().map(|(call, _)| &call.name));
            true
        });
        !names.is_empty() && names.iter().all(|name| name.contains('.') || crate::functions::exists(name))
    }

    /// The conditions that `AND` joins at its top, in order.
    pub fn conjuncts(&self) -> Vec<&Self> {
        let mut conjuncts = Vec::new();
        self.visit(&mut |part| {
            let is_and = matches!(part.kind, Kind::And);
            conjuncts.extend((!is_and).then_some(part));
            is_and
        });
        conjuncts
    }
}

impl Name {
    /// Its parts between dots.
    pub fn dotted(&self) -> String {
        self.parts.join(".")
    }

    /// Whether it is this word of the language, such as `filename`.
    pub fn is_word(&self, word: &str) -> bool {
        !self.is_quoted && matches!(&self.parts[..], [only] if only.eq_ignore_ascii_case(word))
    }

    /// It as an entry of a mapper's `key` would name it in JSON: a name, or a JSON pointer.
    pub fn entry(&self) -> String {
        match &self.parts[..] {
            [only] if !only.starts_with('/') => only.clone(),
            parts => {
                parts.iter().map(|part| format!("/{}", part.replace('~', "~0").replace('/', "~1"))).collect()
            }
        }
    }

    /// The name that has this [`entry`](Self::entry).
    pub fn of_entry(entry: &str) -> Self {
        let parts = match entry.strip_prefix('/') {
            Some(pointer) => {
                pointer.split('/').map(|part| part.replace("~1", "/").replace("~0", "~")).collect()
            }
            None => vec![entry.into()],
        };
        Self { parts, is_quoted: true }
    }

    /// Each name that its column may have, the longest first. The parts after it are members.
    pub fn prefixes(&self) -> impl Iterator<Item = Self> {
        (1..=self.parts.len()).rev().map(|len| Self {
            parts: self.parts[..len].to_vec(),
            is_quoted: self.is_quoted || len < self.parts.len(),
        })
    }
}
