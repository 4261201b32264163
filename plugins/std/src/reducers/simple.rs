//! `std.identity` and `std.count`.

use partita_sdk::prelude::*;

pub struct Identity;

impl Component for Identity {
    const ABOUT: &str = "Every record as it came, sorted by key";

    fn new(_: &Setup) -> Result<Self> {
        Ok(Self)
    }
}

impl Reducer for Identity {
    const STATELESS: bool = true;

    #[inline]
    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        while let Some(value) = values.next()? {
            out.emit(key, value.data)?;
        }
        Ok(())
    }
}

pub struct Count;

impl Component for Count {
    const ABOUT: &str = "Each key and how many records have it";

    fn new(_: &Setup) -> Result<Self> {
        Ok(Self)
    }
}

impl Fold for Count {
    const STATELESS: bool = true;

    #[inline]
    fn start(&self, state: &mut State, _value: Datum) -> Result {
        state.set(1_u64)
    }

    #[inline]
    fn add(&self, earlier: &mut State, _value: Datum) -> Result {
        earlier.set(earlier.get::<u64>()? + 1)
    }

    #[inline]
    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        earlier.set(earlier.get::<u64>()? + later.get::<u64>()?)
    }

    #[inline]
    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        out.emit(key, state.get::<u64>()?)
    }
}
