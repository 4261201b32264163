use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use partita_sdk::prelude::*;

use crate::component;

component!(NumbersRows(u64): "Says it keeps no state, and numbers its rows");

impl Reducer for NumbersRows {
    const STATELESS: bool = true;

    fn reduce(&mut self, key: Datum, _: &mut Values, out: &mut Output) -> Result {
        self.0 += 1;
        out.emit(self.0, key)
    }
}

component!(AssumesValue: "Panics on an absent value");

impl Reducer for AssumesValue {
    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        while let Some(value) = values.next()? {
            assert!(!value.data.is_absent());
        }
        out.emit(key, Absent)
    }
}

component!(Last: "Keeps the last value, which no fold can know");

impl Fold for Last {
    fn start(&self, state: &mut State, value: Datum) -> Result {
        state.set_bytes(&value)
    }

    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        earlier.set_bytes(later)
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        out.emit(key, &**state)
    }
}

component!(FloatSum: "Sums floats, which round by their grouping");

impl Fold for FloatSum {
    fn start(&self, state: &mut State, value: Datum) -> Result {
        state.set(value.text()?.parse::<f64>()?)
    }

    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        earlier.set(earlier.get::<f64>()? + later.get::<f64>()?)
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        out.emit(key, state.get::<f64>()?.to_string().as_str())
    }
}

component!(HastyAdd: "Sums lengths, but its `add` counts values");

impl Fold for HastyAdd {
    fn start(&self, state: &mut State, value: Datum) -> Result {
        state.set(value.len() as u64)
    }

    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        earlier.set(earlier.get::<u64>()? + later.get::<u64>()?)
    }

    fn add(&self, earlier: &mut State, _: Datum) -> Result {
        earlier.set(earlier.get::<u64>()? + 1)
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        out.emit(key, state.get::<u64>()?)
    }
}

component!(LeastTicket: "Honest: the least of values such as `ticket#7`, refusing all others");

impl Fold for LeastTicket {
    fn start(&self, state: &mut State, value: Datum) -> Result {
        let number = value.text()?.strip_prefix("ticket#").ok_or_else(|| Error::new("not a ticket"))?;
        state.set(number.parse::<u64>()?)
    }

    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        earlier.set(earlier.get::<u64>()?.min(later.get()?))
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        out.emit(key, state.get::<u64>()?)
    }
}

component!(Totals(u64): "Says it keeps no state, and counts its keys for its finish");

impl Reducer for Totals {
    const STATELESS: bool = true;

    fn reduce(&mut self, _: Datum, _: &mut Values, _: &mut Output) -> Result {
        self.0 += 1;
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        out.emit("keys", self.0)
    }
}

component!(Packs: "Emits a packed value to the output");

impl Reducer for Packs {
    fn reduce(&mut self, key: Datum, _: &mut Values, out: &mut Output) -> Result {
        out.emit(key, ("n", Packed(1_u64)))
    }
}

component!(OtherType: "Sets an integer, and gets a float");

impl Fold for OtherType {
    fn start(&self, state: &mut State, _: Datum) -> Result {
        state.set(1_u64)
    }

    fn merge(&self, _: &mut State, _: &State) -> Result {
        Ok(())
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        out.emit(key, state.get::<f64>()?)
    }
}

component!(Sketch: "Honest: counts in a state of 4 KiB");

impl Fold for Sketch {
    fn start(&self, state: &mut State, _: Datum) -> Result {
        state.set((1_u64, &[0_u8; 4096][..]))
    }

    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        let count = |state: &State| state.get::<(u64, &[u8])>().map(|(count, _)| count);
        earlier.set((count(earlier)? + count(later)?, &[0_u8; 4096][..]))
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        out.emit(key, state.get::<(u64, &[u8])>()?.0)
    }
}

static EXCLUSIVE_IS_MADE: AtomicBool = AtomicBool::new(false);

pub(crate) struct Exclusive;

impl Component for Exclusive {
    const ABOUT: &str = "Honest: holds something that only one instance can have at a time";

    fn new(_: &Setup) -> Result<Self> {
        match EXCLUSIVE_IS_MADE.swap(true, SeqCst) {
            true => Err(Error::new("another instance has it")),
            false => Ok(Self),
        }
    }
}

impl Drop for Exclusive {
    fn drop(&mut self) {
        EXCLUSIVE_IS_MADE.store(false, SeqCst);
    }
}

impl Reducer for Exclusive {
    const STATELESS: bool = true;

    fn reduce(&mut self, key: Datum, _: &mut Values, out: &mut Output) -> Result {
        out.emit(key, 1)
    }
}
