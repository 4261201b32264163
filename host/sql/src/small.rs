//! Values that fit in one word, as nearly all numbers and times do. Kernels and accumulators work on these.

use std::cmp::Ordering;

use partita_sdk::scan;
use partita_table::time::DAY;
use partita_table::{DataType, Unit, number};

use crate::exact::POWERS;
use crate::value::Timestamp;
use crate::{Exact, Value};

const TAG_BITS: u32 = 5;
const TAG_MASK: i64 = (1 << TAG_BITS) - 1;

/// What a word's count counts. Up to `MOST_PLACES`, it is the units of that place after the point.
pub(crate) mod tag {
    pub const MOST_PLACES: u8 = 17;
    pub const BOOLEAN: u8 = 26;
    pub const DAYS: u8 = 27;
    pub const LOCAL_MICROS: u8 = 28;
    pub const UTC_MICROS: u8 = 29;
    pub const NULL: u8 = 30;
    /// It is no value, but the length of a long [cell](crate::Cell).
    pub const LENGTH: u8 = 31;
}

/// A count of 59 bits, above a tag. Whatever does not fit gives `None`, and is left to [`Value`].
///
/// Arrow's decimals have one scale for a whole array, whereas a number from text keeps its own places.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Small(i64);

impl Small {
    /// The null.
    pub const NULL: Self = Self(tag::NULL as i64);
    pub(crate) const TRUE: Self = Self::boolean(true);
    pub(crate) const ZERO: Self = Self(0);
    pub(crate) const ONE: Self = Self(1 << TAG_BITS);

    #[inline(always)]
    pub(crate) fn new(count: i64, tag: u8) -> Option<Self> {
        Some(Self::wrapping(count, tag)).filter(|small| small.count() == count)
    }

    /// Tags many counts with no branch for each. It gives `None` if any is too large.
    #[inline(always)]
    pub(crate) fn all(counts: impl Iterator<Item = i64> + Clone, tag: u8) -> Option<Vec<Self>> {
        let beyond =
            counts.clone().fold(0, |beyond, count| beyond | (count ^ count << 1) as u64 >> (64 - TAG_BITS));
        (beyond == 0).then(|| counts.map(|count| Self::wrapping(count, tag)).collect())
    }

    /// As `new`, where the caller knows or checks that the count fits.
    #[inline(always)]
    pub(crate) const fn wrapping(count: i64, tag: u8) -> Self {
        Self(count << TAG_BITS | tag as i64)
    }

    #[inline(always)]
    pub(crate) const fn boolean(holds: bool) -> Self {
        Self::wrapping(holds as i64, tag::BOOLEAN)
    }

    /// The tag for the whole numbers in an array of this type, if they are counts as they stand.
    pub(crate) fn tag_of(data_type: &DataType) -> Option<u8> {
        match *data_type {
            DataType::Signed(_) | DataType::Duration(_) => Some(0),
            DataType::Decimal(..=18, scale @ ..=tag::MOST_PLACES) => Some(scale),
            DataType::Date => Some(tag::DAYS),
            DataType::Timestamp(Unit::Micros, is_utc) => Some(tag::LOCAL_MICROS + u8::from(is_utc)),
            _ => None,
        }
    }

    /// Reads the plain forms of numbers: `12`, `-12` and `12.50`.
    #[inline(always)]
    pub fn parse(text: &[u8]) -> Option<Self> {
        Self::parse_near(text, &[])
    }

    /// Like [`parse`](Self::parse), but quicker for a text that lies in `source`.
    #[inline(always)]
    pub fn parse_near(text: &[u8], source: &[u8]) -> Option<Self> {
        match number::parse_short(text, source) {
            Some((units, places)) => Some(Self::wrapping(units.into(), places)),
            None => Self::parse_long(text),
        }
    }

    #[inline(never)]
    fn parse_long(text: &[u8]) -> Option<Self> {
        let points = scan::positions(text, 0, [b'.']);
        if points == 0 {
            return Self::new(scan::parse_i64(text)?, 0);
        }
        let (whole, [_, fraction @ ..]) = text.split_at(points.trailing_zeros() as usize) else {
            return None;
        };
        let places = u8::try_from(fraction.len()).ok().filter(|places| *places <= tag::MOST_PLACES)?;
        let part = scan::parse_u64(fraction).filter(|_| !fraction.starts_with(b"+"))? as i64;
        let part = if whole.starts_with(b"-") { -part } else { part };
        Self::new(scan::parse_i64(whole)?.checked_mul(power(places))?.checked_add(part)?, places)
    }

    /// A value as a word.
    #[inline(always)]
    pub fn of(value: &Value) -> Option<Self> {
        match *value {
            Value::Null => Some(Self::NULL),
            Value::Boolean(holds) => Some(Self::boolean(holds)),
            Value::Exact(Exact { units, scale: scale @ ..=tag::MOST_PLACES }) => {
                Self::new(units.try_into().ok()?, scale)
            }
            Value::Date(days) => Some(Self::wrapping(days.into(), tag::DAYS)),
            Value::Timestamp(Timestamp { days, nanos, is_utc }) if nanos % 1000 == 0 => {
                let micros = i64::from(days).checked_mul(DAY / 1000)?.checked_add(nanos / 1000)?;
                Self::new(micros, tag::LOCAL_MICROS + u8::from(is_utc))
            }
            _ => None,
        }
    }

    /// Its value.
    #[inline(always)]
    pub fn value(self) -> Value<'static> {
        match self.tag() {
            scale @ ..=tag::MOST_PLACES => Value::Exact(Exact { units: self.count().into(), scale }),
            tag::BOOLEAN => Value::Boolean(self == Self::TRUE),
            tag::DAYS => Value::Date(self.count() as i32),
            own @ (tag::LOCAL_MICROS | tag::UTC_MICROS) => {
                Timestamp::of_count(self.count(), 1000, own == tag::UTC_MICROS)
                    .map_or(Value::Null, Value::Timestamp)
            }
            _ => Value::Null,
        }
    }

    #[inline(always)]
    pub(crate) fn from_bytes(bytes: [u8; 8]) -> Self {
        Self(i64::from_le_bytes(bytes))
    }

    #[inline(always)]
    pub(crate) fn to_bytes(self) -> [u8; 8] {
        self.0.to_le_bytes()
    }

    #[inline(always)]
    pub(crate) fn count(self) -> i64 {
        self.0 >> TAG_BITS
    }

    #[inline(always)]
    pub(crate) fn tag(self) -> u8 {
        (self.0 & TAG_MASK) as u8
    }

    /// How many units of another tag it has, if it is of that type and they are a whole number.
    pub(crate) fn count_in(self, other: u8) -> Option<i64> {
        if self.tag() == other || self.tag() | 1 == tag::UTC_MICROS && other | 1 == tag::UTC_MICROS {
            return Some(self.count());
        }
        (other <= tag::MOST_PLACES)
            .then(|| self.count().checked_mul(power(other.checked_sub(self.tag())?)))?
    }

    /// The counts of two numbers, in units of the last place that either has.
    #[inline(always)]
    fn aligned(self, other: Self) -> Option<(i64, i64, u8)> {
        let places = Some(self.tag().max(other.tag())).filter(|places| *places <= tag::MOST_PLACES)?;
        let widened = |number: Self| number.count().checked_mul(power(places - number.tag()));
        Some((widened(self)?, widened(other)?, places))
    }

    /// A count of rows with so many more. No job has enough to overflow it.
    #[inline(always)]
    pub(crate) fn plus_count(self, rows: i64) -> Self {
        Self(self.0 + (rows << TAG_BITS))
    }

    /// The sum of two numbers.
    #[inline(always)]
    pub(crate) fn add(self, other: Self) -> Option<Self> {
        if self.tag() == other.tag() && self.tag() <= tag::MOST_PLACES {
            return self.0.checked_add(other.0 & !TAG_MASK).map(Self);
        }
        self.aligned(other).and_then(|(ours, theirs, places)| Self::new(ours.checked_add(theirs)?, places))
    }

    #[inline(always)]
    pub(crate) fn subtract(self, other: Self) -> Option<Self> {
        self.aligned(other).and_then(|(ours, theirs, places)| Self::new(ours.checked_sub(theirs)?, places))
    }

    #[inline(always)]
    pub(crate) fn multiply(self, other: Self) -> Option<Self> {
        let places = Some(self.tag() + other.tag()).filter(|places| *places <= tag::MOST_PLACES)?;
        Self::new(self.count().checked_mul(other.count())?, places)
    }

    /// The order of two values of one type, neither of them null.
    #[inline(always)]
    pub(crate) fn compare(self, other: Self) -> Option<Ordering> {
        if self.tag() == other.tag()
            || self.tag() | 1 == tag::UTC_MICROS && other.tag() | 1 == tag::UTC_MICROS
        {
            return Some(self.count().cmp(&other.count()));
        }
        self.aligned(other).map(|(ours, theirs, _)| ours.cmp(&theirs))
    }
}

#[inline(always)]
pub(crate) fn power(places: u8) -> i64 {
    POWERS[usize::from(places)] as i64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cast::read_number;
    use crate::operators::Arithmetic;

    #[test]
    fn it_gives_what_values_do_or_nothing() {
        let (mut random, mut known) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..30_000 {
            let digits = |_| {
                (0..random.usize(..20)).map(|_| random.choice(*b"0123456789012345678.-").unwrap()).collect()
            };
            let texts: [Vec<u8>; 2] = std::array::from_fn(digits);
            let Some((a, b)) = Small::parse(&texts[0]).zip(Small::parse(&texts[1])) else { continue };
            let [ours, theirs] = texts.map(|text| read_number(&text).unwrap());
            assert!(a.compare(b).is_none_or(|order| order == ours.compare(&theirs)));
            let results = [
                (a.add(b), Arithmetic::Add),
                (a.subtract(b), Arithmetic::Subtract),
                (a.multiply(b), Arithmetic::Multiply),
            ];
            for (small, operator) in
                results.into_iter().filter_map(|(small, operator)| Some((small?, operator)))
            {
                assert_eq!(small.value().to_string(), operator.apply(&ours, &theirs).unwrap().to_string());
                known += 1;
            }
        }
        assert!(known > 10_000, "{known}");
    }
}
