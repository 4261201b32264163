//! Decides the columns of a dataset and their types, from its rows and from any earlier result.

use std::collections::{HashMap, HashSet};

use partita_job::{Output, OutputFormat, StoredColumn};
use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use partita_sdk::{Column, Type};
use partita_table::{DECIMAL_DIGITS, DataType, InferredType, Unit};

/// How the type of a column is found.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Inference {
    /// Its source says.
    Known(DataType),
    /// The format has no use for one.
    Unneeded,
    FromText,
    /// From fields that are known to be numbers.
    FromNumbers,
    FromJson,
    /// From strings of JSON, which has no type for times.
    FromStrings,
}

impl Inference {
    pub fn of(column: &Column, output: &Output) -> Self {
        // A folder's name is not JSON, so only the manifest can tell a later reader the type of its column.
        let is_only_in_folders = || {
            let is_named =
                |name: &String| Column::fold_name(name.as_bytes()) == Column::fold_name(&column.name);
            !output.keep_partition_columns && output.partition_by.iter().any(is_named)
        };
        match (DataType::of(column), column.kind) {
            // Arrow has no type for these two.
            (Some(DataType::Int96), _) if output.format == OutputFormat::Arrow => {
                Self::Known(DataType::Timestamp(Unit::Nanos, true))
            }
            (Some(DataType::Interval), _) if output.format == OutputFormat::Arrow => {
                Self::Known(DataType::String)
            }
            (Some(exact), _) => Self::Known(exact),
            _ if !output.is_typed() => Self::Unneeded,
            (None, Type::Json) if output.format == OutputFormat::Jsonl && !is_only_in_folders() => {
                Self::Known(DataType::Json)
            }
            (None, Type::Json) => Self::FromJson,
            (None, Type::Number) => Self::FromNumbers,
            (None, Type::Text) if column.no_markers && column.in_key => Self::FromStrings,
            (None, Type::Text) if column.no_markers => Self::Known(DataType::String),
            _ => Self::FromText,
        }
    }
}

/// Whether some of these columns are text that the output can write only once it has seen all their rows.
pub fn needs_inference(columns: &[Column], output: &Output) -> bool {
    columns
        .iter()
        .any(|column| column.kind == Type::Text && Inference::of(column, output) == Inference::FromText)
}

/// A column of the result, and where this run's rows have it.
#[derive(Debug, Clone)]
pub struct ResultColumn {
    pub stored: StoredColumn,
    /// The index of its field, and the rows' own column there.
    pub source: Option<(usize, Column)>,
    /// Whether the rows are sorted by it, and some of its text may be numbers or times, which sort by value.
    pub mixes_values: bool,
}

/// The result's name for each of the rows' `columns`. One that the `earlier` result has keeps its spelling
/// there, and a name that comes again gets a number.
pub(super) fn result_names(columns: &[Column], earlier: &[StoredColumn]) -> Vec<String> {
    let own: Vec<String> =
        columns.iter().map(|column| String::from_utf8_lossy(&column.name).into()).collect();
    let all_own: HashSet<_> = own.iter().collect();
    let unclaimed = earlier.iter().map(|column| &column.name).filter(|name| !all_own.contains(name));
    let mut respelled: HashMap<_, _> =
        unclaimed.map(|name| (Column::fold_name(name.as_bytes()), name)).collect();
    let in_earlier: HashSet<_> = earlier.iter().map(|column| &column.name).collect();
    let mut repeats = HashMap::new();
    let name = |name: &String| {
        let count = repeats.entry(name.clone()).or_insert(0);
        *count += 1;
        if *count == 1 {
            let stored =
                (!in_earlier.contains(name)).then(|| respelled.remove(&Column::fold_name(name.as_bytes())));
            return stored.flatten().unwrap_or(name).clone();
        }
        while all_own.contains(&format!("{name}_{count}")) {
            *count += 1;
        }
        format!("{name}_{count}")
    };
    own.iter().map(name).collect()
}

/// The column as the output stores it. Delta has one kind of string, and one of instant.
pub(super) fn for_format(column: StoredColumn, output: &Output) -> StoredColumn {
    let (data_type, inferred) = match column.data_type {
        Some(DataType::Json | DataType::Enum) if output.is_delta => {
            (DataType::String, column.inferred.map(|_| InferredType::TEXT))
        }
        Some(DataType::Int96) if output.is_delta => {
            (DataType::Timestamp(Unit::Micros, true), column.inferred)
        }
        _ => return column,
    };
    StoredColumn { data_type: Some(data_type), inferred, ..column }
}

/// The column that holds both the `earlier` fields and the `new` ones.
pub(super) fn join(earlier: &StoredColumn, new: StoredColumn, output: &Output) -> Result<StoredColumn> {
    let (Some(old_type), Some(new_type)) = (&earlier.data_type, &new.data_type) else {
        return Ok(StoredColumn { data_type: None, ..new });
    };
    let inferred = earlier.inferred.zip(new.inferred).map(|(old, new)| old.join(new));
    let data_type = match (earlier.inferred, new.inferred) {
        // As JSON, the stored strings would gain quotes.
        (Some(old), Some(_))
            if output.format.is_columnar() && *old_type == DataType::String && old.has_values() =>
        {
            return Ok(StoredColumn {
                data_type: Some(DataType::String),
                inferred: Some(InferredType::TEXT),
                ..new
            });
        }
        (Some(_), Some(_)) if inferred.is_some_and(|both| !both.has_values()) => Some(old_type.clone()),
        // The shape of the new rows has been inferred beside the earlier one.
        (Some(_), Some(_)) if new_type.is_nested() => Some(new_type.clone()),
        (Some(_), Some(new)) if old_type.is_nested() && new == InferredType::default() => {
            Some(old_type.clone())
        }
        (Some(_), None) if old_type.is_nested() && new_type.is_nested() => old_type.widen(new_type),
        (Some(_), Some(_)) => inferred.map(InferredType::data_type),
        (Some(old), None) => old.beside(new_type),
        (None, Some(new)) => new.beside(old_type),
        (None, None) if matches!((old_type, new_type), (DataType::Duration(_), DataType::Signed(_))) => {
            Some(old_type.clone())
        }
        (None, None) => old_type.widen(new_type),
    };
    let has_values = earlier.inferred.is_none_or(InferredType::has_values) && old_type.takes_markers();
    if has_values
        && output.is_typed()
        && new.inferred.is_some()
        && !data_type.as_ref().is_some_and(DataType::takes_markers)
    {
        let error = conflict(&new.name, [old_type, new_type], &DataType::String, output);
        return Err(error.keeping_column(&new.name, old_type.kind() == Type::Number));
    }
    // A sum has all the digits that every reader takes, and its values need no more once they have more places.
    let is_wide = |own: &DataType| matches!(own, DataType::Decimal(digits, _) if *digits > DECIMAL_DIGITS);
    let data_type = data_type.map(|wider| match wider {
        DataType::Decimal(_, scale) if is_wide(&wider) && !is_wide(old_type) && !is_wide(new_type) => {
            DataType::Decimal(DECIMAL_DIGITS, scale)
        }
        other => other,
    });
    // Only the columnar readers count durations again in another unit.
    let is_recounted = output.format.is_columnar()
        && !output
            .partition_by
            .iter()
            .any(|name| Column::fold_name(name.as_bytes()) == Column::fold_name(new.name.as_bytes()));
    let mixes_units = matches!((old_type, new_type), (DataType::Duration(old), DataType::Duration(new)) if old > new || old < new && !is_recounted);
    match (data_type.filter(|_| !mixes_units), output.format) {
        (Some(data_type), _) => Ok(StoredColumn { data_type: Some(data_type), inferred, ..new }),
        (None, format) if format.is_columnar() || mixes_units => Err(conflict(
            &new.name,
            [old_type, new_type],
            if mixes_units { old_type } else { &DataType::String },
            output,
        )),
        (None, OutputFormat::Jsonl) => {
            Ok(StoredColumn { data_type: Some(DataType::Json), inferred: None, ..new })
        }
        (None, _) => Ok(StoredColumn { data_type: None, inferred: None, ..new }),
    }
}

/// The error for a column that has one type in the earlier result, and another in the new rows.
fn conflict(name: &str, types: [&DataType; 2], example: &DataType, output: &Output) -> Error {
    let [name, old_type, new_type] =
        [name.into(), types[0].to_string(), types[1].to_string()].map(|own| text::excerpt(own.as_bytes()));
    let (result, example) = (text::path(&output.path), example.to_string());
    Error::failed(format!("the column `{name}` is {old_type} in {result}, but {new_type} in the new rows"))
        .help(format!("give it a type that holds both with --type or in input.types, such as {example:?}"))
}
