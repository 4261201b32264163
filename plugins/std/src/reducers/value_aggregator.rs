//! `std.value-aggregator` is Hadoop's `-reducer aggregate`. A key such as `LongValueSum:word` names the function of its values.

use std::collections::BTreeMap;
use std::fmt::Write;

use partita_sdk::prelude::*;

use super::sorter::Sorter;
use super::spool::Spool;

const SORT_BYTES: usize = 8 << 20;

type AggregateFn = fn(&mut ValueAggregator, &mut Values) -> Result<String>;

const FUNCTIONS: [(&str, AggregateFn); 8] = [
    ("DoubleValueSum", |_, values| fold(values, 0.0, |sum, text| Ok(sum + double(text)?)).map(as_in_java)),
    ("LongValueMax", |_, values| fold_longs(values, i64::MIN, |most, next| Ok(most.max(next)))),
    ("LongValueMin", |_, values| fold_longs(values, i64::MAX, |least, next| Ok(least.min(next)))),
    ("LongValueSum", |_, values| fold_longs(values, 0, add)),
    ("StringValueMax", |_, values| best_text(values, std::cmp::Ordering::Greater)),
    ("StringValueMin", |_, values| best_text(values, std::cmp::Ordering::Less)),
    ("UniqValueCount", ValueAggregator::unique_count),
    ("ValueHistogram", ValueAggregator::histogram),
];

pub struct ValueAggregator {
    sorter: Sorter,
    spool: Spool,
}

impl Component for ValueAggregator {
    const ABOUT: &str =
        "Hadoop's `-reducer aggregate`: a key such as LongValueSum:word names the function of its values";

    fn new(setup: &Setup) -> Result<Self> {
        Ok(Self { sorter: Sorter::new(SORT_BYTES, false), spool: Spool::new(setup.temp_folder()) })
    }
}

impl Reducer for ValueAggregator {
    const STATELESS: bool = true;

    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        let (name, rest) = key.split_at(memchr::memchr(b':', &key).unwrap_or(0));
        let function = FUNCTIONS.iter().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(name));
        let Some((_, function)) = function else {
            let names = FUNCTIONS.map(|(name, _)| name).join(", ");
            return Err(Error::new(format_args!("a key must start with one of {names}, and then `:`")));
        };
        out.emit(&rest[1..], function(self, values)?)
    }
}

impl ValueAggregator {
    /// Shows `each` how often each different text occurs. `weighed` gives a value's text, and how many it counts for.
    fn count_texts(
        &mut self,
        values: &mut Values,
        weighed: fn(&str) -> Result<(&str, i64)>,
        mut each: impl FnMut(i64),
    ) -> Result {
        self.sorter.clear();
        self.spool.clear();
        fold(values, (), |(), value| {
            let (text, weight) = weighed(value)?;
            let write_text = |bytes: &mut Vec<u8>| bytes.extend(text.as_bytes());
            self.sorter.push(write_text, |bytes| bytes.extend(weight.to_le_bytes()), &mut self.spool)
        })?;
        let (mut current, mut count) = (None::<Vec<u8>>, Ok(0));
        self.sorter.each(&mut self.spool, |text, weight| {
            if current.as_deref() != Some(text)
                && current.replace(text.into()).is_some()
                && let Ok(count) = &mut count
            {
                each(std::mem::take(count));
            }
            if let Ok(so_far) = count {
                count = add(so_far, i64::from_le_bytes(weight.try_into().expect("it was written so")));
            }
        })?;
        count.map(each)
    }

    fn unique_count(&mut self, values: &mut Values) -> Result<String> {
        let mut different = 0_u64;
        self.count_texts(values, |text| Ok((text, 0)), |_| different += 1)?;
        Ok(different.to_string())
    }

    /// The number of different texts, and the least, median, most, mean and standard deviation of their counts.
    fn histogram(&mut self, values: &mut Values) -> Result<String> {
        // How many texts have each count.
        let mut texts = BTreeMap::<i64, usize>::new();
        self.count_texts(
            values,
            |value| value.rsplit_once('\t').map_or(Ok((value, 1)), |(text, count)| Ok((text, long(count)?))),
            |count| *texts.entry(count).or_default() += 1,
        )?;
        let counts = || texts.iter().flat_map(|(count, texts)| std::iter::repeat_n(*count, *texts));
        let len = texts.values().sum::<usize>();
        let mean = counts().try_fold(0, add)? as f64 / len as f64;
        let squares = counts().map(|count| (count as f64 - mean) * (count as f64 - mean)).sum::<f64>();
        let mut report = len.to_string();
        for count in [0, len / 2, len - 1].into_iter().filter_map(|rank| counts().nth(rank)) {
            write!(report, "\t{count}")?;
        }
        Ok(format!("{report}\t{}\t{}", as_in_java(mean), as_in_java((squares / len as f64).sqrt())))
    }
}

/// Hadoop reads each value as a string, in which bytes that are not UTF-8 are replaced.
fn fold<T>(values: &mut Values, mut result: T, mut next: impl FnMut(T, &str) -> Result<T>) -> Result<T> {
    while let Some(value) = values.next()? {
        result = next(result, &String::from_utf8_lossy(&value.data))?;
    }
    Ok(result)
}

fn fold_longs(values: &mut Values, start: i64, next: fn(i64, i64) -> Result<i64>) -> Result<String> {
    fold(values, start, |result, text| next(result, long(text)?)).map(|result| result.to_string())
}

/// Java compares strings by their UTF-16 code units.
fn best_text(values: &mut Values, better: std::cmp::Ordering) -> Result<String> {
    let best = fold(values, None::<String>, |best, text| {
        let kept = best.filter(|best| text.encode_utf16().cmp(best.encode_utf16()) != better);
        Ok(kept.or_else(|| Some(text.into())))
    });
    best.map(Option::unwrap_or_default)
}

fn add(sum: i64, more: i64) -> Result<i64> {
    sum.checked_add(more).ok_or_else(|| Error::new("the sum does not fit in 64 bits"))
}

fn long(text: &str) -> Result<i64> {
    text.parse().map_err(|_| Error::new(format_args!("the value {text:?} is no whole number of 64 bits")))
}

fn double(text: &str) -> Result<f64> {
    text.trim_ascii().parse().map_err(|_| Error::new(format_args!("the value {text:?} is no number")))
}

/// Spells a number as Java's `Double.toString` does.
fn as_in_java(number: f64) -> String {
    if number.is_infinite() {
        return number.to_string().replace("inf", "Infinity");
    } else if number.is_nan() || number == 0.0 || (1e-3..1e7).contains(&number.abs()) {
        return format!("{number:?}");
    }
    let scientific = format!("{number:E}");
    if scientific.contains('.') { scientific } else { scientific.replace('E', ".0E") }
}
