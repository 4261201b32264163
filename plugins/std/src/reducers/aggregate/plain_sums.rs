//! The fast path of the commonest aggregates: sums and means of simple arithmetic, and `count(*)`. A row's numbers
//! cross the shuffle alone, and are added to a state in place.

use std::cell::RefCell;

use partita_expr::{Calculator, Small, Sum, Value};
use partita_sdk::{Datum, Result, State};

use super::accumulator::Accumulator;
use super::plan::Plan;
use super::state::{LEN, cell_at, push_cell, replace_cell};

/// Starts a value that is the number for each sum. A row has no line feed.
pub const MARK: &[u8; 2] = b"\n\xfe";

pub struct PlainSums {
    calculator: RefCell<Calculator>,
    /// The register of each sum.
    registers: Vec<usize>,
    /// Whether each accumulator is a sum, and not a count.
    are_sums: Vec<bool>,
}

impl PlainSums {
    /// It is `None` if the plan has any other aggregate.
    pub fn new(plan: &Plan) -> Option<Self> {
        let (mut calculator, mut registers) = (Calculator::new(plan.value.columns.len()), Vec::new());
        for intake in &plan.intakes {
            match (&intake.accumulator, &intake.argument, &intake.filter) {
                (Accumulator::Sum, Some(argument), None) => registers.push(calculator.add(argument)?),
                (Accumulator::Count, None, None) => {}
                _ => return None,
            }
        }
        let are_sums = plan.intakes.iter().map(|intake| intake.argument.is_some()).collect();
        Some(Self { calculator: calculator.into(), registers, are_sums })
    }

    /// Packs the numbers of a value, and gives whether all are small.
    #[inline(always)]
    pub fn pack(&self, plan: &Plan, value: Datum, packed: &mut Vec<u8>) -> bool {
        let mut calculator = self.calculator.borrow_mut();
        let numbers = calculator.run(plan.value.written_fields(value));
        packed.extend_from_slice(MARK);
        self.registers.iter().all(|&register| {
            packed.extend_from_slice(&numbers[register].to_bytes());
            numbers[register].known().is_some()
        })
    }

    /// Appends the state of the `numbers` that follow the mark.
    pub fn start(&self, numbers: &[u8], state: &mut Vec<u8>) {
        let mut numbers = numbers.as_chunks().0.iter().map(|bytes| Small::from_bytes(*bytes).value());
        for &is_sum in &self.are_sums {
            push_cell(state, |cell| match is_sum {
                true => Accumulator::Sum.start(numbers.next().flatten().as_ref(), cell),
                false => Accumulator::Count.start(Some(&Value::Boolean(true)), cell),
            });
        }
    }

    /// Adds them to a state.
    #[inline(always)]
    pub fn add(&self, state: &mut State, numbers: &[u8]) -> Result {
        let (mut numbers, mut at) = (numbers.as_chunks().0.iter(), 0);
        for &is_sum in &self.are_sums {
            let cell = cell_at(state, at);
            at += LEN + cell.len();
            match (is_sum.then(|| numbers.next()).flatten(), cell.first_chunk_mut()) {
                (Some(number), _) => {
                    let (number, range) = (Small::from_bytes(*number), at - cell.len()..at);
                    if !Sum::add_small(number, cell) {
                        at = add_unlike(state, range, number)?;
                    }
                }
                (None, Some(count)) => *count = (u64::from_le_bytes(*count) + 1).to_le_bytes(),
                (None, None) => {}
            }
        }
        Ok(())
    }
}

/// Adds a number to a sum that has other places, and gives where its cell now ends.
#[inline(never)]
fn add_unlike(state: &mut State, cell: std::ops::Range<usize>, number: Small) -> Result<usize> {
    thread_local! {
        static BUFFERS: RefCell<[Vec<u8>; 2]> = RefCell::default();
    }
    BUFFERS.with_borrow_mut(|[own, sum]| {
        own.clear();
        sum.clear();
        Sum::start(&number.value().unwrap_or(Value::Null), own);
        Sum(&state[cell.clone()]).add(Sum(own), sum);
        replace_cell(state, cell, sum)
    })
}
