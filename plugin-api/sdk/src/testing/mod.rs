//! Runs components under plain `cargo test`, with no host and no files.
//!
//! ```
//! # use partita_sdk::prelude::*;
//! use partita_sdk::testing::Harness;
//!
//! struct Words;
//! # impl Component for Words {
//! #     const ABOUT: &str = "Each word, and its length";
//! #     fn new(_: &Setup) -> Result<Self> { Ok(Self) }
//! # }
//! impl Mapper for Words {
//!     fn map(&mut self, record: Record, out: &mut Output) -> Result {
//!         scan::words(&record).try_for_each(|word| out.emit(word, word.len()))
//!     }
//! }
//!
//! assert_eq!(Harness::new().map::<Words>(["so be it"])?.lines(), ["so\t2", "be\t2", "it\t2"]);
//! # Ok::<(), Error>(())
//! ```
//!
//! Calls go through the same C interface that the host uses.

mod batch;
mod results;
mod setting;

pub use batch::Rows;
pub use results::{Emitted, Results};
pub use setting::Setting;

use partita_abi::{instance_flag, setup_flag};

use crate::boundary::{Instance, InstanceConfig};
use crate::{
    Column, Datum, Entry, Error, Field, Fold, Form, Mapper, Partitioner, Reducer, Result, Schema, Type,
    WeightedKey,
};

/// The part of a job that one component sees. It starts with no options and one reducer.
#[derive(Debug, Clone)]
pub struct Harness {
    options: Vec<(String, Setting)>,
    config: InstanceConfig,
}

impl Default for Harness {
    fn default() -> Self {
        Self::new()
    }
}

impl Harness {
    /// A job with no options and one reducer.
    pub fn new() -> Self {
        Self {
            options: Vec::new(),
            config: InstanceConfig { reducers: 1, input_count: 1, ..InstanceConfig::default() },
        }
    }

    /// Sets an entry of `with`.
    pub fn option(mut self, name: &str, value: impl Into<Setting>) -> Self {
        self.options.retain(|(given, _)| given != name);
        self.options.push((name.to_owned(), value.into()));
        self
    }

    /// Sets the job's reducer count.
    pub fn reducers(mut self, count: u32) -> Self {
        self.config.reducers = count;
        self
    }

    /// Sets the partition that a reducer serves.
    pub fn in_partition(mut self, partition: u32) -> Self {
        self.config.partition = partition;
        self
    }

    /// Makes a mapper read the `[[input]]` table `index`, from 0, of `count`.
    pub fn input(mut self, index: u32, count: u32) -> Self {
        (self.config.input, self.config.input_count) = (index, count);
        self
    }

    /// Names a mapper's file.
    pub fn file(mut self, name: &str) -> Self {
        self.config.file = Some(name.to_owned());
        self
    }

    /// Gives a mapper's file this header record.
    pub fn header(mut self, header: impl AsRef<[u8]>) -> Self {
        self.config.header = Some(header.as_ref().to_vec());
        self.config.flags |= setup_flag::HAS_HEADER;
        self
    }

    /// Gives a mapper's input `format = "csv"`.
    pub fn csv(mut self) -> Self {
        self.config.flags |= setup_flag::CSV;
        self
    }

    /// Names the columns of the keys that a partitioner or a reducer gets. Write such a key as a tuple,
    /// with `""` for a null.
    pub fn key_columns<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        self.config.key = Some(text_columns(names));
        self
    }

    /// As [`key_columns`](Self::key_columns), for values.
    pub fn value_columns<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        self.config.value = Some(text_columns(names));
        self
    }

    /// Maps these records as one split. Any number of them may be rejected.
    pub fn map<T: Mapper>(&self, records: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Results> {
        let mut mapper = self.create(Entry::mapper::<T>(""))?;
        let (mut results, mut offset) = (Results::default(), 0);
        for (index, record) in records.into_iter().enumerate() {
            match mapper.map(record.as_ref(), offset) {
                Ok(more) => results.append(more),
                Err(error) if error.is_rejection() => results.rejected.push((index, error.to_string())),
                Err(error) => return Err(error),
            }
            offset += record.as_ref().len() as u64 + 1;
        }
        results.append(mapper.finish()?);
        results.records.iter_mut().for_each(|record| record.input = self.config.input);
        Ok(results)
    }

    /// Makes a partitioner to ask about keys.
    pub fn partitioner<T: Partitioner>(&self) -> Result<Router> {
        Ok(Router { instance: self.create(Entry::partitioner::<T>(""))?, reducers: self.config.reducers })
    }

    /// Sorts and groups these records, and reduces them as one partition. They are pairs of key
    /// and value, or a mapper's [`Results`].
    pub fn reduce<T: Reducer>(
        &self,
        records: impl IntoIterator<Item = impl Into<Emitted>>,
    ) -> Result<Results> {
        let reducer = self.create(Entry::reducer::<T>(""))?;
        each_key(reducer, &sorted(records), Instance::reduce)
    }

    /// As [`reduce`](Self::reduce), for a fold. It groups the values in several ways, and fails if
    /// the output depends on which.
    pub fn fold<T: Fold>(&self, records: impl IntoIterator<Item = impl Into<Emitted>>) -> Result<Results> {
        let records = sorted(records);
        let run = |state_count: usize| {
            let mut combiner = self.create(Entry::fold::<T>(""))?;
            each_key(self.create(Entry::fold::<T>(""))?, &records, |reducer, key, values| {
                reducer.output(key, &fold_interleaved(&mut combiner, values, state_count)?)
            })
        };
        let in_order = run(1)?;
        for state_count in [2, 3, usize::MAX] {
            let regrouped = run(state_count)?;
            if regrouped != in_order {
                let (one, other) = (in_order.lines(), regrouped.lines());
                return Err(Error::new(format!("the fold depends on grouping: {one:?} or {other:?}")));
            }
        }
        Ok(in_order)
    }

    /// Makes a trial first, as the host does, and then the real instance.
    fn create(&self, entry: Entry) -> Result<Instance> {
        let options = setting::checked(entry.options(), &self.options)?;
        let flags = self.config.flags | setup_flag::TRIAL;
        Instance::create(
            entry,
            &options,
            &InstanceConfig { flags, file: None, header: None, ..self.config.clone() },
        )?;
        Instance::create(entry, &options, &self.config)
    }
}

fn text_columns<'a>(names: impl IntoIterator<Item = &'a str>) -> Schema {
    Schema::new(Form::Text, names.into_iter().map(|name| Column::new(name, Type::Text)))
}

fn sorted(records: impl IntoIterator<Item = impl Into<Emitted>>) -> Vec<Emitted> {
    let mut records: Vec<Emitted> = records.into_iter().map(Into::into).collect();
    records.sort_by(|one, other| (&one.key, &one.order).cmp(&(&other.key, &other.order)));
    records
}

fn each_key(
    mut reducer: Instance,
    records: &[Emitted],
    mut reduce: impl FnMut(&mut Instance, Datum, &[Emitted]) -> Result<Results>,
) -> Result<Results> {
    let mut results = Results::default();
    for values in records.chunk_by(|one, other| one.key == other.key) {
        results.append(reduce(&mut reducer, values[0].key(), values)?);
    }
    if reducer.declared().flags & instance_flag::STATELESS == 0 {
        results.append(reducer.finish()?);
    }
    Ok(results)
}

/// Deals the values out to `state_count` states, as threads would take them, and merges those from the
/// last.
fn fold_interleaved(fold: &mut Instance, values: &[Emitted], state_count: usize) -> Result<Vec<u8>> {
    let (firsts, rest) = values.split_at(state_count.min(values.len()));
    let mut states = firsts.iter().map(|first| fold.start(first.value())).collect::<Result<Vec<_>>>()?;
    for (index, record) in rest.iter().enumerate() {
        states[index % state_count] = fold.add(&states[index % state_count], record.value())?;
    }
    let last = states.pop().expect("a key has a value");
    states.iter().try_rfold(last, |later, earlier| fold.merge(earlier, &later))
}

/// A partitioner under test.
pub struct Router {
    instance: Instance,
    reducers: u32,
}

impl Router {
    /// Gives the partitioner these keys as its sample. Each weighs as much as it is long.
    pub fn sample(self, keys: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Self> {
        self.weighted_sample(keys.into_iter().map(|key| (key.as_ref().to_vec(), key.as_ref().len() as u64)))
    }

    /// Gives the partitioner a sample of records, each as its key and its size in bytes.
    pub fn weighted_sample(
        mut self,
        records: impl IntoIterator<Item = (impl AsRef<[u8]>, u64)>,
    ) -> Result<Self> {
        if self.instance.declared().sample_size == 0 {
            return Err(Error::new("the partitioner would get no sample, since its sample_size is 0"));
        }
        let mut records: Vec<_> =
            records.into_iter().map(|(key, bytes)| (key.as_ref().to_vec(), bytes)).collect();
        records.sort();
        let keys = records.chunk_by(|one, other| one.0 == other.0).map(|same| WeightedKey {
            key: Datum::new(&same[0].0),
            records: same.len() as u64,
            bytes: same.iter().map(|(_, bytes)| bytes).sum(),
        });
        self.instance.sample(&Vec::from_iter(keys))?;
        Ok(self)
    }

    /// The partition of a key with no value. An illegal one is an error, as in a run.
    pub fn partition(&mut self, key: impl Field) -> Result<u32> {
        self.partition_with(key, Datum::ABSENT)
    }

    /// The partition of a key and its value, which is withheld if it promised to ignore values.
    pub fn partition_with(&mut self, key: impl Field, value: impl Field) -> Result<u32> {
        let (record, reducers) = (Emitted::from((key, value)), self.reducers);
        let ignores_value = self.instance.declared().flags & instance_flag::IGNORES_VALUE != 0;
        let (key, value) = (record.key(), if ignores_value { Datum::ABSENT } else { record.value() });
        let answer = self.instance.partition(key, value, reducers)?;
        u32::try_from(answer).ok().filter(|&partition| partition < reducers).ok_or_else(|| {
            Error::new(format!("Illegal partition {answer} for the key {key}, with {reducers} reducers"))
        })
    }

    /// The partitioner's answer to [`Partitioner::partitions`].
    pub fn partitions(&self) -> Option<u32> {
        Some(self.instance.declared().partitions).filter(|&count| count > 0)
    }
}
