//! A guide to the roles that take records, and to options, errors and speed. [`batch`](crate::batch) has those that take typed columns.
//!
//! # A partitioner
//!
//! These components get each key and value as bytes, which suits lines of text.
//!
//! ```
//! use partita_sdk::prelude::*;
//! use partita_sdk::testing::Harness;
//!
//! struct ByLength(usize);
//!
//! impl Component for ByLength {
//!     const ABOUT: &str = "Short keys to partition 0, the rest to 1";
//!     const OPTIONS: &[Opt] = &[Opt::integer("short", "the longest short key; default 4")];
//!
//!     fn new(setup: &Setup) -> Result<Self> {
//!         setup.option_or("short", 4).map(Self)
//!     }
//! }
//!
//! impl Partitioner for ByLength {
//!     const IGNORES_VALUE: bool = true;
//!
//!     fn partition(&self, key: Datum, _value: Datum, _reducers: u32) -> Result<i64> {
//!         Ok(i64::from(key.len() > self.0))
//!     }
//!
//!     fn partitions(&self) -> Option<u32> {
//!         Some(2)
//!     }
//! }
//!
//! export!(Entry::partitioner::<ByLength>("by-length"));
//!
//! let mut partitioner = Harness::new().option("short", 2).reducers(2).partitioner::<ByLength>().unwrap();
//! assert_eq!(partitioner.partition("abc"), Ok(1));
//! ```
//!
//! A `Datum` is a key or a value: bytes, or *absent*, which differs from empty. It derefs to `[u8]`, and `text()` gives a
//! `&str`. The answer must follow from the arguments, the options and the sample alone, since the host may skip or repeat
//! calls. Every run repeats a few, and fails with the key and both answers if they differ.
//!
//! | Optional item | Effect |
//! |---|---|
//! | `IGNORES_VALUE` | the host may combine before it partitions, which is much faster with a fold. Where that depends on options, implement `ignores_value` |
//! | `partitions` | gives `reducers = "auto"` its number, and warns of a job with too few reducers |
//! | `sample_size`, `sample` | before any record, the partitioner gets a sorted, repeatable sample of the mapper's keys |
//! | `weighted_sample` | takes the place of `sample`: each key comes once, with the number and the bytes of its records |
//!
//! # A mapper and a reducer
//!
//! An instance of a mapper serves one split. An instance of a reducer serves one partition, and sees its keys in byte
//! order. Each stays on one thread, may keep state, and may emit more from `finish`.
//!
//! ```
//! use partita_sdk::prelude::*;
//! use partita_sdk::testing::Harness;
//!
//! struct Scores;
//!
//! impl Component for Scores {
//!     const ABOUT: &str = "Key: the team; value: its score, highest first";
//!
//!     fn new(_: &Setup) -> Result<Self> {
//!         Ok(Self)
//!     }
//! }
//!
//! impl Mapper for Scores {
//!     fn map(&mut self, record: Record, out: &mut Output) -> Result {
//!         let mut fields = scan::fields(&record);
//!         let Some(team) = fields.next() else { return out.count("blank_records", 1) };
//!         let score = fields.next().and_then(scan::parse_i64).ok_or_else(|| Error::reject("no score"))?;
//!         out.emit_ordered(team, Packed(score), Desc(score))
//!     }
//! }
//!
//! struct BestTwo;
//!
//! impl Component for BestTwo {
//!     const ABOUT: &str = "Each key's first two scores, with their places";
//!
//!     fn new(_: &Setup) -> Result<Self> {
//!         Ok(Self)
//!     }
//! }
//!
//! impl Reducer for BestTwo {
//!     const STATELESS: bool = true;
//!
//!     fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
//!         for place in 1..=2 {
//!             let Some(value) = values.next()? else { break };
//!             out.emit(key, (place, unpack::<i64>(value.data)?))?;
//!         }
//!         Ok(())
//!     }
//! }
//!
//! let mapped = Harness::new().map::<Scores>(["red 9", "red", "red 30", "red -1"]).unwrap();
//! assert_eq!(mapped.rejected, [(1, "no score".to_owned())]);
//! assert_eq!(Harness::new().reduce::<BestTwo>(mapped).unwrap().lines(), ["red\t1\t30", "red\t2\t9"]);
//! ```
//!
//! Export them with `Entry::mapper` and `Entry::reducer`. Values stream, so one key's values may be larger than memory.
//! Each has its `order` bytes and the index of its `input`, and `values.rewind()` starts them again. `STATELESS` promises
//! that nothing carries over from key to key: several cores may then share a partition, unless the reducer has a `finish`. To find
//! that out, each process calls `finish` once on a spare instance, even for `check`, and drops what it emits.
//!
//! | `Output` method | Does |
//! |---|---|
//! | `emit(key, value)` | emits a record |
//! | `emit_ordered(key, value, order)` | the same, and the key's values are sorted by `order`, then by input order |
//! | `emit_named(name, key, value)` | writes to a named output, past the shuffle |
//! | `count(name, amount)` | adds to a counter in the run's summary and report |
//!
//! | Key or value | Emitted as |
//! |---|---|
//! | bytes, text, `Datum`, `Record` | they are, without a copy |
//! | numbers, `char`, `format_args!` | text |
//! | a tuple | its parts, joined with tabs |
//! | `Absent`, `None` | absent: output leaves it out, with its separator |
//! | `Packed(x)` | binary, for your own reducer. `unpack` refuses text, and a value packed from another type. It is an error where the job would write it as text |
//!
//! An `order`, a `Packed` value and a fold's state are each an integer, a float, a `bool`, bytes, text, or a tuple,
//! `Vec`, array or `Option` of those. In an order, `Desc(x)` reverses one part. Give all of a job's orders one type.
//!
//! # A fold
//!
//! A fold is a reducer in three steps: value to state, two states to one, state to output. The host then combines early
//! wherever that pays, so there is no combiner to write.
//!
//! ```
//! use partita_sdk::prelude::*;
//! use partita_sdk::testing::Harness;
//!
//! struct Mean;
//!
//! impl Component for Mean {
//!     const ABOUT: &str = "The mean of each key's whole numbers";
//!
//!     fn new(_: &Setup) -> Result<Self> {
//!         Ok(Self)
//!     }
//! }
//!
//! impl Fold for Mean {
//!     const STATELESS: bool = true;
//!
//!     fn start(&self, state: &mut State, value: Datum) -> Result {
//!         let number: i64 = value.text()?.parse()?;
//!         state.set((i128::from(number), 1_u64))
//!     }
//!
//!     fn merge(&self, earlier: &mut State, later: &State) -> Result {
//!         let (one, other): ((i128, u64), (i128, u64)) = (earlier.get()?, later.get()?);
//!         earlier.set((one.0 + other.0, one.1 + other.1))
//!     }
//!
//!     fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
//!         let (sum, count): (i128, u64) = state.get()?;
//!         out.emit(key, sum as f64 / count as f64)
//!     }
//! }
//!
//! assert_eq!(Harness::new().fold::<Mean>([("a", 1), ("b", 5), ("a", 2)]).unwrap().lines(), ["a\t1.5", "b\t5"]);
//! ```
//!
//! Export it with `Entry::fold`. A state is plain bytes that the host may move or spill. `get` fails unless it names the type
//! that `set` wrote; `set_bytes`, `extend` and `resize` work on the bytes themselves. Use one way or the other, since `set`
//! adds two bytes that tell the type. They are a hash, which misses a rare mistake, such as `(B, (A, C))` for `(A, (B, C))`.
//!
//! The result must be exact however the records were grouped. `earlier` holds the earlier first record, but the two
//! states' other records may interleave in any way.
//!
//! | Folds | Not folds |
//! |---|---|
//! | exact sums, count, minimum, maximum, the first value | float sums, the last value, the first two values |
//!
//! A type that is a fold only for some options implements `Fold`, `Reducer` and `SometimesFold`, and is exported with
//! `Entry::sometimes_fold`.
//!
//! # Columns by name
//!
//! A component that sets `USES_SCHEMA` gets keys and values as rows, whatever format they came from. `new` finds
//! a column once, and the reader gives its field, or `None` for a null.
//!
//! ```
//! use partita_sdk::prelude::*;
//! use partita_sdk::schema::ColumnReader;
//! use partita_sdk::testing::Harness;
//!
//! struct Domestic(ColumnReader);
//!
//! impl Component for Domestic {
//!     const ABOUT: &str = "Rows whose country is NO to partition 0, the rest to 1";
//!     const USES_SCHEMA: bool = true;
//!
//!     fn new(setup: &Setup) -> Result<Self> {
//!         setup.value_schema()?.column("country").map(Self)
//!     }
//! }
//!
//! impl Partitioner for Domestic {
//!     fn partition(&self, _key: Datum, value: Datum, _reducers: u32) -> Result<i64> {
//!         Ok(i64::from(self.0.get(value).as_deref() != Some(b"NO")))
//!     }
//! }
//!
//! let harness = Harness::new().reducers(2).value_columns(["city", "country"]);
//! assert_eq!(harness.partitioner::<Domestic>().unwrap().partition_with("7", "Oslo\tNO"), Ok(0));
//! ```
//!
//! Under the default mapper the value is the whole row. A mapper has no `value_schema`: for columns by name, write a [`RowMapper`](crate::RowMapper).
//!
//! | Optional method of `Component` | Effect |
//! |---|---|
//! | `declare` | names and types the columns that a mapper or a reducer emits, for headers, CSV and JSON. Emit a tuple for `Form::Text`, and use `row::write` for `Form::Row`, which keeps any field |
//! | `accept` | lets a reducer that declares `checks_values` reject a value as a bad record, with its file and line. To parse the value only once, write the parsed form into `packed`. The reducer may later get either form, and must tell them apart |
//! | `survey` | lets a mapper learn its columns from the input before the run |
//!
//! In C, `partita_schemas`, `partita_column_index` and `partita_field` do the same.
//!
//! # A reducer that needs only some values
//!
//! A reducer that sets `USES_SCHEMA` can name the values that its result depends on, as `needed` in its `Declaration`. The
//! host then drops others before it sorts them. It need not drop them all, so the reducer must still pick its own.
//!
//! | `Needed` | Of each key's values, by `order` and then input order |
//! |---|---|
//! | `All`, the default | every one |
//! | `First(n)`, `Last(n)` | the first or the last `n` |
//! | `Different` | the first of those with equal bytes, whatever their `order` and `input` |
//!
//! ```
//! use partita_sdk::prelude::*;
//! use partita_sdk::schema::Needed;
//! use partita_sdk::testing::Harness;
//!
//! struct Second;
//!
//! impl Component for Second {
//!     const ABOUT: &str = "Each key's second value";
//!     const USES_SCHEMA: bool = true;
//!
//!     fn new(_: &Setup) -> Result<Self> {
//!         Ok(Self)
//!     }
//!
//!     fn declare(&self) -> Result<Declaration> {
//!         Ok(Declaration { needed: Needed::First(2), ..Declaration::default() })
//!     }
//! }
//!
//! impl Reducer for Second {
//!     fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
//!         values.next()?;
//!         values.next()?.map_or(Ok(()), |value| out.emit(key, value.data))
//!     }
//! }
//!
//! assert_eq!(Harness::new().reduce::<Second>([("a", 7), ("a", 8), ("a", 9)]).unwrap().lines(), ["a\t8"]);
//! ```
//!
//! A run with `--no-combine` drops nothing, so its result must be the same.
//!
//! # Options
//!
//! `OPTIONS` describes each option for `partita plugins`. Before any input is read, the host refuses an option that is
//! unknown, of the wrong kind, or required and missing, and then makes a trial instance so that `new` can refuse the rest.
//! For more than one or two options, add `serde` with its `derive` feature and read them all at once:
//!
//! ```
//! use std::path::PathBuf;
//! use std::sync::Arc;
//!
//! use partita_sdk::prelude::*;
//!
//! #[derive(serde::Deserialize)]
//! struct Options {
//!     file: PathBuf,
//!     least: Option<usize>,
//! }
//!
//! struct StopWords(Arc<Vec<String>>);
//!
//! impl Component for StopWords {
//!     const ABOUT: &str = "Words that are not in a list";
//!     const OPTIONS: &[Opt] = &[
//!         Opt::file("file", "the words to leave out, one a line").required(),
//!         Opt::integer("least", "refuse a list with fewer words; default 0"),
//!     ];
//!
//!     fn new(setup: &Setup) -> Result<Self> {
//!         let options: Options = setup.options()?;
//!         let words = setup.side_data("words", || {
//!             Ok(Vec::from_iter(std::fs::read_to_string(&options.file)?.lines().map(String::from)))
//!         })?;
//!         if words.len() < options.least.unwrap_or(0) {
//!             return Err(Error::option("file", format!("it has only {} words", words.len())));
//!         }
//!         Ok(Self(words))
//!     }
//! }
//! ```
//!
//! A job names an `Opt::file` or `Opt::files` relative to itself, and the files travel with the job to a cluster. `new` runs
//! for every instance, but `side_data` loads once in each process, and all instances with the same options and reducer
//! count share the result. So a loader must use nothing else of its `Setup`. In C it is `partita_side_data`.
//!
//! `Setup` also gives a mapper its file's name, path and header, and a reducer its partition. A mapper or a reducer that sets
//! `USES_SCHEMA` makes its temporary files in `setup.temp_folder()`, which follows `--temp`.
//!
//! # Errors and logging
//!
//! | In the plugin | The user gets |
//! |---|---|
//! | `Error::new(..)`, or `?` on a standard error, a `Box<dyn Error>`, an `anyhow::Error` or a text | a failed job that names the component and the record or key |
//! | `Error::reject(..)` from `map` | the record in `_rejected`, up to `max_bad_records`. What it emitted and counted is dropped |
//! | `Error::option(name, ..)` or `Error::usage(..)` from `new` | an error that points into the job file, and status 2 |
//! | a panic, in `Drop` too | a failed job with the message and its place in your source. `RUST_BACKTRACE=1` and `-v` add a backtrace |
//! | `log::warn!`, `log::info!` | a line under the plugin's name. `log::debug!` needs `-v` |
//! | `println!`, `printf` | its text on standard error, so that it spoils no records and no report |
//! | a crash, an uncaught C++ exception | a failed job with the record or key, a backtrace, and the exception's `what()` |
//!
//! In a message, `{key}` shows the start of a `Datum` in quotes, whatever bytes it holds. A `Box<dyn Error + Send + Sync>` needs
//! `.map_err(Error::new)`.
//!
//! # Tests
//!
//! `Harness`, used in the examples above, runs a component under `cargo test` through the same interface as the host.
//! It checks options as the host does, treats an illegal partition as an error, and groups a fold's values in several
//! ways to see that the result is the same. `partita verify` then tests the compiled library.
//!
//! # Speed
//!
//! - Build with `--release`.
//! - Emit slices of the record, and allocate nothing for each record.
//! - `scan::fields`, `scan::words` and `scan::delimited` split 64 bytes at a time. `scan::parse_u64` and `scan::parse_i64`
//!   read eight digits at a time, and `scan::Prefixes` matches a key against a list.
//! - Make a reducer a fold if it can be one, and give it an `add` that takes a value straight into a state.
//! - Declare `IGNORES_VALUE` and `STATELESS` where they are true.
//!
//! The example plugins `phone` and `words` do all of this.
