//! The traits that a plugin implements, and the host calls.
//!
//! An error or a panic in any method fails the job, except where a method may reject a record.

use crate::schema::File;
use crate::{Datum, Declaration, Opt, Output, Record, Result, Setup, State, Values, WeightedKey};

/// What every mapper, partitioner and reducer has: a description, options and a constructor.
///
/// The host makes many instances, and uses each on one thread.
pub trait Component: Sized + 'static {
    /// One line for `partita plugins`.
    const ABOUT: &'static str;

    /// The options that a job may give in `with`. The host refuses any other.
    const OPTIONS: &'static [Opt] = &[];

    /// Whether it takes keys and values as [rows of named columns](crate::schema), and not as text.
    /// The last three methods are called only if it does.
    const USES_SCHEMA: bool = false;

    /// Whether what a mapper or a reducer emits during a call may stem from earlier ones, as where another
    /// process does its work. No failure is then blamed on the record or the key at hand.
    const DEFERS_OUTPUT: bool = false;

    /// Makes an instance. The first is a [trial](Setup::is_trial), made before any input is read.
    fn new(setup: &Setup) -> Result<Self>;

    /// The host calls this on a trial, to learn which columns it emits and what it needs of those that it
    /// gets.
    fn declare(&self) -> Result<Declaration> {
        Ok(Declaration::default())
    }

    /// Called on one trial of a mapper that [declares](Declaration::surveys) it, with each file of its
    /// input in turn, before any is mapped. It reads as many `records` as it needs to learn the
    /// input's columns, and answers whether it needs the next file too.
    fn survey(&mut self, _file: &File, _records: &mut Values) -> Result<bool> {
        Ok(false)
    }

    /// Called on a reducer that [declares](Declaration::checks_values) it, with each value as a mapper
    /// emits it. [`Error::reject`](crate::Error::reject) rejects the mapper's record, which the user
    /// then sees by file and line. It answers how many of the value's nulls the reducer will skip.
    ///
    /// To avoid parsing the value twice, write a form that is quicker to read into `packed`, which arrives
    /// empty. The reducer may later get either form, and must be able to tell them apart.
    fn accept(&self, _value: Datum, _input: u32, _packed: &mut Vec<u8>) -> Result<u64> {
        Ok(0)
    }
}

/// Turns records into keys and values. An instance serves one split, in order.
pub trait Mapper: Component {
    /// Called for each record. [`Error::reject`](crate::Error::reject) rejects a bad one.
    fn map(&mut self, record: Record, out: &mut Output) -> Result;

    /// Called after the split's last record.
    fn finish(&mut self, _out: &mut Output) -> Result {
        Ok(())
    }
}

/// Picks each record's partition, and so its output file.
///
/// The answer must depend only on the arguments, the options and the sample, because the host may skip or
/// repeat calls.
pub trait Partitioner: Component {
    /// Promises never to read the value, which lets the host combine before it partitions.
    const IGNORES_VALUE: bool = false;

    /// Called to place an emitted record. An answer outside `0..reducers` fails the job.
    fn partition(&self, key: Datum, value: Datum, reducers: u32) -> Result<i64>;

    /// The same promise, where it depends on the options.
    fn ignores_value(&self) -> bool {
        Self::IGNORES_VALUE
    }

    /// How many partitions it fills, if that does not depend on the reducer count. This is what
    /// `reducers = "auto"` becomes.
    fn partitions(&self) -> Option<u32> {
        None
    }

    /// How many of the mapper's keys it wants to see in [`sample`](Self::sample).
    fn sample_size(&self) -> u32 {
        0
    }

    /// Called before any record, unless [`sample_size`](Self::sample_size) is 0. The keys are
    /// whole and sorted, may repeat, and may be fewer than asked for.
    fn sample(&mut self, _keys: &[Datum]) -> Result {
        Ok(())
    }

    /// The same sample, with each key once and with its weight. Implement either this or
    /// [`sample`](Self::sample).
    fn weighted_sample(&mut self, keys: &[WeightedKey]) -> Result {
        let repeated = keys.iter().flat_map(|one| std::iter::repeat_n(one.key, one.records as usize));
        self.sample(&Vec::from_iter(repeated))
    }
}

/// Turns each key's values into output. An instance serves one partition, and sees its keys in
/// unsigned byte order.
pub trait Reducer: Component {
    /// Promises to carry nothing from key to key, which lets several cores share a partition.
    /// It has no effect on a reducer with a [`finish`](Self::finish) of its own. To find that out, `finish` is
    /// called once on a spare instance, whose output is thrown away.
    const STATELESS: bool = false;

    /// Called for each key. It need not read every value.
    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result;

    /// Called after the partition's last key, even if it had none.
    fn finish(&mut self, out: &mut Output) -> Result {
        out.finish_by_default::<Self>()
    }
}

/// A reducer that the host can apply early and in pieces, in place of a combiner. The host calls `start`,
/// `add` and `merge` on any instance, wherever it combines, and `output` on the partition's own.
///
/// The result must be exact however the records were grouped. Integer sums, counts, minima,
/// maxima and the first value are folds; float sums, the last value and the first two are not.
pub trait Fold: Component {
    /// Promises that [`output`](Self::output) carries nothing from key to key. See [`Reducer::STATELESS`].
    const STATELESS: bool = false;

    /// Writes the state of one value into `state`, which arrives empty.
    fn start(&self, state: &mut State, value: Datum) -> Result;

    /// Merges `later` into `earlier`, whose earliest record comes first. Their other records may
    /// interleave in any way.
    fn merge(&self, earlier: &mut State, later: &State) -> Result;

    /// Merges the [`start`](Self::start) of a later value into `earlier`. It runs for most records,
    /// so a direct implementation is worth writing.
    #[inline]
    fn add(&self, earlier: &mut State, value: Datum) -> Result {
        State::with_spare(|later| {
            self.start(later, value)?;
            self.merge(earlier, later)
        })
    }

    /// Called for each key of the partition in order, with the state of all its values.
    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result;

    /// Called after the partition's last key, even if it had none.
    fn finish(&mut self, out: &mut Output) -> Result {
        out.finish_by_default::<Self>()
    }
}

/// A reducer that is a fold for some options only, as "the first `n` values" is when `n` is 1.
pub trait SometimesFold: Fold + Reducer {
    /// Whether the host is to use this instance as a [`Fold`], and not as a [`Reducer`]. It is first asked
    /// right after `new`, and must depend only on the options.
    fn folds(&self) -> bool;
}
