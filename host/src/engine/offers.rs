//! Settles which columns a partitioner of batches may read, and their types.

use std::collections::BTreeMap;

use partita_job::Job;
use partita_loader::Offers;
use partita_sdk::{Column, Schema, Type};
use partita_std::TableMapper;
use partita_table::call::Offer;
use partita_table::{DataType, InferredType};

/// What a partitioner may read before the input is seen, when only the names of the `key` are known.
pub fn provisional(key: &Schema) -> Offers {
    let columns =
        Vec::from_iter(key.columns.iter().map(|column| Offer { column: column.clone(), sampled: None }));
    Offers { key_count: columns.len(), columns, is_provisional: true, ..Offers::default() }
}

/// What it may read of these keys and values. `tables` are trials of the job's mappers, if they all read any table.
pub fn of(job: &Job, [key, value]: [&Schema; 2], tables: Option<Vec<Box<dyn TableMapper>>>) -> Offers {
    let offer = |column: &Column| {
        let is_typed_by_rows = column.exact.is_none()
            && (tables.is_some() || job.output.is_typed() || !matches!(column.kind, Type::Text | Type::Json));
        let sampled = tables.iter().flatten().filter_map(|mapper| mapper.sampled(column));
        // An ending such as `:day` makes other values of the input's column.
        let sampled = sampled.filter(|_| !matches!(column.kind, Type::Date | Type::Time));
        let sampled = sampled.fold(InferredType::default(), InferredType::join);
        let sampled =
            if column.kind == Type::Number && sampled.has_text() { InferredType::default() } else { sampled };
        Offer { column: column.clone(), sampled: is_typed_by_rows.then_some(sampled) }
    };
    let columns = Vec::from_iter(key.columns.iter().chain(&value.columns).map(offer));
    let earlier = job.output.earlier_columns.iter().flatten().filter(|_| job.output.is_typed());
    let earlier = earlier
        .filter_map(|stored| Some((Column::fold_name(stored.name.as_bytes()), stored.data_type.clone()?)));
    let routed = job.output.earlier_layout.iter().flat_map(|layout| &layout.types);
    let routed = routed.map(|(name, data_type)| (Column::fold_name(name.as_bytes()), data_type.clone()));
    let earlier =
        BTreeMap::from_iter(earlier.filter(|(_, data_type)| *data_type != DataType::Json).chain(routed));
    let stored = columns.iter().filter_map(|Offer { column, .. }| {
        let name = String::from_utf8_lossy(&column.name).into_owned();
        let known = job.settled_types.get(&name).or(earlier.get(&Column::fold_name(&column.name)))?.clone();
        Some((name, known))
    });
    Offers {
        stored: stored.collect(),
        columns,
        key_count: key.columns.len(),
        is_provisional: key.provisional || value.provisional,
        stores_types: job.output.is_typed() || !job.output.bucket_by.is_empty(),
    }
}
