//! An expression that is ready for rows.

use partita_sdk::{Column, Error, Result, Type as Kind};
use partita_table::{Array, DataType, Frame, kept_rows};

use crate::bind::{Typed, bind};
use crate::cast::Target;
use crate::digits::Digits;
use crate::kernels::Memo;
use crate::node::Node;
use crate::{
    Arena, Bounds, Field, Fields, Mistake, Operands, Row, Scope, Small, Syntax, Type, Usage, Value, json,
};

/// What the user of an expression needs it to give.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// Whatever fits in a field.
    Any,
    /// Whatever fits in a field, for a column of which later expressions have this usage.
    For(Usage),
    /// A value of this type.
    Of(Type),
    /// A number, or a condition that counts as 1 or 0.
    Number,
    /// Something with [elements](Expression::elements).
    List,
}

/// A compiled expression, and whether it calls a plugin.
#[derive(Debug)]
pub struct Expression(Typed, bool);

/// Binds `syntax` to the columns of `scope`.
pub fn compile(syntax: &Syntax, wanted: Wanted, scope: &mut dyn Scope) -> Result<Expression, Mistake> {
    let usage = match wanted {
        Wanted::For(usage) => usage,
        Wanted::Of(Type::Text) => Usage::Text,
        Wanted::Any | Wanted::List => Usage::Any,
        Wanted::Of(_) | Wanted::Number => Usage::Value,
    };
    let typed = bind(syntax, usage, scope)?;
    Ok(Expression::of(match (wanted, typed.own_type) {
        (Wanted::Number, Type::Boolean) => typed.cast(Target::Number, Type::Number)?,
        (Wanted::Number, _) => typed.asked(Type::Number)?,
        (Wanted::Of(wanted), _) => typed.asked(wanted)?,
        (Wanted::List, _) => typed.listed()?,
        (Wanted::Any | Wanted::For(_), Type::List) => typed.asked(Type::Text)?,
        (Wanted::Any | Wanted::For(_), _) => typed,
    }))
}

impl Expression {
    fn of(typed: Typed) -> Self {
        let calls_plugin = typed.node.calls_plugin();
        Self(typed, calls_plugin)
    }

    /// Runs `work`, in which rows of this frame are evaluated, once any plugins have had them as batches.
    pub fn prepared<T>(&self, frame: &Frame, arena: &Arena, work: impl FnOnce() -> T) -> T {
        if !self.1 {
            return work();
        }
        self.0.node.prepare(frame, &Vec::from_iter(0..frame.rows() as u32), arena);
        let result = work();
        self.0.node.forget();
        result
    }

    /// Its values by a kernel, unless it calls a plugin, which a kernel would call for each row alone.
    fn kernel(&self, frame: &Frame, arena: &Arena) -> Option<Vec<Small>> {
        if self.1 { None } else { self.0.node.kernel(frame, arena) }
    }

    /// The same for an expression of doubles, with `NaN` for a null.
    fn doubles(&self, frame: &Frame, arena: &Arena) -> Option<Vec<f64>> {
        if self.1 || self.0.own_type != Type::Double { None } else { self.0.node.doubles(frame, arena) }
    }

    /// What it gives.
    pub fn own_type(&self) -> Type {
        self.0.own_type
    }

    /// The same expression, for a use that asks for this type.
    pub fn asked(self, wanted: Type) -> Result<Self, Mistake> {
        self.0.asked(wanted).map(Self::of)
    }

    /// Its value, if that is the same for every row.
    pub fn constant(&self) -> Option<Value<'_>> {
        self.0.node.constant()
    }

    /// A column for its values.
    pub fn column(&self, name: &[u8]) -> Column {
        by_value(match &self.0.column {
            Some(column) => Column { name: name.into(), in_key: false, descending: false, ..column.clone() },
            None => self.column_with(self.0.digits, name),
        })
    }

    /// A column for a sum of its values.
    pub fn sum_column(&self, name: &[u8]) -> Column {
        self.column_with(self.0.digits.map(Digits::summed), name)
    }

    /// A column for its values and those of an `other` of its type.
    pub fn column_beside(&self, other: &Self, name: &[u8]) -> Column {
        self.column_with(self.0.digits.zip(other.0.digits).map(|(ours, theirs)| ours.meet(theirs)), name)
    }

    fn column_with(&self, digits: Option<Digits>, name: &[u8]) -> Column {
        digits
            .and_then(Digits::decimal)
            .map_or_else(|| self.0.own_type.column(name), |decimal| decimal.column(name))
    }

    /// A column for its [elements](Self::elements).
    pub fn element_column(&self, name: &[u8]) -> Column {
        by_value(self.0.element_column(name))
    }

    /// Its value for one row. An error rejects the row.
    #[inline(always)]
    pub fn eval<'a>(&'a self, row: &(impl Fields<'a> + ?Sized), arena: &'a Arena) -> Result<Value<'a>> {
        self.0.node.eval(row, arena)
    }

    /// Whether it is true for one row.
    #[inline(always)]
    pub fn holds<'a>(&'a self, row: &(impl Fields<'a> + ?Sized), arena: &'a Arena) -> Result<bool> {
        self.eval(row, arena).map(|value| value.is_true())
    }

    /// Whether it may be true for one of some rows, whose `columns` have these bounds.
    pub fn may_hold(&self, columns: &[Bounds], arena: &Arena) -> bool {
        self.0.node.may_give(true, columns, arena)
    }

    /// The indexes of the rows for which it is true. `fail` gets the index and the error of each that has no value.
    pub fn select(&self, frame: &Frame, arena: &Arena, mut fail: impl FnMut(usize, Error)) -> Vec<u32> {
        let Some(conditions) = self.kernel(frame, arena) else {
            let holds = |row: &u32| {
                let row = *row as usize;
                self.holds(&Row(frame, row), arena).map_err(|error| fail(row, error)).unwrap_or(false)
            };
            return self.prepared(frame, arena, || (0..frame.rows() as u32).filter(holds).collect());
        };
        kept_rows(conditions.iter().map(|condition| *condition == Small::TRUE))
    }

    /// Its values as a column of this type. `fail` gets the index and the error of each row that has none.
    pub fn array<'f>(
        &self,
        frame: &Frame,
        data_type: &DataType,
        arena: &'f Arena,
        mut fail: impl FnMut(usize, Error),
    ) -> Array<'f> {
        if let Some(values) = self.kernel(frame, arena) {
            return array_of(&values, data_type, arena);
        } else if *data_type == DataType::Float(64)
            && let Some(values) = self.doubles(frame, arena)
        {
            return Array::of_words(values.clone(), |row| !values[row].is_nan(), data_type);
        }
        self.prepared(frame, arena, || match &self.0.node {
            Node::Plugin(call) if let Some(values) = call.values(frame) => Array::of_arrow(values, arena),
            _ => {
                let value = |row| {
                    self.eval(&Row(frame, row), arena)
                        .map_err(|error| fail(row, error))
                        .unwrap_or(Value::Null)
                };
                Array::Fields(
                    (0..frame.rows()).map(value).map(|value| value.field_of(data_type, arena)).collect(),
                )
            }
        })
    }

    /// Its values for an accumulator, unless some row has none.
    pub fn operands<'a>(&'a self, frame: &'a Frame, arena: &'a Arena) -> Option<Operands<'a>> {
        // Collecting into an `Option` copies each value twice more, which takes longer than to find it.
        let values = || {
            let mut values = Vec::with_capacity(frame.rows());
            for row in 0..frame.rows() {
                let Ok(value) = self.eval(&Row(frame, row), arena) else { return None };
                values.push(value);
            }
            Some(values)
        };
        match self.kernel(frame, arena) {
            Some(small) => Some(Operands::Small(small)),
            None if let Some(doubles) = self.doubles(frame, arena) => Some(Operands::Doubles(doubles)),
            None => Option::map(self.prepared(frame, arena, values), Operands::Any),
        }
    }

    /// The elements of its value for one row.
    pub fn elements<'a>(
        &'a self,
        row: &(impl Fields<'a> + ?Sized),
        arena: &'a Arena,
    ) -> Result<Vec<Field<'a>>> {
        json::elements(self.eval(row, arena)?, arena)
    }
}

/// In a key, a computed number or time groups and sorts by its value.
fn by_value(column: Column) -> Column {
    Column { by_value: matches!(column.kind, Kind::Number | Kind::Date | Kind::Time), ..column }
}

/// The column of this type that has these values.
fn array_of<'f>(values: &[Small], data_type: &DataType, arena: &'f Arena) -> Array<'f> {
    let limit = match *data_type {
        DataType::Signed(64) | DataType::Date => Some(u64::MAX),
        DataType::Decimal(precision @ ..=18, _) => Some(10_u64.pow(precision.into())),
        _ => None,
    };
    let (is_valid, counts) = (|row: usize| values[row] != Small::NULL, values.iter().map(|own| own.count()));
    if let Some((limit, tag)) = limit.zip(Small::tag_of(data_type))
        && values
            .iter()
            .all(|own| own.tag() == tag && own.count().unsigned_abs() < limit || *own == Small::NULL)
    {
        return match data_type {
            DataType::Date => Array::of_words(counts.map(|days| days as i32).collect(), is_valid, data_type),
            _ => Array::of_words(counts.collect(), is_valid, data_type),
        };
    }
    // Text is dear to make, and what names a folder or a group has few values.
    let mut memo = Memo::new(values.len());
    let field =
        |own: &Small| memo.get(u64::from_le_bytes(own.to_bytes()), || own.value().field_of(data_type, arena));
    Array::Fields(values.iter().map(field).collect())
}
