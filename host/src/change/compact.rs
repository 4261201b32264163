//! Merges the files of each folder and partition, in the table's order or in a new one.

use std::collections::{BTreeMap, BTreeSet};

use partita_job::{Job, Roll, TableLayout};
use partita_runtime::error::Result;
use partita_runtime::supervisor::{Options, supervise};
use partita_store::names::FileName;
use partita_store::objects::Placeholder;
use partita_store::{Batch, Side, hive};

use super::StoredTable;
use super::table::FileGroup;
use crate::dataset;
use crate::report::{Changes, InPlace};
use crate::run::Runner;

/// A batch with no name is read for its hash only up to this many rows. Another of just as many is then taken for a repeat.
const MOST_HASHED_ROWS: u64 = 1_000_000;

/// Compacts the folders that the `where` of the table's job keeps, or else all.
pub fn compact(table: &mut StoredTable, runner: &mut Runner) -> Result<Changes> {
    let stored = table.manifest.layout.clone().unwrap_or_default();
    let (layout, is_stated) = layout_of(&table.job, &stored);
    let chosen =
        table.job.inputs[0].mapper.option("where").map(|_| table.find(&runner.settings)).transpose()?;
    let roll = Roll { max_rows: layout.max_rows, max_size: layout.max_size, shards: None };
    let groups = groups(table, chosen.as_ref(), is_stated, roll)?;
    let parts = Vec::from_iter(groups.iter().flat_map(|group| group.parts.iter().copied()));
    let changes = Changes {
        files_rewritten: parts.len() as u64,
        in_place: Some(InPlace::default()),
        ..Changes::default()
    };
    if parts.is_empty() || table.is_check {
        return Ok(changes);
    }
    close_batches(table, &parts)?;
    table.manifest.layout = table
        .manifest
        .layout
        .as_ref()
        .map(|_| layout.clone())
        .or((layout != stored && is_single(table)).then(|| layout.clone()));

    let is_sorted = !layout.rows.is_empty() || !layout.cluster_by.is_empty();
    let mut job = if is_sorted { table.judging_job_of(parts) } else { table.job_of(parts) };
    let (mapper, stated) = (&mut job.inputs[0].mapper, &table.job.inputs[0].mapper.options);
    for (name, value) in &layout.rows {
        match stated.iter().find(|option| option.name == *name) {
            Some(option) => mapper.options.push(option.clone()),
            None => value.parse::<toml::Value>().into_iter().for_each(|value| mapper.set_option(name, value)),
        }
    }
    (job.output.roll, job.output.cluster_by) = (roll, layout.cluster_by);
    job.output.skip_empty = !table.manifest.partition_by.is_empty();
    let sorted_by = table.rewrite(job, &groups, &Vec::new(), runner)?;
    table.manifest.batches.push(Batch {
        number: table.number,
        digest: Some("0".into()),
        sorted_by,
        roll,
        ..Batch::default()
    });
    Ok(changes)
}

/// Whether the table's files are all of one partition, as a layout that has been made up for it would say.
fn is_single(table: &StoredTable) -> bool {
    table
        .parts
        .iter()
        .filter_map(|part| FileName::parse(part.name()))
        .all(|name| name.side != Side::Reduce || name.number.value == 0)
}

/// The `stored` layout with what the `job` states, and whether that is anything.
fn layout_of(job: &Job, stored: &TableLayout) -> (TableLayout, bool) {
    let (own, mut layout) = (TableLayout::of(job, 1), stored.clone());
    let (has_order, has_size) =
        (!own.rows.is_empty() || !own.cluster_by.is_empty(), job.output.roll != Roll::default());
    if has_order {
        layout.rows.remove("order");
        layout.rows.extend(own.rows);
        layout.cluster_by = own.cluster_by;
    }
    if has_size {
        (layout.max_rows, layout.max_size) = (own.max_rows, own.max_size);
    }
    (layout, has_order || has_size)
}

/// The files of each folder and partition that has `chosen` rows, unless they are as a compaction would leave them.
fn groups(
    table: &StoredTable,
    chosen: Option<&super::Positions>,
    is_stated: bool,
    roll: Roll,
) -> Result<Vec<FileGroup>> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for (index, part) in table.parts.iter().enumerate() {
        // A mapper's number is only that of a split.
        let partition = FileName::parse(part.name())
            .filter(|name| name.side == Side::Reduce)
            .map_or(0, |name| name.number.value);
        places.entry((hive::values(&table.folder_of(index)), partition)).or_default().push(index);
    }
    let is_chosen = |part: &usize| chosen.is_none_or(|chosen| !chosen[*part].is_empty());
    let (mut groups, layout) = (Vec::new(), table.manifest.layout.as_ref());
    let is_bucket = layout.is_some_and(|layout| layout.partitioner == "std.spark");
    for ((_, partition), mut parts) in places.into_iter().filter(|(_, parts)| parts.iter().any(is_chosen)) {
        let name_of = |part: &usize| FileName::parse(table.parts[*part].name());
        let is_rolled = |part: &usize| {
            let batch = table
                .manifest
                .batches
                .iter()
                .find(|batch| Some(batch.number) == table.parts[parts[0]].batch());
            name_of(part).zip(batch).is_some_and(|(name, batch)| {
                name.batch == batch.number && name.revision == 0 && batch.roll == roll
            })
        };
        let has_vector = matches!(
            Placeholder::at(&table.parts[parts[0]].path)?,
            Some(Placeholder::Delta { removed: Some(_), .. })
        );
        let is_compact =
            parts.len() == 1 && !has_vector || roll != Roll::default() && parts.iter().all(is_rolled);
        if is_stated || !is_compact {
            // Rows that tie stay in the order in which they were added.
            parts.sort_by_key(|part| name_of(part).filter(|name| !name.is_adopted()).map(|name| name.batch));
            let name = FileName { batch: table.number, is_bucket, ..FileName::part(Side::Reduce, partition) };
            groups.push(FileGroup { parts, name: name.to_string() });
        }
    }
    Ok(groups)
}

/// Marks the batches of these `parts` as compacted, and keeps the hashes by which their rows are known if they come again.
fn close_batches(table: &mut StoredTable, parts: &[usize]) -> Result<()> {
    let numbers = BTreeSet::from_iter(parts.iter().filter_map(|part| table.parts[*part].batch()));
    let close = |batch: &Batch| {
        let mut batch = batch.clone();
        if batch.is_compacted || !numbers.contains(&batch.number) || batch.digest.as_deref() == Some("0") {
            return Ok(batch);
        }
        let rows = batch.digest.as_deref().and_then(|digest| digest.split(':').next()?.parse::<u64>().ok());
        // Batches of text whose digests have hashes are told apart by those.
        let has_hash = !table.manifest.format.is_columnar()
            && batch.digest.as_ref().is_some_and(|own| own.contains(':'));
        let is_needed = !has_hash && batch.file_hash.is_none();
        if is_needed && rows.is_some_and(|rows| batch.name.is_some() || rows <= MOST_HASHED_ROWS) {
            batch.file_hash = Some(dataset::file_hash(&table.files, batch.number, &table.manifest)?);
        }
        Ok(Batch { is_compacted: true, ..batch })
    };
    table.manifest.batches =
        supervise(Options::default(), || table.manifest.batches.iter().map(close).collect())?;
    Ok(())
}
