//! The functions of numbers.

use partita_sdk::{Error, Result};
use twox_hash::XxHash3_64;

use crate::cast::read_number;
use crate::operators::overflow;
use crate::{Arena, Exact, Value};

fn either<'a>(number: &Value, exact: impl Fn(Exact) -> Exact, double: fn(f64) -> f64) -> Result<Value<'a>> {
    Ok(if let Value::Exact(own) = number {
        Value::Exact(exact(*own))
    } else {
        Value::Double(double(number.double()))
    })
}

pub fn negate<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    either(&arguments[0], Exact::negated, |double| -double)
}

pub fn abs<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    either(&arguments[0], |exact| Exact { units: exact.units.abs(), ..exact }, f64::abs)
}

pub fn floor<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    either(&arguments[0], Exact::floor, f64::floor)
}

pub fn ceil<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    either(&arguments[0], |exact| exact.negated().floor().negated(), f64::ceil)
}

pub fn round<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    let (number, places) = (arguments[0], arguments.get(1).map_or(Ok(0), Value::whole)?);
    if let Value::Exact(exact) = number {
        return exact
            .round(places)
            .map(Value::Exact)
            .ok_or_else(|| overflow(format_args!("{number}, once rounded,")));
    }
    let (double, unit) = (number.double(), 10_f64.powf(places.unsigned_abs() as f64));
    // Scaling rounds too, and may make a half of what is none. What it has lost tells the true side.
    let (scaled, lost) = match places < 0 {
        true => (double / unit, (double / unit).mul_add(-unit, double)),
        false => (double * unit, double.mul_add(unit, -(double * unit))),
    };
    let whole =
        if scaled.fract().abs() == 0.5 && lost * scaled < 0.0 { scaled.trunc() } else { scaled.round() };
    let rounded = if places < 0 { whole * unit } else { whole / unit };
    let otherwise = if places < 0 && double.is_finite() { 0.0 } else { double };
    Ok(Value::Double(if rounded.is_finite() { rounded } else { otherwise }))
}

pub fn ln<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    match arguments[0].double() {
        ..=0.0 => Err(Error::reject(format_args!("{} has no logarithm", arguments[0]))),
        number => Ok(Value::Double(libm::log(number))),
    }
}

pub fn sqrt<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    match arguments[0].double() {
        ..0.0 => Err(Error::reject(format_args!("{} has no square root", arguments[0]))),
        number => Ok(Value::Double(number.sqrt())),
    }
}

/// The system's own `pow` and `log` may differ in the last place from one machine to the next.
pub fn pow<'a>(arguments: &[Value<'a>], _: &'a Arena) -> Result<Value<'a>> {
    Ok(Value::Double(libm::pow(arguments[0].double(), arguments[1].double())))
}

/// Users keep data by these hashes, so they may never change: the top 63 bits of XXH3 of the plain spelling.
pub fn hash<'a>(value: Value<'a>, arena: &'a Arena) -> Value<'a> {
    let number = match value {
        Value::Double(_) => read_number(value.field(arena).bytes).unwrap_or(value),
        _ => value,
    };
    let plain = if let Value::Exact(exact) = number { Value::Exact(exact.trimmed(0)) } else { number };
    ((XxHash3_64::oneshot(plain.field(arena).bytes) >> 1) as i64).into()
}
