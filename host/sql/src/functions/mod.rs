//! The functions of one row: their names and types. Each gives null if an argument is null, bar `hash`.

mod list;
mod number;
pub(crate) mod pattern;
mod text;
mod time;

use std::ops::Range;
use std::rc::Rc;

use partita_sdk::Result;
use partita_table::DataType;
use regex::bytes::Regex;

use crate::bind::Typed;
use crate::digits::Digits;
use crate::interval::Interval;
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
    AddInterval(Interval),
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
    /// `regexp_replace`, whose options are a constant too.
    Replace,
    Hash,
}

/// A function's name, how many arguments it needs, the types of all that it takes, and that of its result.
struct Signature(&'static str, usize, &'static [Type], Type, Setup);

const SIGNATURES: &[Signature] = {
    use Setup::{Checked, Hash, Numeric, Pattern, Plain, Replace, TextOrList};
    use Type::{Boolean, Double, List, Number, Text, Timestamp, Untyped};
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
        Signature("lpad", 3, &[Text, Number, Text], Text, Plain(text::lpad)),
        Signature("rpad", 3, &[Text, Number, Text], Text, Plain(text::rpad)),
        Signature("md5", 1, &[Text], Text, Plain(text::digest::<md5::Md5>)),
        Signature("sha256", 1, &[Text], Text, Plain(text::digest::<sha2::Sha256>)),
        Signature("split_part", 3, &[Text, Text, Number], Text, Plain(text::split_part)),
        Signature("starts_with", 2, &[Text, Text], Boolean, Plain(text::starts_with)),
        Signature("ends_with", 2, &[Text, Text], Boolean, Plain(text::ends_with)),
        Signature("contains", 2, &[Text, Text], Boolean, TextOrList(text::contains, list::contains)),
        Signature("nfc_normalize", 1, &[Text], Text, Plain(text::nfc_normalize)),
        Signature("string_split", 2, &[Text, Text], List, Plain(text::string_split)),
        Signature("regexp_matches", 2, &[Text, Text], Boolean, Pattern(pattern::matches)),
        Signature("regexp_extract", 2, &[Text, Text, Number], Text, Pattern(pattern::extract)),
        Signature("regexp_extract_all", 2, &[Text, Text, Number], List, Pattern(pattern::extract_all)),
        Signature("regexp_replace", 3, &[Text, Text, Text, Text], Text, Replace),
        Signature("-", 1, &[Number], Number, Numeric(number::negate)),
        Signature("+", 1, &[Number], Number, Numeric(|arguments, _| Ok(arguments[0]))),
        Signature("abs", 1, &[Number], Number, Numeric(number::abs)),
        Signature("round", 1, &[Number, Number], Number, Numeric(number::round)),
        Signature("floor", 1, &[Number], Number, Numeric(number::floor)),
        Signature("ceil", 1, &[Number], Number, Numeric(number::ceil)),
        Signature("ln", 1, &[Number], Double, Plain(number::ln)),
        Signature("sqrt", 1, &[Number], Double, Plain(number::sqrt)),
        Signature("pow", 2, &[Number, Number], Double, Plain(number::pow)),
        Signature("year", 1, &[Timestamp], Number, Plain(time::year)),
        Signature("month", 1, &[Timestamp], Number, Plain(time::month)),
        Signature("day", 1, &[Timestamp], Number, Plain(time::day)),
        Signature("hour", 1, &[Timestamp], Number, Plain(time::hour)),
        Signature("minute", 1, &[Timestamp], Number, Plain(time::minute)),
        Signature("quarter", 1, &[Timestamp], Number, Plain(time::quarter)),
        Signature("dayofweek", 1, &[Timestamp], Number, Plain(time::dayofweek)),
        Signature(
            "AT TIME ZONE",
            2,
            &[Timestamp, Text],
            Timestamp,
            Checked(time::at_time_zone, 1, time::zone),
        ),
        Signature("epoch", 1, &[Timestamp], Number, Plain(time::epoch)),
        Signature("date_trunc", 2, &[Text, Timestamp], Timestamp, Checked(time::date_trunc, 0, time::unit)),
        Signature("strftime", 2, &[Timestamp, Text], Text, Checked(time::strftime, 1, time::format)),
        Signature("strptime", 2, &[Untyped, Text], Timestamp, Checked(time::strptime, 1, time::format)),
        Signature("hash", 1, &[Untyped], Number, Hash),
    ]
};

/// The functions that take nulls, and that the binder makes of other parts, with their fewest and most arguments.
const COMPOSED: [(&str, usize, usize); 5] = [
    ("concat", 1, usize::MAX),
    ("coalesce", 1, usize::MAX),
    ("nullif", 2, 2),
    ("least", 1, usize::MAX),
    ("greatest", 1, usize::MAX),
];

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

/// The name of each function of one row, with its fewest and most arguments.
fn all() -> impl Iterator<Item = (&'static str, usize, usize)> {
    SIGNATURES.iter().map(|known| (known.0, known.1, known.2.len())).chain(COMPOSED)
}

pub(crate) fn exists(name: &str) -> bool {
    all().any(|known| known.0 == name)
}

/// Whether a function reads its argument with this index as text.
pub(crate) fn takes_text(name: &str, index: usize) -> bool {
    let wanted = SIGNATURES.iter().find(|known| known.0 == name).and_then(|known| known.2.get(index));
    matches!(wanted, Some(Type::Text | Type::Untyped))
}

/// Refuses a call that is not one of a known function of one row, with this many arguments.
pub(crate) fn check(call: &Call, count: usize, span: &Range<usize>) -> Result<(), Mistake> {
    let name = call.name.as_str();
    let message = match all().find(|known| known.0 == name) {
        _ if let Some((_, place)) = ELSEWHERE.iter().find(|(names, _)| names.contains(&name)) => {
            format!("{name}() belongs in {place}")
        }
        None => {
            let names = all()
                .map(|known| known.0)
                .chain(ELSEWHERE.iter().flat_map(|(names, _)| names.iter().copied()));
            // Only a slip of the hand gets a hint. Another name is most likely another function.
            let names =
                names.filter(|known| strsim::damerau_levenshtein(known, name) <= (name.len() / 4).max(1));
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
            let pattern = pattern::compile(&constant(&parts[1])?)
                .map_err(|cause| Mistake::at(&parts[1].span, cause))?;
            Function::WithPattern(body, pattern)
        }
        Setup::Replace => {
            let options = (parts.len() > 3).then(|| parts.remove(3));
            let letters = options.as_ref().map(constant).transpose()?.unwrap_or_default();
            let (pattern, body) = pattern::replacer(&constant(&parts[1])?, &letters)
                .map_err(|cause| Mistake::at(&parts[1].span, cause))?;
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
            Self::AddInterval(interval) => interval.add_to(time::timestamp(&arguments[0]), &arguments[1..]),
        }
    }
}
