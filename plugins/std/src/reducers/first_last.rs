//! `std.first` and `std.last` keep `n` values from one end of each key. With `n = 1`, `first` is a fold.

use partita_sdk::prelude::*;
use partita_sdk::schema::Needed;

use super::value_buffer::ValueBuffer;

const N: Opt = Opt::integer("n", "how many values of each key (default: 1)");
/// `std.last` reads a key twice only if its values take more than this.
const BUFFER_BYTES: usize = 256 << 10;

fn read_n(setup: &Setup) -> Result<u64> {
    let n = setup.option_or("n", 1_i64)?;
    n.try_into().ok().filter(|&n| n > 0).ok_or_else(|| Error::option("n", "it must be at least 1"))
}

pub struct First {
    n: u64,
    declaration: Declaration,
}

impl Component for First {
    const ABOUT: &str = "The first values of each key, by `order` and then by input order";
    const OPTIONS: &[Opt] = &[N];
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        Ok(Self { n: read_n(setup)?, declaration: super::declare_unchanged_values(setup)? })
    }

    fn declare(&self) -> Result<Declaration> {
        Ok(Declaration { needed: Needed::First(self.n), ..self.declaration.clone() })
    }
}

impl SometimesFold for First {
    fn folds(&self) -> bool {
        self.n == 1
    }
}

impl Fold for First {
    const STATELESS: bool = true;

    #[inline]
    fn start(&self, state: &mut State, value: Datum) -> Result {
        state.set(value)
    }

    fn add(&self, _earlier: &mut State, _value: Datum) -> Result {
        Ok(())
    }

    fn merge(&self, _earlier: &mut State, _later: &State) -> Result {
        Ok(())
    }

    #[inline]
    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        out.emit(key, state.get::<Datum>()?)
    }
}

impl Reducer for First {
    const STATELESS: bool = true;

    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        for _ in 0..self.n {
            let Some(value) = values.next()? else { break };
            out.emit(key, value.data)?;
        }
        Ok(())
    }
}

pub struct Last {
    n: u64,
    buffer: ValueBuffer,
    declaration: Declaration,
}

impl Component for Last {
    const ABOUT: &str = "The last values of each key, by `order` and then by input order";
    const OPTIONS: &[Opt] = &[N];
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        Ok(Self {
            n: read_n(setup)?,
            buffer: ValueBuffer::new(BUFFER_BYTES),
            declaration: super::declare_unchanged_values(setup)?,
        })
    }

    fn declare(&self) -> Result<Declaration> {
        Ok(Declaration { needed: Needed::Last(self.n), ..self.declaration.clone() })
    }
}

impl Reducer for Last {
    const STATELESS: bool = true;

    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        self.buffer.clear();
        let mut count = 0_u64;
        while let Some(value) = values.next()? {
            if !self.buffer.is_full() {
                self.buffer.push(value.data);
            }
            count += 1;
        }
        let unwanted = count.saturating_sub(self.n);
        if count == self.buffer.len() as u64 {
            return (unwanted as usize..self.buffer.len())
                .try_for_each(|at| out.emit(key, self.buffer.get(at)));
        }
        values.rewind()?;
        for _ in 0..unwanted {
            values.next()?;
        }
        while let Some(value) = values.next()? {
            out.emit(key, value.data)?;
        }
        Ok(())
    }
}
