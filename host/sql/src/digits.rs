//! The digits of an exact number whose operands all have types. They follow from those types as in DuckDB.

use partita_table::DataType;

use crate::Exact;
use crate::limits::MAX_DIGITS;
use crate::operators::Arithmetic;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Digits {
    whole: u8,
    scale: u8,
    /// Whether it is a decimal even if it has no places.
    is_decimal: bool,
}

impl Digits {
    /// The digits of a whole number of 64 bits.
    pub const INTEGER: Self = Self { whole: 19, scale: 0, is_decimal: false };

    pub fn of_type(data_type: &DataType) -> Option<Self> {
        let (whole, scale) = data_type.digits().filter(|(whole, scale)| whole + scale <= MAX_DIGITS)?;
        Some(Self { whole, scale, is_decimal: matches!(data_type, DataType::Decimal(..)) })
    }

    /// As in SQL, a constant that is a small whole number has 32 bits.
    pub fn of_constant(Exact { units, scale }: Exact) -> Self {
        let digits = units.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1;
        let whole = if scale == 0 { digits.max(10) } else { digits.saturating_sub(scale).max(1) };
        Self { whole, scale, is_decimal: scale > 0 }
    }

    /// The digits that hold the values of both.
    pub fn meet(self, other: Self) -> Self {
        Self {
            whole: self.whole.max(other.whole),
            scale: self.scale.max(other.scale),
            is_decimal: self.is_decimal || other.is_decimal,
        }
    }

    pub fn after(self, operator: Arithmetic, other: Self) -> Option<Self> {
        let both = self.meet(other);
        let (whole, scale) = match operator {
            Arithmetic::Add | Arithmetic::Subtract => (both.whole + 1, both.scale),
            Arithmetic::Multiply => (self.whole + other.whole, self.scale + other.scale),
            Arithmetic::Remainder => (both.whole, both.scale),
            Arithmetic::Quotient => (self.whole + other.scale, 0),
            Arithmetic::Divide => return None,
        };
        (scale <= MAX_DIGITS).then_some(Self { whole: whole.min(MAX_DIGITS), scale, ..both })
    }

    /// The digits after rounding to these places, which may carry into a new digit.
    pub fn rounded(self, places: i64) -> Self {
        let scale = places.clamp(0, self.scale.into()) as u8;
        let carries = places < self.scale.into();
        Self { whole: (self.whole + u8::from(carries)).min(MAX_DIGITS), scale, ..self }
    }

    /// The digits of a sum of any count of such numbers.
    pub fn summed(self) -> Self {
        Self { whole: MAX_DIGITS, ..self }
    }

    /// The narrowest usual type that holds it.
    pub fn exact_type(self) -> Option<DataType> {
        if self.is_decimal { self.decimal() } else { Some(DataType::Signed(64)) }
    }

    /// Its type, if it is a decimal. A whole number has none, and nor has a number whose places leave too little room.
    pub fn decimal(self) -> Option<DataType> {
        let has_room = self.whole.min(Self::INTEGER.whole) + self.scale <= MAX_DIGITS;
        (self.is_decimal && has_room)
            .then(|| DataType::Decimal((self.whole + self.scale).min(MAX_DIGITS), self.scale))
    }
}
