//! `std.join` pairs each left value of a key with each right value, in bounded memory. The left side is the
//! job's first input, and the right side its second.

use partita_sdk::prelude::*;
use partita_sdk::schema::ValueUse;
use serde::Deserialize;

use super::pairs::Pairs;
use super::value_buffer::ValueBuffer;

/// How much of each side's values is buffered. A larger side is read again as often as needed.
const BUFFER_BYTES: usize = 2 << 20;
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

impl Kind {
    /// Whether the rows of this side are written even if they have no match.
    fn keeps(self, side: usize) -> bool {
        self == Self::Full || self == Self::Left && side == LEFT as usize
    }
}

/// The counter of one side's rows that have no match, if a join of this `kind` drops them.
pub fn unmatched_counter(kind: Option<&str>, side: usize) -> Option<&'static str> {
    let kind = kind.map_or(Ok(Kind::Inner), |kind| serde_json::from_value(kind.into())).ok()?;
    (!kind.keeps(side)).then_some(UNMATCHED[side])
}

pub struct Join {
    kind: Kind,
    key: Schema,
    pairs: Pairs,
    buffers: [ValueBuffer; 2],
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
            buffers: [ValueBuffer::new(BUFFER_BYTES), ValueBuffer::new(BUFFER_BYTES)],
        })
    }

    fn declare(&self) -> Result<Declaration> {
        let value = Some(self.pairs.schema.clone());
        // A join copies values to the output without reading their columns, and each side has its own schema.
        Ok(Declaration { value, value_use: ValueUse::PassesOn, inputs_apart: true, ..Declaration::default() })
    }
}

/// Reads the key again, and shows the values of one side to `each`.
fn reread_side(values: &mut Values, side: u32, mut each: impl FnMut(Datum) -> Result) -> Result {
    values.rewind()?;
    while let Some(value) = values.next()? {
        if value.input == side {
            each(value.data)?;
        }
    }
    Ok(())
}

impl Join {
    /// Buffers what fits of each side, and returns how many values each has in all.
    fn fill_buffers(&mut self, values: &mut Values) -> Result<[usize; 2]> {
        self.buffers.iter_mut().for_each(ValueBuffer::clear);
        let mut counts = [0; 2];
        while let Some(value) = values.next()? {
            let side = usize::from(value.input != LEFT);
            if !self.buffers[side].is_full() {
                self.buffers[side].push(value.data);
            }
            counts[side] += 1;
        }
        Ok(counts)
    }

    /// Handles a key that one side lacks or that has a null. It counts the values, and emits those of the
    /// sides that this kind of join keeps.
    fn emit_unmatched(
        &mut self,
        key: Datum,
        counts: [usize; 2],
        values: &mut Values,
        out: &mut Output,
    ) -> Result {
        for side in 0..2 {
            if counts[side] > 0 {
                out.count(UNMATCHED[side], counts[side].try_into()?)?;
            }
            let mut emit_alone =
                |value: Datum| self.pairs.emit(key, [0, 1].map(|each| (each == side).then_some(value)), out);
            match &self.buffers[side] {
                _ if !self.kind.keeps(side) => {}
                buffer if buffer.len() == counts[side] => buffer.iter().try_for_each(&mut emit_alone)?,
                _ => reread_side(values, [LEFT, RIGHT][side], emit_alone)?,
            }
        }
        Ok(())
    }

    /// Pairs the left values, a buffer at a time, with a right side that is too large to buffer.
    fn pair_by_buffer(&mut self, key: Datum, count: usize, values: &mut Values, out: &mut Output) -> Result {
        let (lefts, pairs, mut done) = (&mut self.buffers[0], &mut self.pairs, 0);
        loop {
            for left in lefts.iter() {
                reread_side(values, RIGHT, |right| pairs.emit(key, [Some(left), Some(right)], out))?;
            }
            done += lefts.len();
            if done == count {
                return Ok(());
            }
            lefts.clear();
            let mut index = 0;
            reread_side(values, LEFT, |left| {
                if index >= done && !lefts.is_full() {
                    lefts.push(left);
                }
                index += 1;
                Ok(())
            })?;
        }
    }
}

impl Reducer for Join {
    const STATELESS: bool = true;

    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        let counts = self.fill_buffers(values)?;
        if counts.contains(&0) || self.key.written_fields(key).any(<[u8]>::is_empty) {
            return self.emit_unmatched(key, counts, values, out);
        }
        let [lefts, rights] = &self.buffers;
        if rights.len() < counts[1] {
            return self.pair_by_buffer(key, counts[0], values, out);
        }
        let mut pair = |left: Datum| {
            rights.iter().try_for_each(|right| self.pairs.emit(key, [Some(left), Some(right)], out))
        };
        if lefts.len() == counts[0] {
            lefts.iter().try_for_each(&mut pair)
        } else {
            reread_side(values, LEFT, pair)
        }
    }
}
