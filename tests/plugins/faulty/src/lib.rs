//! Components that fail on request: `with = { fault = "segfault", call = "map" }`.
//!
//! A call that gets data fails only on data that starts with `bad`. Otherwise the mapper makes a
//! record's first word the key and the rest the value, the partitioner goes by the key's length
//! (plus one for the value `next`), and the reducers give each key its first value.
//!
//! Whatever the options, the mapper obeys the records `hang`, `sleep` and `count NAME`.

mod fault;

use fault::Fault;
use partita_sdk::prelude::*;

export!(
    Entry::mapper::<Faulty>("mapper"),
    Entry::partitioner::<Faulty>("partitioner"),
    Entry::reducer::<Faulty>("reducer"),
    Entry::fold::<Faulty>("fold")
);

struct Faulty {
    fault: Option<Fault>,
    call: String,
}

impl Faulty {
    fn enter(&self, call: &str) -> Result {
        self.fault.filter(|_| self.call == call).map_or(Ok(()), Fault::strike)
    }

    fn handle(&self, call: &str, data: &[u8]) -> Result {
        if data.starts_with(b"bad") { self.enter(call) } else { Ok(()) }
    }
}

impl Component for Faulty {
    const ABOUT: &str = "Fails on request";
    const OPTIONS: &[Opt] = &[
        Opt::text("fault", "how to fail"),
        Opt::text("call", "the method to fail in, or `trial`, `setup` or `drop`"),
    ];

    fn new(setup: &Setup) -> Result<Self> {
        let fault = setup.option::<Option<String>>("fault")?.as_deref().map(Fault::named).transpose()?;
        let call = setup.option::<Option<String>>("call")?.unwrap_or_default();
        let this = Self { fault, call };
        this.enter(if setup.is_trial() { "trial" } else { "setup" })?;
        Ok(this)
    }
}

impl Drop for Faulty {
    fn drop(&mut self) {
        let _ = self.enter("drop");
    }
}

impl Mapper for Faulty {
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        if record.starts_with(b"hang") {
            Fault::Hang.strike()?;
        }
        if record.starts_with(b"sleep") {
            std::thread::sleep(std::time::Duration::from_millis(500));
        }
        self.handle("map", &record)?;
        let mut words = record.bytes().splitn(2, |byte| *byte == b' ');
        let (key, value) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        if key == b"count" {
            out.count(&String::from_utf8_lossy(value), 1)?;
        }
        out.emit(key, value)
    }

    fn finish(&mut self, _: &mut Output) -> Result {
        self.enter("finish")
    }
}

impl Partitioner for Faulty {
    fn partition(&self, key: Datum, value: Datum, reducers: u32) -> Result<i64> {
        self.handle("partition", &key)?;
        Ok((key.len() as i64 + i64::from(*value == *b"next")) % i64::from(reducers))
    }

    fn sample_size(&self) -> u32 {
        if self.call == "sample" { 10 } else { 0 }
    }

    fn sample(&mut self, _: &[Datum]) -> Result {
        self.enter("sample")
    }
}

impl Reducer for Faulty {
    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        self.handle("reduce", &key)?;
        values.next()?.map_or(Ok(()), |first| out.emit(key, first.data))
    }

    fn finish(&mut self, _: &mut Output) -> Result {
        self.enter("finish")
    }
}

impl Fold for Faulty {
    fn start(&self, state: &mut State, value: Datum) -> Result {
        self.handle("start", &value)?;
        state.set_bytes(&value)
    }

    fn add(&self, _: &mut State, value: Datum) -> Result {
        self.handle("add", &value)
    }

    fn merge(&self, _: &mut State, later: &State) -> Result {
        self.handle("merge", later)
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        self.handle("output", &key)?;
        out.emit(key, &**state)
    }

    fn finish(&mut self, _: &mut Output) -> Result {
        self.enter("finish")
    }
}
