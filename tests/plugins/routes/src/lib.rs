//! Sends records where their own text says, so that a test's input decides which files are written.

mod columns;

use partita_sdk::prelude::*;

export!(
    Entry::mapper::<Tagged>("tagged"),
    Entry::reducer::<Swap>("swap"),
    Entry::reducer::<Keyless>("keyless"),
    Entry::reducer::<ToNamed>("to-named"),
    Entry::partitioner::<columns::ByColumn>("by-column"),
    Entry::reducer::<columns::Describe>("describe"),
);

const ABSENT: Option<&str> = None;

macro_rules! component {
    ($name:ident, $about:literal) => {
        struct $name;

        impl Component for $name {
            const ABOUT: &str = $about;

            fn new(_: &Setup) -> Result<Self> {
                Ok(Self)
            }
        }
    };
}

component!(Tagged, "Emits KEY,VALUE[,NAME], to the output NAME as well; then rejects it if VALUE is `bad`");
component!(Swap, "Emits each value as the key, and the key as its value");
component!(Keyless, "Emits each value with an absent key");
component!(ToNamed, "Writes the key to the output that each value names");

impl Mapper for Tagged {
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        let mut fields = record.split(|byte| *byte == b',');
        let (key, value) = (fields.next(), fields.next());
        out.emit(key, value)?;
        if let Some(name) = fields.next() {
            out.emit_named(&String::from_utf8_lossy(name), key, value)?;
        }
        if value == Some(b"bad") { Err(Error::reject("it is\tbad")) } else { Ok(()) }
    }
}

impl Reducer for Swap {
    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        while let Some(value) = values.next()? {
            out.emit(value.data, key)?;
        }
        Ok(())
    }
}

impl Reducer for Keyless {
    fn reduce(&mut self, _key: Datum, values: &mut Values, out: &mut Output) -> Result {
        while let Some(value) = values.next()? {
            out.emit(ABSENT, value.data)?;
        }
        Ok(())
    }
}

impl Reducer for ToNamed {
    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        while let Some(value) = values.next()? {
            out.emit_named(&String::from_utf8_lossy(&value.data), key, ABSENT)?;
        }
        Ok(())
    }
}
