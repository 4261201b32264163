//! Calls the partitioner, and fails the job if it answers with a partition that does not exist.

use partita_abi::instance_flag;

use crate::error::{Error, Place, Result};
use crate::monitor::{ThreadMonitor, thread_monitor};
use crate::plugin::{Component, Context, Datum, Partitioner};
use crate::rows::KeyView;
use crate::text;

/// Gives each record its partition.
pub struct Router {
    /// It is `None` with fewer than two reducers, since the partitioner is then never called.
    partitioner: Option<Partitioner>,
    /// Turns a sort key into the key that the partitioner takes.
    view: KeyView,
    reads_value: bool,
    reducers: u32,
    reducers_place: Place,
    thread_monitor: &'static ThreadMonitor,
}

impl Router {
    /// Creates an instance of `component`, and hands it the `sample`.
    pub fn new(
        component: &Component,
        view: KeyView,
        reducers: u32,
        place: &Place,
        sample: &[Vec<u8>],
    ) -> Result<Self> {
        let mut partitioner = None;
        if reducers > 1 {
            let created = Partitioner::new(component, &Context { reducers, ..Context::default() })?;
            partitioner
                .insert(created)
                .sample(sample)
                .map_err(|fault| fault.explain(component, "on its sample"))?;
        }
        let reads_value =
            partitioner.as_ref().is_some_and(|p| p.instance().flags & instance_flag::IGNORES_VALUE == 0);
        Ok(Self {
            partitioner,
            view,
            reads_value,
            reducers,
            reducers_place: place.clone(),
            thread_monitor: thread_monitor(),
        })
    }

    /// Whether records of one key may go to different partitions.
    pub fn reads_value(&self) -> bool {
        self.reads_value
    }

    /// Whether the job has more than one partition to choose from.
    pub fn has_choice(&self) -> bool {
        self.partitioner.is_some()
    }

    /// Returns the partitioner's answer, even if it is out of range. Here and below, `key` is a sort key.
    pub fn answer(&mut self, key: Datum, value: Datum) -> Result<i64> {
        self.thread_monitor.note_key(key.unwrap_or_default());
        self.ask(key, value)
    }

    /// The record's partition.
    pub fn route(&mut self, key: Datum, value: Datum) -> Result<u32> {
        self.thread_monitor.note_key(key.unwrap_or_default());
        self.route_noted(key, value)
    }

    /// As [`route`](Self::route), for a key that is on the monitor already.
    #[inline(always)]
    pub(super) fn route_noted(&mut self, key: Datum, value: Datum) -> Result<u32> {
        match self.ask(key, value)? {
            answer if (0..i64::from(self.reducers.max(1))).contains(&answer) => Ok(answer as u32),
            answer => Err(self.illegal(key, answer)),
        }
    }

    #[inline(always)]
    fn ask(&mut self, key: Datum, value: Datum) -> Result<i64> {
        let Some(partitioner) = &mut self.partitioner else { return Ok(0) };
        // A partitioner that says it ignores values never sees one, so combining cannot change its answer.
        let value = value.filter(|_| self.reads_value);
        match partitioner.partition(self.view.of(key), value, self.reducers) {
            Ok(answer) => Ok(answer),
            Err(fault) => {
                Err(fault.on_key(&partitioner.instance().component, self.view.shown(key).as_deref()))
            }
        }
    }

    #[cold]
    fn illegal(&self, key: Datum, answer: i64) -> Error {
        let instance =
            self.partitioner.as_ref().expect("only a partitioner gives illegal answers").instance();
        let (name, reducers) = (instance.component.name(), self.reducers);
        let key = self.view.shown(key).map_or_else(|| "the absent key".to_owned(), |key| text::excerpt(&key));
        let error = Error::failed(format!(
            "Illegal partition for {key} ({answer}): the job has {reducers} reducers, \
             so partitioner {name} must answer from 0 to {}",
            reducers - 1
        ));
        let declared = i64::from(instance.partitions);
        if answer < 0 {
            error.help(format!(
                "mend {name}: no partition is negative, so mask a hash before taking its remainder"
            ))
        } else if answer < declared {
            let cure = format!(
                "{name} fills {declared} partitions: set `reducers = {declared}` or `reducers = \"auto\"`"
            );
            error.at(&self.reducers_place).help(cure)
        } else {
            let cure =
                format!("set `reducers` above {answer}, or have {name} answer below the reducer count");
            error.at(&self.reducers_place).help(cure)
        }
    }
}
