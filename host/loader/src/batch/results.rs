//! Holds what a plugin has made of a batch to what it has declared.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions, UInt32Array, new_null_array};
use arrow_schema::{Field, Schema};
use partita_sdk::Error;
use partita_table::call::{Processed, Signature};
use partita_table::{Arena, Array, ArrayRef, DataType, arrow_type, foreign, scalar, time};

use crate::Role;

/// What a plugin has given for one batch, unchecked.
#[derive(Default)]
pub(crate) struct Given {
    pub columns: Vec<ArrayRef>,
    pub sources: Option<Vec<u32>>,
    pub rejected: Vec<(usize, String)>,
    /// Why it has failed, and the row that it blames.
    pub failure: Option<(String, i64)>,
}

/// The batch of so many `rows` of these columns.
pub(super) fn batch_of<'a>(columns: impl Iterator<Item = (&'a str, ArrayRef)>, rows: usize) -> RecordBatch {
    let named = |(name, array): (&str, ArrayRef)| {
        (Field::new(name.replace('\0', ""), array.data_type().clone(), true), array)
    };
    let (fields, arrays): (Vec<_>, _) = columns.map(named).unzip();
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)
        .expect("every column has these rows")
}

/// Has `process` work on those of so many `rows` of these columns that have no `failures`, and gives its results for all.
pub(super) fn of_good_rows(
    columns: Vec<(&str, ArrayRef)>,
    rows: usize,
    failures: BTreeMap<u32, Error>,
    process: impl FnOnce(RecordBatch) -> Processed,
) -> Processed {
    let take = |array: &ArrayRef, rows: &UInt32Array| {
        arrow_select::take::take(array, rows, None).expect("the array has these rows")
    };
    if failures.is_empty() {
        return process(batch_of(columns.into_iter(), rows));
    }
    let good = UInt32Array::from_iter_values((0..rows as u32).filter(|row| !failures.contains_key(row)));
    if good.is_empty() {
        return Processed { failures, ..Processed::default() };
    }
    let Processed { columns: own, sources, failures: own_failures } =
        process(batch_of(columns.iter().map(|(name, array)| (*name, take(array, &good))), good.len()));
    let in_all = |row: u32| good.value(row as usize);
    let places = UInt32Array::from_iter(
        (0..rows as u32).map(|row| good.values().binary_search(&row).ok().map(|at| at as u32)),
    );
    Processed {
        columns: if sources.is_some() { own } else { own.iter().map(|array| take(array, &places)).collect() },
        sources: sources.map(|sources| sources.into_iter().map(in_all).collect()),
        failures: failures
            .into_iter()
            .chain(own_failures.into_iter().map(|(row, error)| (in_all(row), error)))
            .collect(),
    }
}

/// The results that a plugin in this `role` has given for so many `rows`, or else its failure.
pub(super) fn checked(given: Given, rows: usize, signature: &Signature, role: Role) -> Processed {
    try_checked(given, rows, signature, role).unwrap_or_else(|(message, row)| {
        let (row, error) =
            match usize::try_from(row).ok().filter(|row| *row < rows).or((rows == 1).then_some(0)) {
                Some(row) => (row as u32, Error::new(message)),
                None => {
                    (0, Error::new(format_args!("in the batch of {rows} rows that starts there, {message}")))
                }
            };
        Processed { failures: [(row, error)].into(), ..Processed::default() }
    })
}

fn try_checked(
    Given { columns, sources, rejected, failure }: Given,
    rows: usize,
    Signature { writes, repeats_rows, .. }: &Signature,
    role: Role,
) -> Result<Processed, (String, i64)> {
    failure.map_or(Ok(()), Err)?;
    let fault = |message: String| Err((message, -1));
    let beyond = rejected
        .iter()
        .map(|(row, _)| *row)
        .chain(sources.iter().flatten().map(|row| *row as usize))
        .find(|row| *row >= rows);
    let count = sources.as_ref().map_or(rows, Vec::len);
    if let Some(row) = beyond {
        return fault(format!("it names the row with the index {row}, which its batch lacks"));
    } else if sources.is_some() && role != Role::Mapper {
        return fault("it gave sources, which only a mapper may".into());
    } else if !sources.as_deref().unwrap_or_default().is_sorted() {
        return fault("its rows are not in the order of their sources".into());
    } else if let Some([row, _]) =
        sources.as_deref().unwrap_or_default().array_windows().find(|[a, b]| a == b && !repeats_rows)
    {
        return Err((
            "it made several rows of one, and does not declare REPEATS_ROWS".into(),
            i64::from(*row),
        ));
    } else if columns.len() != writes.len() && !(count == 0 && columns.is_empty()) {
        return fault(format!("it gave {} columns, where {} are due", columns.len(), writes.len()));
    } else if let Some(wrong) = columns.iter().find(|array| array.len() != count) {
        return fault(format!("it gave {} values for {count} rows", wrong.len()));
    }
    let column = |(index, (name, declared)): (usize, &(String, DataType))| {
        let Some(array) = columns.get(index) else { return Ok(new_null_array(&arrow_type(declared), 0)) };
        let place = if name.is_empty() { String::new() } else { format!("for the column {name:?}, ") };
        conform(array, declared, role).map_err(|message| (format!("{place}it gave {message}"), -1))
    };
    Ok(Processed {
        columns: writes.iter().enumerate().map(column).collect::<Result<_, _>>()?,
        sources,
        failures: rejected
            .into_iter()
            .rev()
            .map(|(row, reason)| (row as u32, Error::reject(reason)))
            .collect(),
    })
}

/// Gives an array the type that was `declared`, if it has that or a narrower one.
fn conform(array: &ArrayRef, declared: &DataType, role: Role) -> Result<ArrayRef, String> {
    let own = foreign::data_type_of(array.data_type()).expect("it has been copied in a usual type");
    let as_declared =
        foreign::data_type_of(&arrow_type(declared)).expect("every column's arrays have a type");
    let without_flags = |data_type: &DataType| data_type.to_string().replace(" not null", "");
    let fits =
        own.widen(&as_declared).is_some_and(|wider| without_flags(&wider) == without_flags(&as_declared))
            || role == Role::Partitioner && array.data_type().is_integer();
    if !fits {
        return Err(format!("{own}, where {declared} is due"));
    }
    let array = foreign::convert(array, &arrow_type(declared))
        .map_err(|cause| format!("a value that is no {declared} ({cause})"))?;
    // Arrow lets these types hold more than their text does.
    if matches!(declared, DataType::Time(..) | DataType::Decimal(..) | DataType::Json) {
        let (arena, scratch) = (Arena::default(), &mut Vec::new());
        let values = Array::of_arrow(array.clone(), &arena);
        let mut holds = |field: partita_table::Field| match declared {
            DataType::Time(unit, _) => (0..=time::DAY / unit.nanos()).contains(&scalar::signed(field.bytes)),
            _ => declared.holds(field.to_text(declared, &arena).bytes, scratch),
        };
        if !(0..array.len()).map(|row| values.field(row)).all(|field| field.is_null() || holds(field)) {
            return Err(format!("a value that is no {declared}"));
        }
    }
    Ok(array)
}
