//! The functions that take a list as well as a text. A field of JSON may be either.

use partita_sdk::Result;

use super::text;
use crate::cast::Target;
use crate::{Arena, Type, Value, json};

fn is_list(value: &Value) -> bool {
    matches!(value, Value::List(_) | Value::Untyped([b'[', ..]))
}

pub fn length<'a>(arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    if !is_list(&arguments[0]) {
        return text::length(arguments, arena);
    }
    Ok((json::elements(arguments[0], arena)?.len() as i64).into())
}

/// Each element is read as the type of what is sought.
pub fn contains<'a>(arguments: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>> {
    let convert = |value, wanted| Target::of(wanted)?.try_apply(value, arena);
    if !is_list(&arguments[0]) {
        return text::contains(
            &[arguments[0], convert(arguments[1], Type::Text).unwrap_or(Value::Null)],
            arena,
        );
    }
    let wanted = match arguments[1] {
        Value::Boolean(_) => Type::Boolean,
        Value::Exact(_) | Value::Double(_) => Type::Number,
        Value::Date(_) | Value::Timestamp(_) => Type::Timestamp,
        _ => Type::Text,
    };
    let sought = convert(arguments[1], wanted).unwrap_or(Value::Null);
    let elements = json::elements(arguments[0], arena)?.into_iter().filter(|element| !element.is_null());
    let mut values = elements.filter_map(|element| convert(Value::Text(element.bytes), wanted));
    Ok(Value::Boolean(values.any(|value| value.equals(&sought))))
}
