//! Arithmetic, comparisons and logic on columns of [`Small`] words.

use std::cmp::Ordering;

use crate::Small;
use crate::operators::{Arithmetic, Comparison};
use crate::small::{power, tag};

/// Applies `each` to every item, unless it fails on one.
#[inline(always)]
pub fn map<T>(
    items: impl ExactSizeIterator<Item = T>,
    mut each: impl FnMut(T) -> Option<Small>,
) -> Option<Vec<Small>> {
    let mut results = vec![Small::ZERO; items.len()];
    for (result, item) in results.iter_mut().zip(items) {
        *result = each(item)?;
    }
    Some(results)
}

/// Like [`map`], for pairs. The result is null if either side is.
#[inline(always)]
fn zip(a: &[Small], b: &[Small], each: impl Fn(Small, Small) -> Option<Small>) -> Option<Vec<Small>> {
    map(
        a.iter().zip(b),
        |(&a, &b)| if a == Small::NULL || b == Small::NULL { Some(Small::NULL) } else { each(a, b) },
    )
}

/// The tag that all have, unless that is the null's.
#[inline(always)]
fn common_tag(all: &[Small]) -> Option<u8> {
    let first = all.first()?.tag();
    (first != tag::NULL && all.iter().fold(true, |is_common, own| is_common & (own.tag() == first)))
        .then_some(first)
}

/// The quick way for two columns that each have one tag, as those of a typed source do. `each` gets two counts of one unit and
/// their tag, and gives a result and whether that has overflowed.
#[inline(always)]
fn alike(a: &[Small], b: &[Small], each: impl Fn(i64, i64, u8) -> (Small, bool)) -> Option<Vec<Small>> {
    let (ours, theirs) = (common_tag(a)?, common_tag(b)?);
    let tag = Some(ours.max(theirs)).filter(|tag| ours == theirs || *tag <= tag::MOST_PLACES)?;
    if ours == theirs {
        return checked(a, b, |a, b| each(a, b, tag));
    }
    let [first, second] = [ours, theirs].map(|own| power(tag - own));
    checked(a, b, |a, b| {
        let ((a, is_large), (b, is_larger)) = (a.overflowing_mul(first), b.overflowing_mul(second));
        let (result, overflows) = each(a, b, tag);
        (result, overflows | is_large | is_larger)
    })
}

/// Applies `each` to the counts of pairs, unless one overflows. It has no branch.
#[inline(always)]
fn checked(a: &[Small], b: &[Small], each: impl Fn(i64, i64) -> (Small, bool)) -> Option<Vec<Small>> {
    let mut overflows = false;
    let results = Vec::from_iter(a.iter().zip(b).map(|(a, b)| {
        let (result, is_large) = each(a.count(), b.count());
        overflows |= is_large;
        result
    }));
    (!overflows).then_some(results)
}

pub fn arithmetic(operator: Arithmetic, a: &[Small], b: &[Small]) -> Option<Vec<Small>> {
    let number = |(count, overflows): (i64, bool), places: u8| {
        let small = Small::wrapping(count, places);
        (small, overflows | (small.count() != count) | (places > tag::MOST_PLACES))
    };
    match operator {
        Arithmetic::Add => {
            alike(a, b, |a, b, tag| number(a.overflowing_add(b), tag)).or_else(|| zip(a, b, Small::add))
        }
        Arithmetic::Subtract => {
            alike(a, b, |a, b, tag| number(a.overflowing_sub(b), tag)).or_else(|| zip(a, b, Small::subtract))
        }
        _ => {
            let places = common_tag(a).and_then(|ours| Some(ours + common_tag(b)?));
            let quick = places.and_then(|places| checked(a, b, |a, b| number(a.overflowing_mul(b), places)));
            quick.or_else(|| zip(a, b, Small::multiply))
        }
    }
}

pub fn compare(comparison: Comparison, a: &[Small], b: &[Small]) -> Option<Vec<Small>> {
    let results = [-1, 0, 1].map(|sign: i8| Small::boolean(comparison.holds(sign.cmp(&0))));
    let result = |order: Ordering| results[(order as i8 + 1) as usize];
    alike(a, b, |a, b, _| (result(a.cmp(&b)), false)).or_else(|| zip(a, b, |a, b| a.compare(b).map(result)))
}

/// `AND` with `false`, and `OR` with `true`.
pub fn logic(settling: bool, a: &[Small], b: &[Small]) -> Vec<Small> {
    let settled = Small::boolean(settling);
    let pair = |(&a, &b)| {
        if a == settled || b == settled {
            settled
        } else if a == b {
            a
        } else {
            Small::NULL
        }
    };
    a.iter().zip(b).map(pair).collect()
}

/// Whether each value is among some constants that are not null, and are in their order.
pub fn is_among(values: &[Small], constants: &[Small]) -> Option<Vec<Small>> {
    /// So few are quicker to compare all, with no branch.
    const FEW: usize = 16;
    let common = common_tag(constants).filter(|_| constants.len() <= FEW);
    map(values.iter(), |&value| match value {
        _ if Some(value.tag()) == common => {
            Some(Small::boolean(constants.iter().fold(false, |is_found, own| is_found | (*own == value))))
        }
        Small::NULL => Some(value),
        _ => {
            let mut is_comparable = true;
            let order = |own: &Small| {
                own.compare(value).unwrap_or_else(|| {
                    is_comparable = false;
                    Ordering::Equal
                })
            };
            Some(Small::boolean(constants.binary_search_by(order).is_ok())).filter(|_| is_comparable)
        }
    })
}
