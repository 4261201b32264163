//! `std.join`.

use partita_sdk::prelude::*;
use partita_sdk::schema::ValueUse;
use serde::Deserialize;

use super::pairs::Pairs;
use super::value_buffer::ValueBuffer;

/// How much of each side is buffer. A side that is larger is read again as often as needed.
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
    key: Schema,
    pairs: Pairs,
    sides: [ValueBuffer; 2],
}

impl Component for Join {
    const ABOUT: &str = "Joins two inputs: the key, a value of the first, a value of the second";
    const OPTIONS: &[Opt] = &[
        Opt::text("kind", r#""inner" (default), "left" or "full""#),
        Opt::text("fill_left", "what stands in each column of a missing left side (default: null)"),
        Opt::text("fill_right", "what stands in each column of a missing right side (default: null)"),
    ];
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        if setup.input_count() != 2 {
            let count = setup.input_count();
            return Err(Error::usage(format_args!(
                "a join needs two [[input]] tables, and the job has {count}"
            )));
        }
        let key = setup.key_schema()?;
        Ok(Self {
            kind: setup.option_or("kind", Kind::Inner)?,
            pairs: Pairs::new(setup, &key)?,
            key,
            sides: [ValueBuffer::new(SIDE_BYTES), ValueBuffer::new(SIDE_BYTES)],
        })
    }

    fn declare(&self) -> Result<Declaration> {
        let value = Some(self.pairs.schema.clone());
        Ok(Declaration { value, value_use: ValueUse::PassesOn, inputs_apart: true, ..Declaration::default() })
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
    fn hold(&mut self, values: &mut Values) -> Result<[usize; 2]> {
        self.sides.iter_mut().for_each(ValueBuffer::clear);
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

    /// Writes the values of a key that one side lacks or that has a null, on the sides that the kind of join keeps.
    fn unmatched(&mut self, key: Datum, counts: [usize; 2], values: &mut Values, out: &mut Output) -> Result {
        for (side, is_kept) in [self.kind != Kind::Inner, self.kind == Kind::Full].into_iter().enumerate() {
            if counts[side] > 0 {
                out.count(UNMATCHED[side], counts[side].try_into()?)?;
            }
            let mut alone =
                |value: Datum| self.pairs.emit(key, [0, 1].map(|each| (each == side).then_some(value)), out);
            match &self.sides[side] {
                _ if !is_kept => {}
                buffer if buffer.len() == counts[side] => buffer.iter().try_for_each(&mut alone)?,
                _ => stream(values, [LEFT, RIGHT][side], alone)?,
            }
        }
        Ok(())
    }

    /// Pairs the left values, as many at a time as fit, with a right side that does not.
    fn pair_in_blocks(&mut self, key: Datum, count: usize, values: &mut Values, out: &mut Output) -> Result {
        let (lefts, pairs, mut done) = (&mut self.sides[0], &mut self.pairs, 0);
        loop {
            for left in lefts.iter() {
                stream(values, RIGHT, |right| pairs.emit(key, [Some(left), Some(right)], out))?;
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
        let counts = self.hold(values)?;
        if counts.contains(&0) || self.key.written_fields(key).any(<[u8]>::is_empty) {
            return self.unmatched(key, counts, values, out);
        }
        let [lefts, rights] = &self.sides;
        if rights.len() < counts[1] {
            return self.pair_in_blocks(key, counts[0], values, out);
        }
        let mut pair = |left: Datum| {
            rights.iter().try_for_each(|right| self.pairs.emit(key, [Some(left), Some(right)], out))
        };
        if lefts.len() == counts[0] {
            lefts.iter().try_for_each(&mut pair)
        } else {
            stream(values, LEFT, pair)
        }
    }
}
