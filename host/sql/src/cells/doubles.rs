//! Exact sums and extremes of doubles, for many groups.
//!
//! A sum is a whole number of 128 bits. All count units of one power of two, which suits the values at hand. The few that do
//! not fit it go to their group's overflow, so no sum is rounded and none depends on that choice.

use partita_table::fetch;

use super::Overflow;
use crate::accumulator::push_long;
use crate::value::first;
use crate::{Accumulator, Cell, Small, Sum, Value};

const FRACTION_BITS: u32 = 52;
/// The biased exponent of the doubles whose last bit stands for 1.
const UNIT_EXPONENT: i32 = 1075;
/// A value may have its last bit so many places above the unit. That leaves a sum 18 more bits.
const MOST_SHIFT: u32 = 56;
/// Later values may be larger than the first ones by so many bits.
const HEADROOM: i32 = 10;
/// Another unit is chosen once so many values, and one more for each group, have not fitted.
const MOST_MISFITS: usize = 256;
const NO_SUM: i128 = i128::MIN;

#[derive(Default)]
pub struct DoubleCells {
    /// The sum of each group, or its extreme. One that has had no value has `NO_SUM`, or `NaN`.
    sums: Vec<i128>,
    extremes: Vec<f64>,
    /// The biased exponent of the doubles whose last bit is the unit.
    unit: Option<i32>,
    misfits: usize,
}

#[inline(always)]
fn exponent_of(double: f64) -> i32 {
    (double.to_bits() >> FRACTION_BITS & 0x7ff) as i32
}

/// A double as a count of the `unit`, unless it is too small, too large or not finite.
#[inline(always)]
fn units_of(double: f64, unit: i32) -> Option<i128> {
    let shift = (exponent_of(double) - unit) as u32;
    let mantissa = (double.to_bits() & ((1 << FRACTION_BITS) - 1) | 1 << FRACTION_BITS) as i64;
    let factor = i64::from(double != 0.0).wrapping_shl(shift).wrapping_mul(double.to_bits() as i64 >> 63 | 1);
    ((shift <= MOST_SHIFT) | (double == 0.0)).then(|| i128::from(mantissa) * i128::from(factor))
}

fn write_sum(units: i128, unit: Option<i32>, cell: &mut Vec<u8>) {
    push_long(cell, |cell| Sum::of_units(units, (UNIT_EXPONENT - unit.unwrap_or(0)) as i16).pack(cell));
}

impl DoubleCells {
    pub fn size(&self) -> usize {
        size_of_val(&*self.sums) + size_of_val(&*self.extremes)
    }

    /// Takes values in which `NaN` is a null, each into the one of `count` groups that `groups` has for it.
    pub(super) fn update(
        &mut self,
        accumulator: &Accumulator,
        (groups, count): (&[u32], usize),
        values: &[f64],
        overflow: &mut Overflow,
    ) {
        let rows = groups
            .iter()
            .map(|group| *group as usize)
            .zip(values.iter().copied())
            .filter(|(_, value)| !value.is_nan());
        match accumulator {
            Accumulator::Sum => {
                let unit = self.choose_unit(values, overflow);
                self.sums.resize(count, NO_SUM);
                fetch(&self.sums, groups.iter().map(|group| *group as usize), |sum| *sum as u64);
                let sums = &mut self.sums[..];
                for (group, value) in rows {
                    let earlier = if sums[group] == NO_SUM { 0 } else { sums[group] };
                    match units_of(value, unit)
                        .and_then(|units| earlier.checked_add(units))
                        .filter(|sum| *sum != NO_SUM)
                    {
                        Some(sum) => sums[group] = sum,
                        None => {
                            self.misfits += usize::from(value.is_finite());
                            overflow.add(accumulator, group, &Value::Double(value));
                        }
                    }
                }
            }
            Accumulator::Extreme(wanted) => {
                self.extremes.resize(count, f64::NAN);
                fetch(&self.extremes, groups.iter().map(|group| *group as usize), |extreme| {
                    extreme.to_bits()
                });
                // As among cells, a negative zero is the lesser.
                for (group, value) in rows {
                    let extreme = &mut self.extremes[group];
                    if extreme.is_nan() || value.total_cmp(extreme) == *wanted {
                        *extreme = value;
                    }
                }
            }
            _ => rows.for_each(|(group, value)| overflow.add(accumulator, group, &Value::Double(value))),
        }
    }

    /// The unit for these values. The sums so far go to the `overflow` if it changes.
    fn choose_unit(&mut self, values: &[f64], overflow: &mut Overflow) -> i32 {
        if self.misfits > MOST_MISFITS + self.sums.len() {
            for (group, units) in self.sums.drain(..).enumerate().filter(|(_, sum)| *sum != NO_SUM) {
                overflow.merge(&Accumulator::Sum, group, |cell| write_sum(units, self.unit, cell));
            }
            (self.unit, self.misfits) = (None, 0);
        }
        *self.unit.get_or_insert_with(|| {
            let largest = values
                .iter()
                .filter(|own| own.is_finite() && **own != 0.0)
                .map(|own| exponent_of(*own))
                .max();
            // The exponents of subnormal and of infinite values stay outside its range.
            (largest.unwrap_or(UNIT_EXPONENT - FRACTION_BITS as i32) + HEADROOM - MOST_SHIFT as i32)
                .clamp(1, 0x7fe - MOST_SHIFT as i32)
        })
    }

    /// Merges what it has of a group into the cell that ends a state, and starts `at` this offset there.
    pub fn merge_into(&self, accumulator: &Accumulator, group: usize, (state, at): (&mut Vec<u8>, usize)) {
        let word = Small::from_bytes(first(&state[at..]));
        let end = state.len();
        match (self.sums.get(group), self.extremes.get(group)) {
            (Some(&units), _) if units != NO_SUM => write_sum(units, self.unit, state),
            (_, Some(&extreme)) if !extreme.is_nan() => {
                accumulator.start(Some(&Value::Double(extreme)), state)
            }
            _ => return,
        }
        if word == Small::NULL {
            state.drain(at..end);
        } else {
            let cell = state.split_off(end);
            accumulator.merge(state, at, Cell(&cell));
        }
    }
}
