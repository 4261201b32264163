//! Each role, through the harness and so through the C interface.

use partita_sdk::prelude::*;
use partita_sdk::testing::Harness;

macro_rules! plain_components {
    ($($name:ident)*) => {$(
        #[allow(dead_code, reason = "only some of them keep anything")]
        struct $name(Vec<u8>);

        impl Component for $name {
            const ABOUT: &str = stringify!($name);

            fn new(setup: &Setup) -> Result<Self> {
                Ok(Self(setup.header().unwrap_or_default().to_vec()))
            }
        }
    )*};
}

plain_components!(Scores Twice Longest Last Lengths AboveMedian);

impl Mapper for Scores {
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        out.count("seen", 1)?;
        out.emit_named("offsets", record.offset(), Absent)?;
        let (name, score) = record.text()?.split_once(' ').ok_or_else(|| Error::reject("no score"))?;
        assert_ne!(name, "nobody");
        out.emit_ordered(name, score, Desc(score.parse::<i32>()?))
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        out.emit_named("header", &self.0, "")
    }
}

impl Reducer for Twice {
    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        for _ in 0..2 {
            while let Some(value) = values.next()? {
                out.emit(key, (value.data, value.input))?;
            }
            values.rewind()?;
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        out.emit(Absent, "end")
    }
}

impl Fold for Longest {
    const STATELESS: bool = true;

    fn start(&self, state: &mut State, value: Datum) -> Result {
        state.set_bytes(&value)
    }

    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        if later.len() > earlier.len() { earlier.set_bytes(later) } else { Ok(()) }
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        out.emit(key, &**state)
    }
}

impl Fold for Last {
    fn start(&self, state: &mut State, value: Datum) -> Result {
        state.set(value)
    }

    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        earlier.set_bytes(later)
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        out.emit(key, state.get::<Datum>()?)
    }
}

/// Byte `n` of the state counts the values of length `n`.
impl Fold for Lengths {
    fn start(&self, state: &mut State, value: Datum) -> Result {
        state.resize(value.len())?;
        state.extend(&[1])
    }

    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        earlier.resize(earlier.len().max(later.len()))?;
        earlier.iter_mut().zip(later.iter()).for_each(|(count, more)| *count += more);
        Ok(())
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        let counts = state[..].try_into().or_else(|_| state.get::<u32>().map(u32::to_le_bytes))?;
        out.emit(key, u32::from_be_bytes(counts))
    }
}

impl Partitioner for AboveMedian {
    fn partition(&self, key: Datum, value: Datum, _: u32) -> Result<i64> {
        Ok(scan::parse_i64(&value).unwrap_or(i64::from(*key > *self.0)))
    }

    fn partitions(&self) -> Option<u32> {
        Some(2)
    }

    fn sample_size(&self) -> u32 {
        10
    }

    fn sample(&mut self, keys: &[Datum]) -> Result {
        self.0 = keys[keys.len() / 2].to_vec();
        Ok(())
    }
}

#[test]
fn a_rejected_record_leaves_no_trace() {
    let results = Harness::new().header("name score").map::<Scores>(["a 1", "b", "c 3"]).unwrap();
    assert_eq!(results.lines(), ["a\t1", "c\t3"]);
    assert_eq!(results.rejected, [(1, "no score".to_owned())]);
    assert_eq!(results.counters["seen"], 2);
    assert_eq!(results.named["offsets"].iter().map(|record| record.line()).collect::<Vec<_>>(), ["0", "6"]);
    assert_eq!(results.named["header"][0].line(), "name score\t");
}

#[test]
fn an_error_or_a_panic_fails_the_run() {
    let failure = |record| Harness::new().map::<Scores>([record]).unwrap_err();
    assert_eq!(failure("a x"), Error::new("invalid digit found in string"));
    assert!(failure("nobody 1").message().starts_with("panicked: assertion"));
}

#[test]
fn values_come_in_order_and_rewind() {
    let mapped = Harness::new().input(1, 2).map::<Scores>(["b 1", "a -5", "a 10"]).unwrap();
    let lines = Harness::new().reduce::<Twice>(mapped).unwrap().lines();
    assert_eq!(lines, ["a\t10\t1", "a\t-5\t1", "a\t10\t1", "a\t-5\t1", "b\t1\t1", "b\t1\t1", "end"]);
}

#[test]
fn a_state_grows_and_add_has_a_default() {
    let long = "x".repeat(5000);
    let records = [("k", "ab"), ("k", &long), ("j", ""), ("k", "abc")];
    assert_eq!(
        Harness::new().fold::<Longest>(records).unwrap().lines(),
        ["j\t".into(), format!("k\t{long}")]
    );
}

#[test]
fn a_state_grows_with_zeros_and_its_bytes_are_of_no_type() {
    let counted = Harness::new().fold::<Lengths>([("k", "a"), ("k", "abc"), ("k", "b"), ("k", "xyz")]);
    assert_eq!(counted.unwrap().lines(), [format!("k\t{}", 0x00_02_00_02)]);
    let error = Harness::new().fold::<Lengths>([("k", "abcd")]).unwrap_err();
    assert!(error.message().contains("the state is not a u32"), "{error}");
}

#[test]
fn a_fold_that_depends_on_grouping_is_caught() {
    let error = Harness::new().fold::<Last>([("k", 1), ("k", 2), ("k", 3)]).unwrap_err();
    assert_eq!(error.message(), r#"the fold depends on grouping: ["k\t3"] or ["k\t2"]"#);
}

#[test]
fn a_partitioner_gets_its_sample_sorted_and_must_stay_in_range() -> Result {
    let mut router = Harness::new().reducers(2).partitioner::<AboveMedian>()?.sample(["m", "z", "a"])?;
    assert_eq!((router.partition("m")?, router.partition("n")?, router.partitions()), (0, 1, Some(2)));
    for answer in [-2, 2] {
        let expected = format!("Illegal partition {answer} for the key \"k\", with 2 reducers");
        assert_eq!(router.partition_with("k", answer), Err(Error::new(expected)));
    }
    Ok(())
}

#[test]
fn the_question_mark_takes_boxed_errors_and_texts() {
    fn message<E>(error: E) -> String
    where
        Error: From<E>,
    {
        Error::from(error).to_string()
    }
    assert_eq!(message(Box::<dyn std::error::Error>::from("boxed")), "boxed");
    assert_eq!([message("borrowed"), message(String::from("owned"))], ["borrowed", "owned"]);
    assert_eq!(message("x".parse::<u8>().unwrap_err()), "invalid digit found in string");
}
