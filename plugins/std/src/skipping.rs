//! The parts of a mapper's `where` by which the host can skip folders, row groups and rows, before any mapper sees them.

use partita_sdk::Column;
use partita_sql::{Bounds, Expression, Name, Type, Wanted};
use partita_table::{Arena, Array, Batch, Field, Frame};
use serde::{Deserialize, Serialize};

use crate::expressions::Columns;

/// A mapper's `where`, and the columns that it surely reads just as they are stored.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Condition {
    text: String,
    /// The folded names that may mean something else than a stored column.
    hidden: Vec<Vec<u8>>,
}

/// Those parts of a condition that name only some columns.
#[derive(Default)]
pub struct Parts {
    expressions: Vec<Expression>,
    /// The indexes of the columns that they name.
    pub named: Vec<usize>,
    /// How many of them start the condition, with no other part before them.
    leading: usize,
    /// The indexes of the columns that those name.
    pub leading_named: Vec<usize>,
}

impl Condition {
    /// The condition of a mapper that has this `where` and these `columns`. The job changes the columns that are
    /// `hidden`. It gives `None` for a mistake, which the mapper will report.
    pub fn new<'a>(text: &str, columns: &[&str], hidden: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let computed = columns
            .iter()
            .map(|text| Some(Column::fold_name(partita_sql::parse(text).ok()?.name().as_bytes())));
        let hidden =
            computed.chain(hidden.map(|name| Some(Column::fold_name(name)))).collect::<Option<_>>()?;
        Some(Self { text: text.into(), hidden })
    }

    /// Its parts that name only these `columns`, unless it has none.
    pub fn parts(&self, columns: &[Column]) -> Option<Parts> {
        let (parsed, folded) = (
            partita_sql::parse(&self.text).ok()?,
            Vec::from_iter(columns.iter().map(|own| Column::fold_name(&own.name))),
        );
        let index_of = |name: &Name| {
            let own =
                Some(Column::fold_name(name.dotted().as_bytes())).filter(|own| !self.hidden.contains(own))?;
            let mut alike = (0..columns.len()).filter(|index| folded[*index] == own);
            alike.next().filter(|_| alike.next().is_none() && name.prefixes().count() == 1)
        };
        let mut scope = Columns::default();
        columns.iter().enumerate().for_each(|(index, column)| _ = scope.add(column.clone(), index));
        let mut parts = Parts::default();
        for (index, part) in parsed.syntax.conjuncts().into_iter().enumerate() {
            if let Some(named) = part.columns().into_iter().map(index_of).collect::<Option<Vec<_>>>()
                && !named.is_empty()
                && let Ok(expression) = partita_sql::compile(part, Wanted::Of(Type::Boolean), &mut scope)
            {
                if index == parts.leading {
                    parts.leading += 1;
                    parts.leading_named.extend(&named);
                }
                parts.expressions.push(expression);
                parts.named.extend(named);
            }
        }
        for named in [&mut parts.named, &mut parts.leading_named] {
            named.sort_unstable();
            named.dedup();
        }
        (!parts.named.is_empty()).then_some(parts)
    }
}

impl Parts {
    /// Whether they drop every row that has these fields. A row on which one fails is left for the mapper to reject.
    pub fn rule_out(&self, fields: &[Field], arena: &Arena) -> bool {
        let first_other = self
            .expressions
            .iter()
            .map(|part| part.holds(fields, arena))
            .find(|holds| !matches!(holds, Ok(true)));
        first_other.is_some_and(|holds| holds.is_ok())
    }

    /// The indexes of the rows that the leading ones keep, unless one of those fails on some row.
    pub fn select(&self, batch: &Batch) -> Option<Vec<u32>> {
        let (arena, mut has_failed) = (Arena::default(), false);
        let mut columns = vec![Array::Constant(Field::NULL); batch.arrays.len()];
        for &index in &self.leading_named {
            columns[index] = Array::of_arrow(batch.arrays[index].clone(), &arena);
        }
        let mut frame = Frame { columns, ids: (0..batch.rows as u32).collect(), source: &[] };
        for part in &self.expressions[..self.leading] {
            frame.retain(part.select(&frame, &arena, |_, _| has_failed = true));
        }
        (!has_failed).then_some(frame.ids)
    }

    /// Whether they drop every row within these bounds.
    pub fn rule_out_all(&self, columns: &[Bounds]) -> bool {
        !self.expressions.iter().all(|part| part.may_hold(columns, &Arena::default()))
    }
}
