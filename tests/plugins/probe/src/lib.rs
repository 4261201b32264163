//! Components that make everything the engine does visible in the output.

use partita_sdk::prelude::*;

export!(
    Entry::mapper::<Script>("script"),
    Entry::mapper::<PerSplit>("per-split"),
    Entry::partitioner::<Sum<true>>("by-key"),
    Entry::partitioner::<Sum<false>>("by-value"),
    Entry::reducer::<List>("list"),
    Entry::reducer::<Numbered>("numbered"),
    Entry::fold::<Gather<true>>("gather"),
    Entry::fold::<Gather<false>>("least"),
);

macro_rules! component {
    ($name:ty, $about:literal) => {
        impl Component for $name {
            const ABOUT: &str = $about;

            fn new(_: &Setup) -> Result<Self> {
                Ok(Self::default())
            }
        }
    };
}

fn read(field: &[u8]) -> Datum<'_> {
    if field == b"-" { Datum::ABSENT } else { Datum::new(field) }
}

fn spell(datum: Datum<'_>) -> &[u8] {
    datum.optional().unwrap_or(b"-")
}

#[derive(Default)]
struct Script;
component!(Script, "Emits each word `KEY,VALUE,ORDER`, where `-` is absent; `!` rejects, `@` is named");

impl Mapper for Script {
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        for word in record.split(|byte| *byte == b' ').filter(|word| !word.is_empty()) {
            out.count("words", 1)?;
            match word.split(|byte| *byte == b',').collect::<Vec<_>>()[..] {
                [key, value, b""] => out.emit(read(key), read(value))?,
                [key, value, order] => out.emit_ordered_bytes(read(key), read(value), order)?,
                [b"@"] => out.emit_named("offsets", record.offset(), Datum::ABSENT)?,
                _ => return Err(Error::reject("told to")),
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct PerSplit(u64);
component!(PerSplit, "Emits how many records its split has");

impl Mapper for PerSplit {
    fn map(&mut self, _: Record, _: &mut Output) -> Result {
        self.0 += 1;
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        out.emit("records", self.0)
    }
}

#[derive(Default)]
struct Sum<const BY_KEY: bool>;
component!(Sum<true>, "The sum of the key's bytes");
component!(Sum<false>, "The sum of the value's bytes");

impl<const BY_KEY: bool> Partitioner for Sum<BY_KEY>
where
    Self: Component,
{
    const IGNORES_VALUE: bool = BY_KEY;

    fn partition(&self, key: Datum, value: Datum, reducers: u32) -> Result<i64> {
        let bytes = if BY_KEY { key } else { value };
        Ok(bytes.iter().map(|byte| i64::from(*byte)).sum::<i64>() % i64::from(reducers))
    }
}

#[derive(Default)]
struct List;
component!(List, "Each value with its order and input, after a first pass over some or all of them");

impl Reducer for List {
    const STATELESS: bool = true;

    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        for _ in 0..[0, 1, 5, usize::MAX][key.len() % 4] {
            if values.next()?.is_none() {
                break;
            }
        }
        values.rewind()?;
        while let Some(value) = values.next()? {
            out.emit(spell(key), (spell(value.data), value.order, value.input))?;
        }
        out.count("keys", 1)
    }
}

#[derive(Default)]
struct Numbered(u64);
component!(Numbered, "Numbers the keys, and reads only the first value of each");

impl Reducer for Numbered {
    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        self.0 += 1;
        let first = values.next()?.ok_or_else(|| Error::new("a key has no value"))?;
        out.emit(spell(key), (self.0, spell(first.data)))?;
        out.count("keys", 1)
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        out.emit("keys", self.0)
    }
}

/// Its state is the first value and then the sorted values, so it both grows and shrinks.
#[derive(Default)]
struct Gather<const ALL: bool>;
component!(Gather<true>, "The first value, and then all of them sorted");
component!(Gather<false>, "The first value, and then the least");

impl<const ALL: bool> Fold for Gather<ALL>
where
    Self: Component,
{
    const STATELESS: bool = ALL;

    fn start(&self, state: &mut State, value: Datum) -> Result {
        state.set_bytes(&[spell(value), spell(value)].join(&b' '))
    }

    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        let words = |state: &[u8]| state.split(|byte| *byte == b' ').map(<[u8]>::to_vec).collect::<Vec<_>>();
        let mut values = words(earlier);
        values.extend(words(later).drain(1..));
        values[1..].sort();
        values.truncate(if ALL { usize::MAX } else { 2 });
        earlier.set_bytes(&values.join(&b' '))
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        out.emit(spell(key), &state[..])?;
        out.count("keys", 1)
    }
}
