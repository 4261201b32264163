//! The functions of one row: their names and types. Each gives null if an argument is null, bar `hash`.

mod list;
mod number;
mod text;
mod time;

use std::ops::Range;
use std::rc::Rc;

use partita_sdk::Result;
use partita_table::DataType;
use regex::bytes::Regex;

use crate::bind::Typed;
use crate::digits::Digits;
use crate::mistake::nearest;
use crate::node::Node;
use crate::{Arena, Call, Mistake, Type, Value};

/// Gives a function's result for arguments that have its types and are not null.
type Body = for<'a> fn(&[Value<'a>], &'a Arena) -> Result<Value<'a>>;
type PatternBody = for<'a> fn(&Regex, &[Value<'a>], &'a Arena) -> Result<Value<'a>>;

#[derive(Debug)]
pub(crate) enum Function {
    Plain(Body),
    /// Its second argument is a regular expression, which is compiled.
    WithPattern(PatternBody, Rc<Regex>),
    Hash,
}

/// What a function does before any row is read.
#[derive(Clone, Copy)]
enum Setup {
    Plain(Body),
    /// It gives a double for a double.
    Numeric(Body),
    Pattern(PatternBody),
    /// The second body is for a first argument that may be a list.
    TextOrList(Body, Body),
    /// The argument at this index is a constant, which is checked and may be rewritten.
    Checked(Body, usize, fn(&str) -> Result<String, String>),
    Hash,
}

/// A function's name, how many arguments it needs, the types of all that it takes, and that of its result.
struct Signature(&'static str, usize, &'static [Type], Type, Setup);

const SIGNATURES: &[Signature] = {
    use Setup::{Checked, Hash, Numeric, Pattern, Plain, TextOrList};
    use Type::{Boolean, List, Number, Text, Timestamp, Untyped};
    &[
        Signature("||", 2, &[Text, Text], Text, Plain(text::concat)),
        Signature("LIKE", 2, &[Text, Text], Boolean, Plain(text::like)),
        Signature("ILIKE", 2, &[Text, Text], Boolean, Plain(text::ilike)),
        Signature("lower", 1, &[Text], Text, Plain(text::lower)),
        Signature("upper", 1, &[Text], Text, Plain(text::upper)),
        Signature("trim", 1, &[Text, Text], Text, Plain(text::trim)),
        Signature("length", 1, &[Text], Number, TextOrList(text::length, list::length)),
        Signature("substr", 2, &[Text, Number, Number], Text, Plain(text::substr)),
        Signature("left", 2, &[Text, Number], Text, Plain(text::left)),
        Signature("right", 2, &[Text, Number], Text, Plain(text::right)),
        Signature("replace", 3, &[Text, Text, Text], Text, Plain(text::replace)),
        Signature("split_part", 3, &[Text, Text, Number], Text, Plain(text::split_part)),
        Signature("starts_with", 2, &[Text, Text], Boolean, Plain(text::starts_with)),
        Signature("ends_with", 2, &[Text, Text], Boolean, Plain(text::ends_with)),
        Signature("contains", 2, &[Text, Text], Boolean, TextOrList(text::contains, list::contains)),
        Signature("nfc_normalize", 1, &[Text], Text, Plain(text::nfc_normalize)),
        Signature("string_split", 2, &[Text, Text], List, Plain(text::string_split)),
        Signature("regexp_matches", 2, &[Text, Text], Boolean, Pattern(text::regexp_matches)),
        Signature("regexp_extract", 2, &[Text, Text, Number], Text, Pattern(text::regexp_extract)),
        Signature("regexp_extract_all", 2, &[Text, Text, Number], List, Pattern(text::regexp_extract_all)),
        Signature("-", 1, &[Number], Number, Numeric(number::negate)),
        Signature("+", 1, &[Number], Number, Numeric(|arguments, _| Ok(arguments[0]))),
        Signature("abs", 1, &[Number], Number, Numeric(number::abs)),
        Signature("round", 1, &[Number, Number], Number, Numeric(number::round)),
        Signature("floor", 1, &[Number], Number, Numeric(number::floor)),
        Signature("ceil", 1, &[Number], Number, Numeric(number::ceil)),
        Signature("year", 1, &[Timestamp], Number, Plain(time::year)),
        Signature("month", 1, &[Timestamp], Number, Plain(time::month)),
        Signature("day", 1, &[Timestamp], Number, Plain(time::day)),
        Signature("hour", 1, &[Timestamp], Number, Plain(time::hour)),
        Signature("epoch", 1, &[Timestamp], Number, Plain(time::epoch)),
        Signature("date_trunc", 2, &[Text, Timestamp], Timestamp, Checked(time::date_trunc, 0, time::unit)),
        Signature("strftime", 2, &[Timestamp, Text], Text, Checked(time::strftime, 1, time::format)),
        Signature("strptime", 2, &[Untyped, Text], Timestamp, Checked(time::strptime, 1, time::format)),
        Signature("hash", 1, &[Untyped], Number, Hash),
    ]
};

/// The functions whose arguments all take one type, with the fewest and the most of those.
const OF_ONE_TYPE: [(&str, usize, usize); 4] =
    [("coalesce", 1, usize::MAX), ("nullif", 2, 2), ("least", 1, usize::MAX), ("greatest", 1, usize::MAX)];

/// The functions of several rows, with where each belongs. A [`Scope`](crate::Scope) answers them there.
const ELSEWHERE: [(&[&str], &str); 4] = [
    (&["count", "sum", "min", "max", "avg"], "std.aggregate or std.window, outside any other aggregate"),
    (
        &["first", "last", "string_agg", "median", "quantile_cont"],
        "std.aggregate, outside any other aggregate",
    ),
    (&["row_number", "rank", "lag"], "std.window"),
    (&["unnest"], "a mapper's `columns`, around a whole entry"),
];

/// Refuses a call that is not one of a known function of one row, with this many arguments.
pub(crate) fn check(call: &Call, count: usize, span: &Range<usize>) -> Result<(), Mistake> {
    let name = call.name.as_str();
    let all = || SIGNATURES.iter().map(|known| (known.0, known.1, known.2.len())).chain(OF_ONE_TYPE);
    let message = match all().find(|known| known.0 == name) {
        _ if let Some((_, place)) = ELSEWHERE.iter().find(|(names, _)| names.contains(&name)) => {
            format!("{name}() belongs in {place}")
        }
        None => {
            let names = all()
                .map(|known| known.0)
                .chain(ELSEWHERE.iter().flat_map(|(names, _)| names.iter().copied()));
            let hint =
                nearest(name, names).map(|name| format!(": did you mean `{name}`?")).unwrap_or_default();
            format!("there is no function `{name}`{hint}")
        }
        Some(_) if call.has_star || call.is_distinct || call.filter.is_some() => {
            format!("{name}() is no aggregate, so it takes no `*`, DISTINCT or FILTER")
        }
        Some((_, least, most)) if (least..=most).contains(&count) => return Ok(()),
        Some((_, least, usize::MAX)) => format!("{name}() takes at least {least} argument"),
        Some((_, least, most)) if least < most => {
            format!("{name}() takes {least} or {most} arguments, not {count}")
        }
        Some((_, least, _)) => {
            format!("{name}() takes {least} argument{}, not {count}", if least > 1 { "s" } else { "" })
        }
    };
    Err(Mistake::at(span, message))
}

/// Binds a call that [`check`] has let through.
pub(crate) fn bind(name: &str, parts: Vec<Typed>, span: &Range<usize>) -> Result<Typed, Mistake> {
    let &Signature(_, _, types, mut result, setup) =
        SIGNATURES.iter().find(|known| known.0 == name).expect("the call has been checked");
    let takes_list =
        matches!(setup, Setup::TextOrList(..)) && matches!(parts[0].own_type, Type::Json | Type::List);
    if takes_list
        && let Some(own @ (DataType::Map(..) | DataType::Struct(_) | DataType::Variant(_))) =
            parts[0].data_type()
    {
        return Err(Mistake::at(
            &parts[0].span,
            format_args!("this is a {own}, and text or a list is needed here"),
        ));
    }
    let parts = parts
        .into_iter()
        .zip(types)
        .map(|(part, wanted)| if takes_list { Ok(part) } else { part.asked(*wanted) });
    let mut parts = parts.collect::<Result<Vec<_>, _>>()?;
    let constant = |part: &Typed| match &part.node {
        Node::Text(text) => Ok(String::from_utf8_lossy(text).into_owned()),
        _ => Err(Mistake::at(
            &part.span,
            format_args!("this argument of {name}() must be a constant in single quotes"),
        )),
    };
    let function = match setup {
        Setup::Plain(body) => Function::Plain(body),
        Setup::TextOrList(of_text, of_list) => Function::Plain(if takes_list { of_list } else { of_text }),
        Setup::Numeric(body) => {
            result = parts[0].own_type;
            Function::Plain(body)
        }
        Setup::Pattern(body) => {
            let pattern =
                text::pattern(&constant(&parts[1])?).map_err(|cause| Mistake::at(&parts[1].span, cause))?;
            Function::WithPattern(body, pattern)
        }
        Setup::Checked(body, index, check) => {
            let checked =
                check(&constant(&parts[index])?).map_err(|cause| Mistake::at(&parts[index].span, cause))?;
            parts[index].node = Node::Text(checked.into());
            Function::Plain(body)
        }
        Setup::Hash => Function::Hash,
    };
    let digits = match (name, setup, &parts[..]) {
        ("round", _, [number, places]) => {
            let places = places.node.constant().and_then(|places| places.whole().ok());
            number.digits.zip(places).map(|(digits, places)| digits.rounded(places))
        }
        ("round" | "floor" | "ceil", _, [number]) => number.digits.map(|digits| digits.rounded(0)),
        (_, Setup::Numeric(_), [number]) => number.digits,
        // The seconds of a time may have a fraction.
        _ => (result == Type::Number && name != "epoch").then_some(Digits::INTEGER),
    };
    let node = Node::Call(function, parts.into_iter().map(|part| part.node).collect());
    Ok(Typed { digits, ..Typed::new(node, result, span) })
}

impl Function {
    #[inline]
    pub fn apply<'a>(&self, arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
        match self {
            Self::Hash => Ok(number::hash(arguments[0], arena)),
            _ if arguments.iter().any(Value::is_null) => Ok(Value::Null),
            Self::Plain(body) => body(arguments, arena),
            Self::WithPattern(body, pattern) => body(pattern, arguments, arena),
        }
    }
}
