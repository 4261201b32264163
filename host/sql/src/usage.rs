//! What an expression needs of each column: its value, or its text. They differ where a file writes `13.02.2024` or `12,50`.

use std::collections::BTreeSet;

use partita_sdk::Column;
use partita_table::{DataType, Written};
use serde::{Deserialize, Serialize};

use crate::operators::Comparison;
use crate::syntax::Kind;
use crate::{Name, Parsed, Syntax, functions};

/// What is needed of a part of an expression.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Usage {
    /// It is only passed on, counted or tested for null.
    #[default]
    Any,
    /// Its value.
    Value,
    /// Its value, to be ordered against a constant that is no plain number or ISO date.
    AgainstText,
    /// Its text, as the file writes it.
    Text,
}

/// Whether a constant is a plain number, or starts as an ISO date does.
fn is_standard(constant: &str) -> bool {
    matches!(constant.as_bytes(), [b'0'..=b'9', _, _, _, b'-', ..])
        || Written::parse(constant.as_bytes()).is_some()
}

impl Syntax {
    /// What it needs of the operand with this index, where `own` is needed of itself.
    pub(crate) fn usage_of(&self, index: usize, own: Usage) -> Usage {
        let is_text = |part: &Self| matches!(&part.kind, Kind::Text(text) if !is_standard(text));
        let compared =
            |against_text| if self.operands.iter().any(is_text) { against_text } else { Usage::Value };
        match &self.kind {
            Kind::Comparison(Comparison::Equal | Comparison::Unequal) | Kind::In | Kind::NotDistinct => {
                compared(Usage::Text)
            }
            Kind::Comparison(_) | Kind::Between => compared(Usage::AgainstText),
            Kind::Case { matches_value } => {
                let is_result = |index: usize| {
                    index + 1 == self.operands.len() || index > 0 && index % 2 != usize::from(*matches_value)
                };
                let has_text =
                    self.operands.iter().enumerate().any(|(index, part)| !is_result(index) && is_text(part));
                match (is_result(index), has_text) {
                    (true, _) => own,
                    (false, true) => Usage::Text,
                    (false, false) => Usage::Value,
                }
            }
            Kind::Cast { to: DataType::String, .. } => Usage::Text,
            Kind::IsNull | Kind::Member(_) => Usage::Any,
            Kind::Call(call) => match &*call.name {
                "coalesce" | "nullif" | "first" | "last" | "lag" => own,
                "least" | "greatest" | "min" | "max" => own.max(Usage::Value),
                "string_agg" | "concat" => Usage::Text,
                "count" => Usage::Any,
                name if functions::takes_text(name, index) => Usage::Text,
                _ => Usage::Value,
            },
            _ => Usage::Value,
        }
    }

    fn visit_usages<'a>(&'a self, own: Usage, each: &mut impl FnMut(&'a Name, Usage)) {
        self.as_column().into_iter().for_each(|name| each(name, own));
        let filter = self.as_call().and_then(|(call, _)| call.filter.as_deref());
        filter.into_iter().for_each(|filter| filter.visit_usages(Usage::Value, each));
        for (index, operand) in self.operands.iter().enumerate() {
            operand.visit_usages(self.usage_of(index, own), each);
        }
    }
}

/// What the rest of a job needs of columns, by their folded names. It is gathered from the job's end to its start.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usages(BTreeSet<(Vec<u8>, Usage)>);

impl Usages {
    /// Notes one use of a column.
    pub fn add(&mut self, name: &[u8], usage: Usage) {
        self.0.insert((Column::fold_name(name), usage));
    }

    /// Notes the uses of an expression, which comes before those that have been noted. It gives what those need of it.
    pub fn add_earlier(&mut self, expression: &Parsed) -> Usage {
        let own = expression.alias.as_ref().map_or(Usage::Any, |alias| self.of(alias.as_bytes()));
        expression.syntax.visit_usages(own, &mut |name, usage| self.add(name.dotted().as_bytes(), usage));
        own
    }

    /// What is needed of a column. Its text comes first, since that can still be cast.
    pub fn of(&self, name: &[u8]) -> Usage {
        let name = Column::fold_name(name);
        self.0
            .range((name.clone(), Usage::Any)..=(name, Usage::Text))
            .next_back()
            .map_or(Usage::Any, |(_, usage)| *usage)
    }
}
