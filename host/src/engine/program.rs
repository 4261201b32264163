//! A job with its components bound and checked.

use partita_abi::{instance_flag, setup_flag};

use super::Sample;
use crate::error::{Error, Result};
use crate::job::{Format, Job, Reducers};
use crate::limits::{MAX_REDUCERS, MAX_SAMPLE_KEYS};
use crate::plugin::{Component, Context, Plugins, Role};
use crate::shuffle::Router;

/// A job that is ready to run.
pub struct Program {
    /// The job.
    pub job: Job,
    /// Each input's mapper.
    pub mappers: Vec<Component>,
    /// The partitioner.
    pub partitioner: Component,
    /// The reducer.
    pub reducer: Component,
    /// How many reducers there are.
    pub reducers: u32,
    /// How many partitions the partitioner says that it fills, or 0.
    pub declared_partitions: u32,
    /// How many keys the partitioner gets as a sample.
    pub sample_size: usize,
    reducer_flags: u32,
}

impl Program {
    /// Loads the job's plugins, and has each component check its options.
    pub fn load(job: Job) -> Result<Self> {
        let mut plugins = Plugins::new(&job.plugin_folders);
        let mappers = job.inputs.iter().map(|input| plugins.bind(&job, &input.mapper, Role::Mapper));
        let mappers = mappers.collect::<Result<Vec<_>>>()?;
        let partitioner = plugins.bind(&job, &job.partitioner, Role::Partitioner)?;
        let reducer = plugins.bind(&job, &job.reducer, Role::Reducer)?;

        let reducers = match job.reducers {
            Reducers::Count(count) => count,
            Reducers::Auto => declared_count(&partitioner).map_err(|error| match error.place {
                Some(_) => error,
                None => error.at(&job.reducers_place),
            })?,
        };
        let trial = Context { flags: setup_flag::TRIAL, reducers, ..Context::default() };
        for (input, mapper) in (0..).zip(&mappers) {
            mapper.create(&Context { flags: trial.flags | input_flags(&job, input), input, ..trial })?;
        }
        let declared = partitioner.create(&trial)?;
        let (declared_partitions, sample_size) = (declared.partitions, declared.sample_size as usize);
        let sample_size = if reducers > 1 { sample_size.min(MAX_SAMPLE_KEYS) } else { 0 };
        let reducer_flags = reducer.create(&trial)?.flags;
        Ok(Self {
            job,
            mappers,
            partitioner,
            reducer,
            reducers,
            declared_partitions,
            sample_size,
            reducer_flags,
        })
    }

    /// Logs what is likely to surprise about the reducer count.
    pub fn advise(&self) {
        let (name, reducers, declared) = (self.partitioner.name(), self.reducers, self.declared_partitions);
        match reducers {
            0 => {
                for unused in [&self.partitioner, &self.reducer].into_iter().filter(|c| c.place().is_some()) {
                    log::info!("with 0 reducers, {unused} is not called");
                }
            }
            1 if self.partitioner.place().is_some() => {
                log::info!("with 1 reducer, partitioner {name} is not called: every key goes to one file");
            }
            1 => {}
            _ if reducers < declared => log::warn!(
                "{name} fills {declared} partitions, but the job has {reducers} reducers: \
                 it fails at the first key for a later one"
            ),
            _ if declared > 0 && reducers > declared => {
                let empty = match reducers - declared {
                    1 => "the last file".to_owned(),
                    files => format!("the last {files} files"),
                };
                log::info!("{name} fills {declared} of the {reducers} partitions: {empty} will be empty");
            }
            _ => {}
        }
    }

    /// An instance of the partitioner.
    pub fn router(&self, sample: &Sample) -> Result<Router> {
        Router::new(&self.partitioner, self.reducers, &self.job.reducers_place, &sample.keys)
    }

    /// How many partitions the shuffle has. A map-only job needs one only to gather each key's records.
    pub fn partitions(&self) -> u32 {
        self.reducers.max(u32::from(self.job.output.by_key))
    }

    /// Whether the job reduces with a fold.
    pub(super) fn folds(&self) -> bool {
        self.reducers > 0 && self.reducer_flags & instance_flag::FOLD != 0
    }

    /// Whether one partition's key ranges may be reduced apart.
    pub(super) fn is_divisible(&self) -> bool {
        self.reducers == 0 || self.reducer_flags & instance_flag::STATELESS != 0
    }
}

/// The [`setup_flag`] bits of an input's mapper.
pub(super) fn input_flags(job: &Job, input: u32) -> u32 {
    let input = &job.inputs[input as usize];
    let header = if input.header { setup_flag::HAS_HEADER } else { 0 };
    header | if input.format == Format::Csv { setup_flag::CSV } else { 0 }
}

fn declared_count(partitioner: &Component) -> Result<u32> {
    match partitioner.create(&Context { flags: setup_flag::TRIAL, ..Context::default() })?.partitions {
        0 => Err(Error::usage(format!("{partitioner} does not declare how many partitions it fills"))
            .help("give `reducers` a number instead of \"auto\"")),
        count if count > MAX_REDUCERS => {
            Err(Error::usage(format!("{partitioner} fills {count} partitions; the limit is {MAX_REDUCERS}")))
        }
        count => Ok(count),
    }
}
