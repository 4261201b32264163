//! Calls the partitioner, and fails the job if it answers with a partition that does not exist, or gives two
//! answers to one question.

use std::sync::Arc;

use partita_abi::instance_flag;
use partita_loader::rows::KeyView;
use partita_loader::{Component, Context, Datum, Partitioner, Sample};
use partita_runtime::error::{Error, Place, Result};
use partita_runtime::monitor::{ThreadMonitor, thread_monitor};
use partita_runtime::text;

use super::audit::{Answered, Audit};

/// Gives each record its partition.
pub struct Router {
    /// With fewer than two reducers the partitioner is never called, so there is no instance.
    partitioner: Option<Partitioner>,
    /// Whether each record has its partition as its value for the partitioner, since that takes batches.
    is_routed: bool,
    /// Turns a sort key into the key that the partitioner takes.
    view: KeyView,
    sample: Arc<Sample>,
    audit: Audit,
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
        sample: Arc<Sample>,
    ) -> Result<Self> {
        let is_routed = reducers > 1 && component.takes_batches();
        let partitioner =
            (reducers > 1 && !is_routed).then(|| create(component, reducers, &sample)).transpose()?;
        let reads_value = is_routed
            || partitioner.as_ref().is_some_and(|p| p.instance().flags & instance_flag::IGNORES_VALUE == 0);
        Ok(Self {
            partitioner,
            is_routed,
            view,
            sample,
            audit: Audit::default(),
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
        self.partitioner.is_some() || self.is_routed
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
        // A partitioner that says it ignores values never sees one, so combining cannot change its answer.
        let value = value.filter(|_| self.reads_value);
        let answer = self.call(key, value)?;
        if self.audit.is_due() {
            self.cross_check(key, value, answer)?;
        }
        Ok(answer)
    }

    #[inline(always)]
    fn call(&mut self, key: Datum, value: Datum) -> Result<i64> {
        let Some(partitioner) = &mut self.partitioner else {
            return Ok(value
                .and_then(<[u8]>::as_array)
                .filter(|_| self.is_routed)
                .map_or(0, |bytes| u32::from_le_bytes(*bytes).into()));
        };
        match partitioner.partition(self.view.of(key), value, self.reducers) {
            Ok(answer) => Ok(answer),
            Err(fault) => {
                let error = fault.on_key(&partitioner.instance().component, self.view.shown(key).as_deref());
                Err(self.of_record(error))
            }
        }
    }

    /// Asks the latest question again, and then an earlier one.
    #[cold]
    #[inline(never)]
    fn cross_check(&mut self, key: Datum, value: Datum, answer: i64) -> Result<()> {
        self.confirm(key, value, answer, "when it was asked again")?;
        let earlier = self.audit.note(key, value, answer);
        earlier.map_or(Ok(()), |earlier| self.confirm_noted(&earlier, "after other keys"))
    }

    /// Ends the routing. A new instance must give the answers that this one gave, as those of other threads must.
    pub fn finish(mut self) -> Result<()> {
        let answers = std::mem::take(&mut self.audit).into_answers();
        let Some(old) = self.partitioner.take().filter(|_| !answers.is_empty()) else { return Ok(()) };
        let component = old.instance().component.clone();
        drop(old);
        self.partitioner = Some(create(&component, self.reducers, &self.sample)?);
        answers.iter().rev().try_for_each(|earlier| self.confirm_noted(earlier, "from another instance"))
    }

    fn confirm_noted(&mut self, earlier: &Answered, how: &str) -> Result<()> {
        self.thread_monitor.note_key(earlier.key.as_deref().unwrap_or_default());
        self.confirm(earlier.key.as_deref(), earlier.value.as_deref(), earlier.answer, how)
    }

    fn confirm(&mut self, key: Datum, value: Datum, first: i64, how: &str) -> Result<()> {
        let second = self.call(key, value)?;
        let Some(partitioner) = self.partitioner.as_ref().filter(|_| second != first) else { return Ok(()) };
        let key = self
            .view
            .shown(key)
            .map_or("a record with no key".into(), |key| format!("the key `{}`", text::excerpt(&key)));
        Err(Error::failed(format!("{} gave {key} partition {first}, and then partition {second} {how}", partitioner.instance().component))
            .help("an answer must depend only on the key, the value, the options and the sample; for files of equal rows, set `shards` in [output]"))
    }

    /// The key alone does not tell which record a partitioner of values has failed on. Such a one is called as each is emitted.
    fn of_record(&self, error: Error) -> Error {
        if self.reads_value { error.of_row() } else { error }
    }

    #[cold]
    fn illegal(&self, key: Datum, answer: i64) -> Error {
        let partitioner = self.partitioner.as_ref().expect("only a partitioner gives illegal answers");
        let key =
            self.view.shown(key).map_or_else(|| "a record with no key".to_owned(), |key| text::excerpt(&key));
        self.of_record(illegal_partition(
            (&partitioner.instance().component, partitioner.instance().partitions),
            &key,
            answer,
            (self.reducers, &self.reducers_place),
        ))
    }
}

/// The error for the `answer` that an instance has given for a `subject`, in a job with so many reducers.
#[cold]
pub fn illegal_partition(
    (partitioner, declared): (&Component, u32),
    subject: &str,
    answer: i64,
    (reducers, place): (u32, &Place),
) -> Error {
    let (name, declared) = (partitioner.name(), i64::from(declared));
    let error = Error::failed(format!(
        "Illegal partition for {subject} ({answer}): the job has {reducers} reducers, so partitioner {name} must answer from 0 to {}",
        reducers - 1
    ));
    if answer < 0 {
        error.help(format!(
            "mend {name}: no partition is negative, so mask a hash before taking its remainder"
        ))
    } else if answer < declared {
        error.at(place).help(format!(
            "{name} fills {declared} partitions: set `reducers = {declared}` or `reducers = \"auto\"`"
        ))
    } else {
        error
            .at(place)
            .help(format!("set `reducers` above {answer}, or have {name} answer below the reducer count"))
    }
}

fn create(component: &Component, reducers: u32, sample: &Sample) -> Result<Partitioner> {
    let mut partitioner = Partitioner::new(component, &Context { reducers, ..Context::default() })?;
    partitioner.sample(sample).map_err(|fault| fault.explain(component, "on its sample"))?;
    Ok(partitioner)
}
