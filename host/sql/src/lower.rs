//! Turns the parser's tree into [`Syntax`], and refuses all that the language lacks.

use std::ops::Range;

use partita_table::{DataType, Unit};
use sqlparser::ast::{
    self, AccessExpr, BinaryOperator, CastKind, CeilFloorKind, DateTimeField, DuplicateTreatment,
    ExactNumberInfo, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, InTarget, Subscript,
    TimezoneInfo, UnaryOperator,
};

use crate::interval::Interval;
use crate::limits::{MAX_DEPTH, MAX_DIGITS};
use crate::operators::{Arithmetic, Comparison};
use crate::positions::Positions;
use crate::syntax::Kind;
use crate::{Call, Mistake, Name, Syntax};

pub(crate) struct Lowering<'a> {
    pub positions: &'a Positions,
    /// The bytes of the whole text.
    pub whole: Range<usize>,
}

/// A part whose operands are still the parser's.
struct Outline<'e> {
    kind: Kind,
    operands: Vec<&'e Expr>,
    /// Its own bytes, if the parser knows them. Else it spans its operands.
    span: Option<Range<usize>>,
    is_negated: bool,
}

fn outline<'e>(kind: Kind, operands: impl IntoIterator<Item = &'e Expr>) -> Outline<'e> {
    Outline { kind, operands: operands.into_iter().collect(), span: None, is_negated: false }
}

fn plain_call(name: &str) -> Kind {
    Kind::Call(Call { name: name.into(), has_star: false, is_distinct: false, filter: None })
}

/// The `INTERVAL` that an expression is, and any factor that it is multiplied by.
fn as_interval(expression: &Expr) -> Option<(&ast::Interval, Option<&Expr>)> {
    match expression {
        Expr::Interval(interval) => Some((interval, None)),
        Expr::Nested(inner) => as_interval(inner),
        Expr::BinaryOp { left, op: BinaryOperator::Multiply, right } => match (&**left, &**right) {
            (Expr::Interval(interval), factor) | (factor, Expr::Interval(interval)) => {
                Some((interval, Some(factor)))
            }
            _ => None,
        },
        _ => None,
    }
}

impl Lowering<'_> {
    /// Lowers a part that has `depth` others around it.
    pub fn lower(&self, expression: &Expr, depth: usize) -> Result<Syntax, Mistake> {
        if depth > MAX_DEPTH {
            let message = format!("it has a chain of more than {MAX_DEPTH} operators: write a list with IN");
            return Err(Mistake::at(&self.whole, message));
        }
        let Outline { kind, operands, span, is_negated } = match expression {
            Expr::Nested(inner) => return self.lower(inner, depth + 1),
            Expr::TypedString(typed) => return self.typed_constant(typed),
            Expr::CompoundFieldAccess { root, access_chain } => {
                return self.access(root, access_chain, depth);
            }
            Expr::Function(function) => self.call(function, depth)?,
            other => self.outline(other)?,
        };
        let mut lowered = Vec::new();
        for operand in operands {
            lowered.push(self.lower(operand, depth + 1)?);
        }
        let spans = || lowered.iter().map(|operand| &operand.span);
        let around = spans().map(|span| span.start).min().zip(spans().map(|span| span.end).max());
        let span = span.or(around.map(|(start, end)| start..end)).unwrap_or(self.whole.clone());
        let syntax = Syntax { kind, span: span.clone(), operands: lowered };
        Ok(if is_negated { Syntax { kind: Kind::Not, span, operands: vec![syntax] } } else { syntax })
    }

    #[inline(never)]
    fn outline<'e>(&self, expression: &'e Expr) -> Result<Outline<'e>, Mistake> {
        let negated = |is_negated: &bool, outline| Outline { is_negated: *is_negated, ..outline };
        let is_plain =
            |field: &CeilFloorKind| *field == CeilFloorKind::DateTimeField(DateTimeField::NoDateTime);
        Ok(match expression {
            Expr::Identifier(name) => self.column(std::slice::from_ref(name)),
            Expr::CompoundIdentifier(names) => self.column(names),
            Expr::Value(value) => self.constant(value)?,
            Expr::BinaryOp { left, op: op @ (BinaryOperator::Plus | BinaryOperator::Minus), right }
                if let Some(interval) = as_interval(right) =>
            {
                self.interval(left, *op == BinaryOperator::Minus, interval)?
            }
            Expr::BinaryOp { left, op: BinaryOperator::Plus, right }
                if let Some(interval) = as_interval(left) =>
            {
                self.interval(right, false, interval)?
            }
            Expr::AtTimeZone { timestamp, time_zone } => {
                outline(plain_call("AT TIME ZONE"), [&**timestamp, time_zone])
            }
            Expr::IsNotDistinctFrom(left, right) => outline(Kind::NotDistinct, [&**left, right]),
            Expr::IsDistinctFrom(left, right) => negated(&true, outline(Kind::NotDistinct, [&**left, right])),
            Expr::BinaryOp { left, op, right } => outline(self.binary(op)?, [&**left, right]),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => outline(Kind::Not, [&**expr]),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => outline(plain_call("-"), [&**expr]),
            Expr::UnaryOp { op: UnaryOperator::Plus, expr } => outline(plain_call("+"), [&**expr]),
            Expr::IsNull(inner) => outline(Kind::IsNull, [&**inner]),
            Expr::IsNotNull(inner) => negated(&true, outline(Kind::IsNull, [&**inner])),
            Expr::In { expr, target: InTarget::List(list), negated: is_negated, global: false } => {
                negated(is_negated, outline(Kind::In, [&**expr].into_iter().chain(list)))
            }
            Expr::Between { expr, negated: is_negated, low, high } => {
                negated(is_negated, outline(Kind::Between, [&**expr, low, high]))
            }
            Expr::Like { negated: is_negated, any: false, expr, pattern, escape_char: None } => {
                negated(is_negated, outline(plain_call("LIKE"), [&**expr, pattern]))
            }
            Expr::ILike { negated: is_negated, any: false, expr, pattern, escape_char: None } => {
                negated(is_negated, outline(plain_call("ILIKE"), [&**expr, pattern]))
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                let branches = conditions.iter().flat_map(|when| [&when.condition, &when.result]);
                let operands = operand.as_deref().into_iter().chain(branches).chain(else_result.as_deref());
                outline(Kind::Case { matches_value: operand.is_some() }, operands)
            }
            Expr::Cast { kind, expr, data_type, format: None } => {
                let is_try = matches!(kind, CastKind::TryCast | CastKind::SafeCast);
                outline(Kind::Cast { to: self.data_type(data_type)?, is_try }, [&**expr])
            }
            Expr::Ceil { expr, field } if is_plain(field) => outline(plain_call("ceil"), [&**expr]),
            Expr::Floor { expr, field } if is_plain(field) => outline(plain_call("floor"), [&**expr]),
            Expr::Substring { expr, substring_from: Some(from), substring_for, .. } => {
                outline(plain_call("substr"), [&**expr, from].into_iter().chain(substring_for.as_deref()))
            }
            Expr::Trim { trim_where: None, trim_what: None, expr, trim_characters } => {
                outline(plain_call("trim"), [&**expr].into_iter().chain(trim_characters.iter().flatten()))
            }
            Expr::Interval(_) => {
                let message =
                    "an INTERVAL is added to a time or taken from one, as in `b > a + INTERVAL 1 HOUR`";
                return Err(Mistake::at(&self.whole, message));
            }
            Expr::Extract { .. } => {
                return Err(self.lacks("EXTRACT", ": call year(), month(), day(), hour() or minute()"));
            }
            other => return Err(self.lacks(&other.to_string(), "")),
        })
    }

    fn interval<'e>(
        &self,
        time: &'e Expr,
        is_taken: bool,
        (written, factor): (&'e ast::Interval, Option<&'e Expr>),
    ) -> Result<Outline<'e>, Mistake> {
        let unit = written.leading_field.as_ref().filter(|_| written.last_field.is_none());
        let unit = unit.map(ToString::to_string).unwrap_or_default();
        let (text, count) = match &*written.value {
            Expr::Value(value) if let ast::Value::SingleQuotedString(text) = &value.value => (&**text, None),
            count => ("1", Some(count)),
        };
        let interval =
            Interval::parse(&format!("{text} {unit}")).map_err(|why| Mistake::at(&self.whole, why))?;
        let kind = Kind::AddInterval(if is_taken { interval.negated() } else { interval });
        Ok(outline(kind, [time].into_iter().chain(count).chain(factor)))
    }

    /// Lowers elements and members, as in `orders[1].id`.
    #[inline(never)]
    fn access(&self, root: &Expr, chain: &[AccessExpr], depth: usize) -> Result<Syntax, Mistake> {
        let mut whole = self.lower(root, depth + chain.len())?;
        for step in chain {
            let span = whole.span.clone();
            whole = match (step, &mut whole.kind) {
                (AccessExpr::Dot(Expr::Identifier(part)), Kind::Column(name)) => {
                    name.parts.push(part.value.clone());
                    whole
                }
                (AccessExpr::Dot(Expr::Identifier(part)), _) => {
                    Syntax { kind: Kind::Member(part.value.clone()), span, operands: vec![whole] }
                }
                (AccessExpr::Subscript(Subscript::Index { index }), _) => Syntax {
                    kind: Kind::Element,
                    span,
                    operands: vec![whole, self.lower(index, depth + chain.len())?],
                },
                (other, _) => return Err(self.lacks(&other.to_string(), "")),
            };
        }
        Ok(whole)
    }

    fn lacks(&self, what: &str, hint: &str) -> Mistake {
        let what = &what[..what.floor_char_boundary(80)];
        Mistake::at(&self.whole, format_args!("the language has no `{what}`{hint}"))
    }

    fn column(&self, names: &[Ident]) -> Outline<'static> {
        let parts = names.iter().map(|name| name.value.clone()).collect();
        let name = Name { parts, is_quoted: names[0].quote_style.is_some() };
        let span = self.positions.bytes(names[0].span.union(&names[names.len() - 1].span));
        Outline { span: Some(span), ..outline(Kind::Column(name), []) }
    }

    fn constant(&self, value: &ast::ValueWithSpan) -> Result<Outline<'static>, Mistake> {
        let kind = match &value.value {
            ast::Value::Null => Kind::Null,
            ast::Value::Boolean(boolean) => Kind::Boolean(*boolean),
            ast::Value::Number(digits, false) => Kind::Number(digits.replace('_', "")),
            ast::Value::SingleQuotedString(text) | ast::Value::EscapedStringLiteral(text) => {
                Kind::Text(text.clone())
            }
            other => return Err(self.lacks(&other.to_string(), "")),
        };
        Ok(Outline { span: Some(self.positions.bytes(value.span)), ..outline(kind, []) })
    }

    #[inline(never)]
    fn typed_constant(&self, typed: &ast::TypedString) -> Result<Syntax, Mistake> {
        let (kind, span) = (self.constant(&typed.value)?.kind, self.positions.bytes(typed.value.span));
        let operands = vec![Syntax { kind, span: span.clone(), operands: Vec::new() }];
        Ok(Syntax {
            kind: Kind::Cast { to: self.data_type(&typed.data_type)?, is_try: false },
            span,
            operands,
        })
    }

    fn binary(&self, operator: &BinaryOperator) -> Result<Kind, Mistake> {
        Ok(match operator {
            BinaryOperator::Plus => Kind::Arithmetic(Arithmetic::Add),
            BinaryOperator::Minus => Kind::Arithmetic(Arithmetic::Subtract),
            BinaryOperator::Multiply => Kind::Arithmetic(Arithmetic::Multiply),
            BinaryOperator::Divide => Kind::Arithmetic(Arithmetic::Divide),
            BinaryOperator::DuckIntegerDivide => Kind::Arithmetic(Arithmetic::Quotient),
            BinaryOperator::Modulo => Kind::Arithmetic(Arithmetic::Remainder),
            BinaryOperator::Eq => Kind::Comparison(Comparison::Equal),
            BinaryOperator::NotEq => Kind::Comparison(Comparison::Unequal),
            BinaryOperator::Lt => Kind::Comparison(Comparison::Less),
            BinaryOperator::LtEq => Kind::Comparison(Comparison::AtMost),
            BinaryOperator::Gt => Kind::Comparison(Comparison::Greater),
            BinaryOperator::GtEq => Kind::Comparison(Comparison::AtLeast),
            BinaryOperator::And => Kind::And,
            BinaryOperator::Or => Kind::Or,
            BinaryOperator::StringConcat => plain_call("||"),
            other => return Err(self.lacks(&other.to_string(), "")),
        })
    }

    #[inline(never)]
    fn call<'e>(&self, function: &'e ast::Function, depth: usize) -> Result<Outline<'e>, Mistake> {
        // A plugin's name is that of its file, so its letter case counts.
        let name = match &function.name.0[..] {
            [_] => function.name.to_string().to_lowercase(),
            parts => Vec::from_iter(parts.iter().filter_map(|part| Some(&*part.as_ident()?.value))).join("."),
        };
        let own = function.name.0.last().and_then(|part| part.as_ident());
        let span = own.map_or(self.whole.clone(), |own| self.positions.bytes(own.span));
        let refuse = |message: &str| Err(Mistake::at(&span, message));
        let FunctionArguments::List(list) = &function.args else {
            return refuse("this is a word of SQL: put a column of that name in double quotes");
        };
        if function.over.is_some() {
            return refuse(
                "leave out OVER: in std.window, the key is the partition, and the mapper's `order` sorts it",
            );
        } else if !list.clauses.is_empty() || !function.within_group.is_empty() {
            return refuse("a call has no clauses: the mapper's `order` sorts a key's rows");
        } else if function.null_treatment.is_some() || function.parameters != FunctionArguments::None {
            return refuse("a call has only its arguments, DISTINCT and FILTER");
        }
        let has_star = list.args == [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)];
        let mut operands = Vec::new();
        for argument in list.args.iter().filter(|_| !has_star) {
            let FunctionArg::Unnamed(FunctionArgExpr::Expr(argument)) = argument else {
                return refuse("an argument is an expression, with no name");
            };
            operands.push(argument);
        }
        let filter = function
            .filter
            .as_deref()
            .map(|filter| self.lower(filter, depth + 1).map(Box::new))
            .transpose()?;
        let is_distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
        Ok(Outline {
            span: Some(span),
            ..outline(Kind::Call(Call { name, has_star, is_distinct, filter }), operands)
        })
    }

    fn data_type(&self, written: &ast::DataType) -> Result<DataType, Mistake> {
        use ast::DataType as Sql;
        let unknown = || {
            let known = "BOOLEAN, TINYINT, SMALLINT, INTEGER, BIGINT, DECIMAL(P,S), DOUBLE, DATE, TIMESTAMP, \
                         TIMESTAMPTZ and VARCHAR";
            Mistake::at(&self.whole, format_args!("there is no cast to {written}, only to {known}"))
        };
        Ok(match written {
            Sql::Bool | Sql::Boolean => DataType::Boolean,
            Sql::TinyInt(None) => DataType::Signed(8),
            Sql::SmallInt(None) => DataType::Signed(16),
            Sql::Int(None) | Sql::Integer(None) => DataType::Signed(32),
            Sql::BigInt(None) | Sql::Int64 => DataType::Signed(64),
            Sql::Double(ExactNumberInfo::None) | Sql::DoublePrecision => DataType::Float(64),
            Sql::Decimal(size) | Sql::Numeric(size) => {
                let (precision, scale) = match *size {
                    ExactNumberInfo::None => (18, 3),
                    ExactNumberInfo::Precision(precision) => (precision, 0),
                    ExactNumberInfo::PrecisionAndScale(precision, scale) => (precision, scale as u64),
                };
                let fits = (1..=MAX_DIGITS.into()).contains(&precision) && scale <= precision;
                fits.then_some(DataType::Decimal(precision as u8, scale as u8)).ok_or_else(unknown)?
            }
            Sql::Date => DataType::Date,
            Sql::Timestamp(None, zone) => DataType::Timestamp(
                Unit::Micros,
                matches!(zone, TimezoneInfo::Tz | TimezoneInfo::WithTimeZone),
            ),
            Sql::Varchar(_) | Sql::Text | Sql::String(None) => DataType::String,
            _ => return Err(unknown()),
        })
    }
}
