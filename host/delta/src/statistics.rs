//! The statistics of a data file, from its footer. Readers skip files by them, so a bound that is in doubt is left out.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use partita_parquet::Reader;
use partita_table::{Arena, DataType, Field, Unit, scalar};
use serde::Serialize;
use serde_json::value::RawValue;

/// As many columns as Delta's own writers describe.
const DESCRIBED_COLUMNS: usize = 32;
/// Some readers take a decimal bound for a double.
const DOUBLE_DIGITS: usize = 15;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Statistics {
    pub num_records: u64,
    min_values: BTreeMap<String, Box<RawValue>>,
    max_values: BTreeMap<String, Box<RawValue>>,
    pub null_count: BTreeMap<String, u64>,
}

impl Statistics {
    /// The statistics of a Parquet file, which must have been opened with its statistics.
    pub fn of(file: &Reader) -> Self {
        let mut this = Self { num_records: file.row_count(), ..Self::default() };
        let groups = 0..file.row_groups().len();
        for (index, (name, data_type)) in file.columns().enumerate() {
            let Ok(data_type) = data_type else { continue };
            let nulls =
                groups.clone().map(|group| file.null_count(group, index, &data_type)).sum::<Option<u64>>();
            this.null_count.extend(nulls.map(|nulls| (name.into(), nulls)));
            if let Some([least, greatest]) =
                range(file, index, &data_type).filter(|_| index < DESCRIBED_COLUMNS)
            {
                this.min_values.insert(name.into(), least);
                this.max_values.insert(name.into(), greatest);
            }
        }
        this
    }
}

fn range(file: &Reader, column: usize, data_type: &DataType) -> Option<[Box<RawValue>; 2]> {
    let mut all = Vec::new();
    for group in 0..file.row_groups().len() {
        let bounds = file.bounds(group, column, data_type)?;
        if bounds.has_values {
            all.extend(bounds.range?);
        }
    }
    let order = |a: &&Vec<u8>, b: &&Vec<u8>| compare(a, b, data_type);
    Some([written(all.iter().min_by(order)?, data_type)?, written(all.iter().max_by(order)?, data_type)?])
}

fn float(bytes: &[u8]) -> f64 {
    let word = scalar::word(bytes);
    if bytes.len() == size_of::<f32>() { f32::from_bits(word as u32).into() } else { f64::from_bits(word) }
}

fn compare(a: &[u8], b: &[u8], data_type: &DataType) -> Ordering {
    let sign = |bytes: &[u8]| bytes.last().map(|last| last.cast_signed());
    match data_type {
        DataType::String => a.cmp(b),
        DataType::Float(_) => float(a).total_cmp(&float(b)),
        DataType::Unsigned(_) => scalar::word(a).cmp(&scalar::word(b)),
        _ => sign(a).cmp(&sign(b)).then_with(|| a.iter().rev().cmp(b.iter().rev())),
    }
}

fn written(bound: &[u8], data_type: &DataType) -> Option<Box<RawValue>> {
    let arena = Arena::default();
    let text = str::from_utf8(Field::binary(bound).to_text(data_type, &arena).bytes).ok()?;
    let json = match data_type {
        DataType::String => serde_json::to_string(text).ok()?,
        DataType::Date | DataType::Timestamp(Unit::Millis | Unit::Micros, _) => {
            let has_usual_year = text.find('-') == Some(4) && !text.starts_with("0000");
            has_usual_year.then(|| format!("\"{text}\""))?
        }
        DataType::Float(_) => serde_json::Number::from_f64(float(bound))?.to_string(),
        DataType::Decimal(..) if text.bytes().filter(u8::is_ascii_digit).count() > DOUBLE_DIGITS => {
            return None;
        }
        DataType::Signed(_) | DataType::Unsigned(_) | DataType::Decimal(..) | DataType::Boolean => {
            text.into()
        }
        _ => return None,
    };
    RawValue::from_string(json).ok()
}
