//! The arithmetic of a quantile.

use partita_sdk::Result;

use crate::Value;
use crate::operators::Arithmetic;

impl Value<'_> {
    /// The number that lies this `share` of the way from it to `next`.
    pub fn interpolate(&self, next: &Self, share: &Self) -> Result<Value<'static>> {
        let distance = Arithmetic::Subtract.apply(next, self)?;
        Ok(match (Arithmetic::Add.apply(self, &Arithmetic::Multiply.apply(&distance, share)?)?, distance) {
            (Value::Exact(between), Value::Exact(distance)) => Value::Exact(between.trimmed(distance.scale)),
            _ if self.double() == next.double() => Value::Double(self.double()),
            _ => Value::Double(self.double() * (1.0 - share.double()) + next.double() * share.double()),
        })
    }

    /// Splits this share of `count` into a whole number and the fraction that is left.
    pub fn share_of(&self, count: u64) -> Result<(u64, Value<'static>)> {
        let place = Arithmetic::Multiply.apply(self, &(count as i64).into())?;
        let whole = Arithmetic::Quotient.apply(&place, &1.into())?;
        Ok((whole.whole()? as u64, Arithmetic::Subtract.apply(&place, &whole)?))
    }
}
