//! Binds syntax to columns, and settles the type of every part.

use std::cmp::Ordering;
use std::ops::Range;

use partita_sdk::Column;
use partita_table::call::Callable;
use partita_table::{DataType, InferredType, time};

use crate::cast::{Target, read_number};
use crate::digits::Digits;
use crate::functions::Function;
use crate::mistake::nearest;
use crate::node::{Node, search_order};
use crate::operators::Arithmetic;
use crate::reading::Reading;
use crate::syntax::Kind;
use crate::{Arena, Call, Field, Mistake, Name, Syntax, Type, Usage, Value, functions, json, plugin_call};

/// How many columns an error lists.
const SHOWN_NAMES: usize = 20;

/// A column, and the index of its field in each row.
pub struct Found {
    /// What [`Fields::field`](crate::Fields::field) is asked for.
    pub index: usize,
    /// Its name and type.
    pub column: Column,
}

/// What the names in an expression stand for.
pub trait Scope {
    /// The column with all of this name, if there is one.
    fn column(&mut self, name: &Name) -> partita_sdk::Result<Option<Found>>;

    /// Like [`column`](Self::column), for a scope whose answer depends on how the column is used.
    fn column_for(&mut self, name: &Name, _usage: Usage) -> partita_sdk::Result<Option<Found>> {
        self.column(name)
    }

    /// The names of its columns, for an error.
    fn names(&self) -> Vec<String>;

    /// Why a name that is no column here cannot be used, if there is more to say than that.
    fn hint(&self, _name: &Name) -> Option<String> {
        None
    }

    /// The column that will hold the result of a call, if that is an aggregate or the like.
    fn call(&mut self, _syntax: &Syntax) -> Result<Option<Found>, Mistake> {
        Ok(None)
    }

    /// The plugins whose functions may be called.
    fn plugins(&self) -> Option<&dyn Callable> {
        None
    }

    /// Whether the input has not been seen yet, so that its columns may have any types.
    fn is_provisional(&self) -> bool {
        false
    }

    /// What the first rows have shown of a column of text that is typed by its rows.
    fn sampled(&self, _column: &Column) -> Option<InferredType> {
        None
    }
}

/// A compiled part, and what it gives.
#[derive(Debug)]
pub(crate) struct Typed {
    pub node: Node,
    pub own_type: Type,
    /// The column whose exact type it has, if it has one.
    pub column: Option<Column>,
    /// The digits of an exact number, unless they depend on its fields.
    pub digits: Option<Digits>,
    pub span: Range<usize>,
}

impl Typed {
    pub fn new(node: Node, own_type: Type, span: &Range<usize>) -> Self {
        Self { node, own_type, column: None, digits: None, span: span.clone() }
    }

    pub fn of_column(node: Node, column: Column, span: &Range<usize>) -> Self {
        let digits = DataType::of(&column).as_ref().and_then(Digits::of_type);
        Self { node, own_type: Type::of(&column), column: Some(column), digits, span: span.clone() }
    }

    /// The type of the column that it is.
    pub fn data_type(&self) -> Option<DataType> {
        self.column.as_ref().and_then(DataType::of)
    }

    /// Evaluates a part whose operands are constants now, so that no row need.
    pub fn folded(mut self) -> Result<Self, Mistake> {
        let (arena, no_fields): (_, &[Field]) = (Arena::default(), &[]);
        let value = self.node.eval(no_fields, &arena).map_err(|error| Mistake::at(&self.span, error))?;
        self.node = match value {
            Value::Text(text) | Value::Untyped(text) => Node::Text(text.into()),
            Value::List(_) => return Ok(self),
            Value::Null => Node::Constant(Value::Null),
            Value::Boolean(boolean) => Node::Constant(Value::Boolean(boolean)),
            Value::Exact(exact) => Node::Constant(Value::Exact(exact)),
            Value::Double(double) => Node::Constant(Value::Double(double)),
            Value::Date(days) => Node::Constant(Value::Date(days)),
            Value::Timestamp(timestamp) => Node::Constant(Value::Timestamp(timestamp)),
        };
        Ok(self)
    }

    /// Refuses a part that cannot be a list.
    pub fn listed(self) -> Result<Self, Mistake> {
        match self.own_type {
            own if own.is_text() || own == Type::List || own == Type::Null => Ok(self),
            own => Err(Mistake::at(&self.span, format_args!("this is {own}, and a list is needed here"))),
        }
    }

    /// A column for the elements of a list.
    pub fn element_column(&self, name: &[u8]) -> Column {
        match self.data_type() {
            Some(DataType::List(element)) => json::part_type(&element.data_type).column(name),
            _ if self.own_type == Type::List => Type::Text.column(name),
            _ => Type::Json.column(name),
        }
    }

    pub fn cast(self, target: Target, result: Type) -> Result<Self, Mistake> {
        let is_constant = self.node.constant().is_some();
        let typed = Self::new(Node::Cast(self.node.into(), target), result, &self.span);
        if is_constant { typed.folded() } else { Ok(typed) }
    }

    /// Adapts the part to a use that asks for this type. Text is read as any type, and any type is written as text.
    pub fn asked(self, wanted: Type) -> Result<Self, Mistake> {
        match (self.own_type, wanted, Target::of(wanted)) {
            (own, ..) if own == wanted => Ok(self),
            (Type::List, ..) => {
                Err(Mistake::at(&self.span, "this is a list: take an element, as in [1], or unnest() it"))
            }
            (Type::Double, Type::Number, _) | (Type::Literal, Type::Text, _) => Ok(self),
            (Type::Null, ..) | (_, _, None) => Ok(Self { own_type: wanted, column: None, ..self }),
            (Type::Number, Type::Double, Some(target))
            | (Type::Date, Type::Timestamp, Some(target))
            | (_, Type::Text, Some(target)) => self.cast(target, wanted),
            (own, _, Some(target)) if own.is_text() => self.cast(target, wanted),
            (own, ..) => {
                Err(Mistake::at(&self.span, format_args!("this is {own}, and {wanted} is needed here")))
            }
        }
    }
}

/// The type that all these parts can take.
fn common_type(parts: &[Typed]) -> Result<Type, Mistake> {
    parts.iter().try_fold(Type::Null, |common, part| {
        let own = part.own_type;
        common
            .meet(own)
            .ok_or_else(|| Mistake::at(&part.span, format_args!("this is {own}, and cannot meet {common}")))
    })
}

fn nodes(parts: Vec<Typed>, wanted: Type) -> Result<Vec<Node>, Mistake> {
    parts.into_iter().map(|part| Ok(part.asked(wanted)?.node)).collect()
}

fn boxed<const N: usize>(nodes: Vec<Node>) -> Box<[Node; N]> {
    nodes.try_into().expect("the syntax has this many operands")
}

/// Gives parts one type for a comparison, and tells whether untyped fields meet a constant in quotes.
fn comparable(parts: Vec<Typed>) -> Result<(Vec<Node>, bool), Mistake> {
    // These are text to an expression, and have one spelling only once they have been cast.
    let respelled = parts
        .iter()
        .filter_map(Typed::data_type)
        .find(|own| matches!(own, DataType::Time(..) | DataType::Uuid));
    if let Some(to) =
        respelled.filter(|_| parts.iter().all(|part| part.own_type.is_text() || part.own_type == Type::Null))
    {
        let parts =
            parts.into_iter().map(|part| Ok(part.cast(Target::Exactly(to.clone()), Type::Text)?.node));
        return Ok((parts.collect::<Result<_, Mistake>>()?, false));
    }
    let has = |wanted: fn(Type) -> bool| parts.iter().any(|part| wanted(part.own_type));
    let common = match common_type(&parts)? {
        // A field that meets a date may have a time too, which must count.
        Type::Date if has(Type::is_text) => Type::Timestamp,
        common => common,
    };
    let with_literal = matches!(common, Type::Untyped | Type::Json) && has(|own| own == Type::Literal);
    Ok((nodes(parts, common)?, with_literal))
}

/// Gives parts that are results of one expression one type, and makes that expression.
fn one_of(
    parts: Vec<Typed>,
    span: &Range<usize>,
    make: impl FnOnce(Vec<Node>) -> Node,
) -> Result<Typed, Mistake> {
    let common = common_type(&parts)?;
    let mut digits = parts.iter().filter(|part| part.own_type != Type::Null).map(|part| part.digits);
    let digits =
        digits.next().flatten().and_then(|first| digits.try_fold(first, |all, next| Some(all.meet(next?))));
    let result = if common == Type::Literal { Type::Text } else { common };
    Ok(Typed { digits, ..Typed::new(make(nodes(parts, common)?), result, span) })
}

pub(crate) fn bind(syntax: &Syntax, usage: Usage, scope: &mut dyn Scope) -> Result<Typed, Mistake> {
    match &syntax.kind {
        Kind::Column(name) => return column(name, usage, &syntax.span, scope),
        Kind::Call(call) if call.name.contains('.') => return plugin_call::bind(call, syntax, scope),
        Kind::Call(call) => match scope.call(syntax)? {
            Some(Found { index, column }) => {
                return Ok(Typed::of_column(Node::Column(index, Reading::of(&column)), column, &syntax.span));
            }
            None => functions::check(call, syntax.operands.len(), &syntax.span)?,
        },
        _ => {}
    }
    let mut parts = Vec::new();
    for (index, operand) in syntax.operands.iter().enumerate() {
        parts.push(bind(operand, syntax.usage_of(index, usage), scope)?);
    }
    refuse_numbers_against_dates(syntax, &parts, scope)?;
    combine(syntax, parts)
}

/// A column of text whose first rows are numbers would be ordered against a date by its bytes.
#[inline(never)]
fn refuse_numbers_against_dates(syntax: &Syntax, parts: &[Typed], scope: &dyn Scope) -> Result<(), Mistake> {
    let is_date = |part: &Syntax| matches!(&part.kind, Kind::Text(text) if time::parse_timestamp(text.as_bytes()).is_some());
    let has_numbers = |part: &&Typed| {
        let column = part.column.as_ref().filter(|column| column.null_markers);
        column
            .and_then(|column| scope.sampled(column))
            .is_some_and(|own| own.data_type().kind() == partita_sdk::Type::Number)
    };
    let compares_dates =
        matches!(syntax.kind, Kind::Comparison(_) | Kind::Between) && syntax.operands.iter().any(is_date);
    match parts.iter().filter(|_| compares_dates).find(has_numbers) {
        Some(part) => Err(Mistake::at(
            &part.span,
            "this holds numbers, and not dates: strptime() reads 20240301, and a spreadsheet's count of days is \
             DATE '1899-12-30' + that",
        )),
        None => Ok(()),
    }
}

#[inline(never)]
fn combine(Syntax { kind, span, .. }: &Syntax, mut parts: Vec<Typed>) -> Result<Typed, Mistake> {
    let is_constant = parts.iter().all(|part| part.node.constant().is_some());
    let condition = |node| Typed::new(node, Type::Boolean, span);
    let typed = match kind {
        Kind::Null => Typed::new(Node::Constant(Value::Null), Type::Null, span),
        Kind::Boolean(boolean) => condition(Node::Constant(Value::Boolean(*boolean))),
        Kind::Number(digits) => number(digits, span)?,
        Kind::Text(text) => Typed::new(Node::Text(text.clone().into()), Type::Literal, span),
        Kind::Arithmetic(operator) => arithmetic(*operator, parts, span)?,
        Kind::Comparison(comparison) => {
            let (nodes, with_literal) = comparable(parts)?;
            condition(Node::Comparison(*comparison, boxed(nodes), with_literal))
        }
        Kind::Between => comparable(parts)
            .map(|(nodes, with_literal)| condition(Node::Between(boxed(nodes), with_literal)))?,
        Kind::And | Kind::Or => {
            condition(Node::Logic(matches!(kind, Kind::Or), boxed(nodes(parts, Type::Boolean)?)))
        }
        Kind::Not => condition(Node::Not(parts.remove(0).asked(Type::Boolean)?.node.into())),
        Kind::IsNull => condition(Node::IsNull(parts.remove(0).node.into())),
        Kind::NotDistinct => condition(Node::NotDistinct(boxed(comparable(parts)?.0))),
        Kind::AddInterval(interval) => {
            let start = parts.remove(0).asked(Type::Timestamp)?.node;
            let operands = [start].into_iter().chain(nodes(parts, Type::Number)?).collect();
            Typed::new(Node::Call(Function::AddInterval(*interval), operands), Type::Timestamp, span)
        }
        Kind::Element => {
            let (list, number) = (parts.remove(0).listed()?, parts.remove(0).asked(Type::Number)?);
            let column = list.element_column(b"element");
            Typed::of_column(
                Node::Element([list.node, number.node].into(), Reading::of(&column)),
                column,
                span,
            )
        }
        Kind::Member(name) => member(parts.remove(0), name)?,
        Kind::In => {
            let mut items = comparable(parts)?.0;
            let value = items.remove(0);
            let (mut constants, others): (Vec<_>, _) =
                items.into_iter().partition(|item| item.constant().is_some_and(|item| !item.is_null()));
            constants.sort_by(|a, b| {
                a.constant().zip(b.constant()).map_or(Ordering::Equal, |(a, b)| search_order(&a, &b))
            });
            condition(Node::In(value.into(), constants, others))
        }
        Kind::Case { matches_value } => case(*matches_value, parts, span)?,
        Kind::Cast { to, is_try } => cast(parts.remove(0), to, *is_try)?,
        Kind::Call(Call { name, .. }) => match name.as_str() {
            "coalesce" => one_of(parts, span, Node::Coalesce)?,
            "concat" => concat(parts, span)?,
            "nullif" => {
                let digits = parts[0].digits.filter(|_| parts[1].own_type != Type::Double);
                Typed { digits, ..one_of(parts, span, |nodes| Node::NullIf(boxed(nodes)))? }
            }
            "least" => one_of(parts, span, |nodes| Node::Extreme(Ordering::Less, nodes))?,
            "greatest" => one_of(parts, span, |nodes| Node::Extreme(Ordering::Greater, nodes))?,
            _ => functions::bind(name, parts, span)?,
        },
        Kind::Column(_) => unreachable!("a column has no operands to combine"),
    };
    if is_constant { typed.folded() } else { Ok(typed) }
}

/// Joins the parts that are not null. Halving them keeps the tree shallow, however many they are.
fn concat(mut parts: Vec<Typed>, span: &Range<usize>) -> Result<Typed, Mistake> {
    if parts.len() > 1 {
        let later = parts.split_off(parts.len() / 2);
        return functions::bind("||", vec![concat(parts, span)?, concat(later, span)?], span);
    }
    let or_empty = vec![parts.remove(0).asked(Type::Text)?.node, Node::Text(Vec::new())];
    Ok(Typed::new(Node::Coalesce(or_empty), Type::Text, span))
}

/// As in SQL, a constant with an exponent is a double.
fn number(digits: &str, span: &Range<usize>) -> Result<Typed, Mistake> {
    let double = || digits.parse().ok().filter(|double: &f64| double.is_finite()).map(Value::Double);
    let value = if digits.contains(['e', 'E']) { double() } else { read_number(digits.as_bytes()) };
    let value = value.ok_or_else(|| Mistake::at(span, "this number is too large"))?;
    let (own_type, digits) = match value {
        Value::Exact(exact) => (Type::Number, Some(Digits::of_constant(exact))),
        _ => (Type::Double, None),
    };
    Ok(Typed { digits, ..Typed::new(Node::Constant(value), own_type, span) })
}

fn arithmetic(operator: Arithmetic, parts: Vec<Typed>, span: &Range<usize>) -> Result<Typed, Mistake> {
    use Type::{Date, Double, Number, Timestamp};
    let (wanted, result) = match (operator, parts[0].own_type, parts[1].own_type) {
        (_, Timestamp, _) | (_, _, Timestamp) => {
            return Err(Mistake::at(
                span,
                "timestamps have no arithmetic but with an INTERVAL: epoch() gives one as seconds",
            ));
        }
        (Arithmetic::Subtract, _, Date) => ([Date, Date], Number),
        (Arithmetic::Add | Arithmetic::Subtract, Date, _) => ([Date, Number], Date),
        (Arithmetic::Add, _, Date) => ([Number, Date], Date),
        (Arithmetic::Divide, ..) | (_, Double, _) | (_, _, Double) => ([Number, Number], Double),
        _ => ([Number, Number], Number),
    };
    let digits = match wanted {
        [Date, Date] => Some(Digits::INTEGER),
        _ => parts[0].digits.zip(parts[1].digits).and_then(|(a, b)| a.after(operator, b)),
    };
    let nodes = parts.into_iter().zip(wanted).map(|(part, wanted)| Ok(part.asked(wanted)?.node));
    let node = Node::Arithmetic(operator, boxed(nodes.collect::<Result<_, Mistake>>()?));
    Ok(Typed { digits, ..Typed::new(node, result, span) })
}

fn case(matches_value: bool, parts: Vec<Typed>, span: &Range<usize>) -> Result<Typed, Mistake> {
    let mut parts = parts.into_iter();
    let (mut conditions, mut results) =
        (Vec::from_iter(matches_value.then(|| parts.next()).flatten()), Vec::new());
    while parts.len() > 1 {
        conditions.extend(parts.next());
        results.extend(parts.next());
    }
    results.push(parts.next().unwrap_or_else(|| Typed::new(Node::Constant(Value::Null), Type::Null, span)));
    let mut conditions =
        if matches_value { comparable(conditions)?.0 } else { nodes(conditions, Type::Boolean)? };
    let matched = matches_value.then(|| conditions.remove(0).into());
    one_of(results, span, |mut results| {
        let otherwise = results.pop().unwrap_or(Node::Constant(Value::Null));
        Node::Case(matched, conditions.into_iter().zip(results).map(Into::into).collect(), otherwise.into())
    })
}

fn cast(part: Typed, to: &DataType, is_try: bool) -> Result<Typed, Mistake> {
    let (column, own) = (to.column(""), part.own_type);
    let (result, is_time) = (Type::of(&column), |own| matches!(own, Type::Date | Type::Timestamp));
    if own == Type::List
        || !(own.is_text() || own == Type::Null || result == Type::Text || is_time(own) == is_time(result))
    {
        return Err(Mistake::at(&part.span, format_args!("this is {own}, which cannot be cast to {to}")));
    }
    let node = match is_try {
        true => Node::TryCast(part.node.into(), to.clone()),
        false => Node::Cast(part.node.into(), Target::Exactly(to.clone())),
    };
    Ok(Typed::of_column(node, column, &part.span))
}

#[inline(never)]
fn column(name: &Name, usage: Usage, span: &Range<usize>, scope: &mut dyn Scope) -> Result<Typed, Mistake> {
    for prefix in name.prefixes() {
        if let Some(Found { index, column }) = scope.column_for(&prefix, usage)? {
            let whole = Typed::of_column(Node::Column(index, Reading::of(&column)), column, span);
            return name.parts[prefix.parts.len()..]
                .iter()
                .try_fold(whole, |object, part| member(object, part));
        }
    }
    let (written, names) = (name.dotted(), scope.names());
    let listed = || {
        let more = if names.len() > SHOWN_NAMES { " and more" } else { "" };
        format!("the columns are `{}`{more}", names[..names.len().min(SHOWN_NAMES)].join("`, `"))
    };
    let suggestion =
        || nearest(&written, names.iter().map(String::as_str)).map(|name| format!("did you mean `{name}`?"));
    let quotes = || name.is_quoted.then(|| format!("text goes in single quotes, and {}", listed()));
    let hint = scope.hint(name).or_else(suggestion).or_else(quotes).unwrap_or_else(listed);
    Err(Mistake::at(span, format_args!("there is no column `{written}`: {hint}")))
}

fn member(object: Typed, name: &str) -> Result<Typed, Mistake> {
    let refuse = |message: String| Err(Mistake::at(&object.span, message));
    let (name, column) = match object.data_type() {
        Some(DataType::Struct(members)) => {
            let exact = members.iter().find(|(own, _)| own == name);
            let Some((own, member)) =
                exact.or_else(|| members.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)))
            else {
                let hint = nearest(name, members.iter().map(|(own, _)| own.as_str()));
                let hint = hint.map(|own| format!(": did you mean `{own}`?")).unwrap_or_default();
                return refuse(format!("the struct has no member `{name}`{hint}"));
            };
            (own.clone(), json::part_type(&member.data_type).column(name))
        }
        Some(DataType::Map(_, value)) => (name.into(), json::part_type(&value.data_type).column(name)),
        Some(DataType::Variant(_)) => {
            return refuse("this is a VARIANT, whose members an expression cannot read".into());
        }
        _ if object.own_type.is_text() => (name.into(), Type::Json.column(name.as_bytes())),
        _ => return refuse(format!("this is {}, which has no member `{name}`", object.own_type)),
    };
    Ok(Typed::of_column(Node::Member(object.node.into(), name, Reading::of(&column)), column, &object.span))
}
