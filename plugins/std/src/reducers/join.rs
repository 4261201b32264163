//! `std.join`.

use partita_sdk::prelude::*;
use serde::Deserialize;

use super::held::Held;

/// How much of each side is held. A side that is larger is read again as often as needed.
const SIDE_BYTES: usize = 2 << 20;
const LEFT: u32 = 0;
const RIGHT: u32 = 1;
/// The counters of each side's records whose key the other side lacks.
const UNMATCHED: [&str; 2] = ["unmatched_left_records", "unmatched_right_records"];

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Inner,
    Left,
    Full,
}

pub struct Join {
    kind: Kind,
    /// What stands for a left value, and for a right one, where there is none.
    fills: [String; 2],
    sides: [Held; 2],
}

impl Component for Join {
    const ABOUT: &str = "Joins two inputs: the key, a value of the first, a value of the second";
    const OPTIONS: &[Opt] = &[
        Opt::text("kind", r#""inner" (default), "left" or "full""#),
        Opt::text("fill_left", "what stands for a missing left value (default: an empty field)"),
        Opt::text("fill_right", "what stands for a missing right value (default: an empty field)"),
    ];

    fn new(setup: &Setup) -> Result<Self> {
        if setup.input_count() != 2 {
            let count = setup.input_count();
            return Err(Error::usage(format_args!(
                "a join needs two [[input]] tables, and the job has {count}"
            )));
        }
        let fill = |name| setup.option_or(name, String::new());
        Ok(Self {
            kind: setup.option_or("kind", Kind::Inner)?,
            fills: [fill("fill_left")?, fill("fill_right")?],
            sides: [Held::new(SIDE_BYTES), Held::new(SIDE_BYTES)],
        })
    }
}

/// An absent value is left out with its tab, so a side with `value = []` only filters the other.
#[inline]
fn emit_pair(key: Datum, left: Datum, right: Datum, out: &mut Output) -> Result {
    match (left.is_absent(), right.is_absent()) {
        (false, false) => out.emit(key, (left, right)),
        (false, true) => out.emit(key, left),
        (true, _) => out.emit(key, right),
    }
}

/// Reads the key again, and shows the values of one side to `each`.
fn stream(values: &mut Values, side: u32, mut each: impl FnMut(Datum) -> Result) -> Result {
    values.rewind()?;
    while let Some(value) = values.next()? {
        if value.input == side {
            each(value.data)?;
        }
    }
    Ok(())
}

impl Join {
    /// Holds what fits of each side, and gives how many values each has in all.
    fn survey(&mut self, values: &mut Values) -> Result<[usize; 2]> {
        self.sides.iter_mut().for_each(Held::clear);
        let mut counts = [0; 2];
        while let Some(value) = values.next()? {
            let side = usize::from(value.input != LEFT);
            if !self.sides[side].is_full() {
                self.sides[side].push(value.data);
            }
            counts[side] += 1;
        }
        Ok(counts)
    }

    /// Pairs the left values, as many at a time as fit, with a right side that does not.
    fn pair_in_blocks(&mut self, key: Datum, count: usize, values: &mut Values, out: &mut Output) -> Result {
        let (lefts, mut done) = (&mut self.sides[0], 0);
        loop {
            for left in lefts.iter() {
                stream(values, RIGHT, |right| emit_pair(key, left, right, out))?;
            }
            done += lefts.len();
            if done == count {
                return Ok(());
            }
            lefts.clear();
            let mut position = 0;
            stream(values, LEFT, |left| {
                if position >= done && !lefts.is_full() {
                    lefts.push(left);
                }
                position += 1;
                Ok(())
            })?;
        }
    }
}

impl Reducer for Join {
    const STATELESS: bool = true;

    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        let mut counts = self.survey(values)?;
        if let Some(lone) = (0..2).find(|side| counts[1 - side] == 0) {
            out.count(UNMATCHED[lone], counts[lone].try_into()?)?;
        }
        for (side, kept) in [self.kind == Kind::Full, self.kind != Kind::Inner].into_iter().enumerate() {
            if counts[side] == 0 && !kept {
                return Ok(());
            } else if counts[side] == 0 {
                self.sides[side].push(Datum::new(self.fills[side].as_bytes()));
                counts[side] = 1;
            }
        }
        let [lefts, rights] = &self.sides;
        if rights.len() < counts[1] {
            return self.pair_in_blocks(key, counts[0], values, out);
        }
        let mut pair = |left: Datum| rights.iter().try_for_each(|right| emit_pair(key, left, right, out));
        if lefts.len() == counts[0] {
            lefts.iter().try_for_each(&mut pair)
        } else {
            stream(values, LEFT, pair)
        }
    }
}
