//! The fast path of arithmetic: exact numbers that pass in two registers, as nearly all do.

use partita_types::number;

use crate::{Exact, Value};

const MAX_SCALE: u32 = 18;
const POWERS: [i64; MAX_SCALE as usize + 1] = {
    let (mut powers, mut index) = ([1; _], 1);
    while index < powers.len() {
        (powers[index], index) = (powers[index - 1] * 10, index + 1);
    }
    powers
};

/// An exact number of 64 bits, or [`NONE`](Self::NONE). That is no `Option`, which would pass through memory.
#[derive(Debug, Clone, Copy)]
pub struct Small {
    pub(crate) units: i64,
    pub(crate) scale: u32,
}

impl Small {
    /// The length of its bytes.
    pub const LEN: usize = 9;
    /// Stands for whatever needs the general path: a null, an error, another type or a larger number.
    pub const NONE: Self = Self { units: 0, scale: MAX_SCALE + 1 };

    #[inline(always)]
    fn new(units: Option<i64>, scale: u32) -> Self {
        Self { units: units.unwrap_or(0), scale: if units.is_some() { scale } else { Self::NONE.scale } }
    }

    /// Reads a field.
    #[inline(always)]
    pub(crate) fn parse(text: &[u8]) -> Self {
        match number::parse_short(text) {
            Some((units, scale)) => Self { units: units.into(), scale: scale.into() },
            None => Self::parse_longer(text),
        }
    }

    /// Reads digits with perhaps a minus sign and a point.
    #[inline(never)]
    fn parse_longer(text: &[u8]) -> Self {
        let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
        let (mut units, mut point) = (0, None);
        for (at, &byte) in digits.iter().enumerate() {
            match byte {
                b'0'..=b'9' if digits.len() <= MAX_SCALE as usize => {
                    units = units * 10 + i64::from(byte - b'0')
                }
                b'.' if point.is_none() && at > 0 => point = Some(at + 1),
                _ => return Self::NONE,
            }
        }
        Self::new(
            (!digits.is_empty()).then_some(sign * units),
            (digits.len() - point.unwrap_or(digits.len())) as u32,
        )
    }

    #[inline(always)]
    pub(crate) fn of(value: &Value) -> Self {
        match value {
            Value::Exact(exact) => Self::new(exact.units.try_into().ok(), exact.scale.into()),
            _ => Self::NONE,
        }
    }

    /// It, if it is a number.
    #[inline(always)]
    pub fn known(self) -> Option<Self> {
        (self.scale <= MAX_SCALE).then_some(self)
    }

    /// It as a value, if it is a number.
    #[inline(always)]
    pub fn value(self) -> Option<Value<'static>> {
        self.known()
            .map(|Self { units, scale }| Value::Exact(Exact { units: units.into(), scale: scale as u8 }))
    }

    /// Its bytes, from which [`from_bytes`](Self::from_bytes) makes it again.
    #[inline(always)]
    pub fn to_bytes(self) -> [u8; Self::LEN] {
        let mut bytes = [self.scale as u8; _];
        bytes[..8].copy_from_slice(&self.units.to_le_bytes());
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) has given.
    #[inline(always)]
    pub fn from_bytes([units @ .., scale]: [u8; Self::LEN]) -> Self {
        Self { units: i64::from_le_bytes(units), scale: scale.into() }
    }

    /// Adds `other` times `sign`.
    #[inline(always)]
    pub(crate) fn add(self, other: Self, sign: i64) -> Self {
        let scale = self.scale.max(other.scale);
        let aligned =
            |own: Self, sign: i64| own.units.checked_mul(sign * POWERS.get((scale - own.scale) as usize)?);
        Self::new(aligned(self, 1).zip(aligned(other, sign)).and_then(|(a, b)| a.checked_add(b)), scale)
    }

    #[inline(always)]
    pub(crate) fn multiply(self, other: Self) -> Self {
        Self::new(self.units.checked_mul(other.units), self.scale + other.scale)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cast::read_number;
    use crate::operators::Arithmetic;

    #[test]
    fn it_gives_what_the_general_path_does_or_nothing() {
        let (mut random, mut known) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..30_000 {
            let texts = [(); 2].map(|()| {
                Vec::from_iter(
                    (0..random.usize(..20)).map(|_| random.choice(*b"0123456789012345678.-").unwrap()),
                )
            });
            let operator =
                random.choice([Arithmetic::Add, Arithmetic::Subtract, Arithmetic::Multiply]).unwrap();
            if let Some(small) =
                operator.apply_small(Small::parse(&texts[0]), Small::parse(&texts[1])).value()
            {
                let [a, b] = texts.map(|text| read_number(&text).unwrap());
                assert_eq!(small.to_string(), operator.apply(&a, &b).unwrap().to_string());
                known += 1;
            }
        }
        assert!(known > 3000, "{known}");
    }
}
