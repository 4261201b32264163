//! Reads the `[output]` table of a job's tree.

use std::ops::RangeInclusive;

use partita_runtime::error::Result;
use partita_runtime::limits::{MAX_PARTITION_COLUMNS, MAX_REDUCERS, MAX_SHARDS};
use partita_std::limits::MAX_COLUMNS;

use super::build::{check_keys, read};
use super::keys::OUTPUT;
use super::output::{Stated, is_delimiter};
use super::tree::Node;
use super::{
    Codec, ComponentUse, Header, Job, JobOption, Output, OutputFormat, Overrides, Reducers, Roll, Write,
};

pub(super) fn output(table: &Node, overrides: &Overrides) -> Result<Output> {
    check_keys(table, &OUTPUT)?;
    let written = read(table, "path", |node| Ok((node.source.resolve_output(node.path()?), node.place())))?;
    let (path, place) = overrides.output_path()?.or(written).ok_or_else(|| {
        table
            .error("the job names no output")
            .help("add path = \"FOLDER\" under [output], or pass --output FOLDER")
    })?;
    let path = super::locate(&path, "output", &place)?.map_or(path, |location| location.path());
    let writes = [("both", Write::Both), ("key", Write::Key), ("value", Write::Value)];
    let codecs =
        [("gzip", Codec::Gzip), ("zstd", Codec::Zstd), ("snappy", Codec::Snappy), ("none", Codec::None)];
    let formats = OutputFormat::NAMES.map(|(name, format)| (name, (format, false)));
    let formats = [&formats[..], &[("delta", (OutputFormat::Parquet, true))]].concat();
    let (format, is_delta) = read(table, "format", |node| node.choice(&formats))?.unwrap_or_default();
    let [format_is_stated, separator, header, codec] =
        ["format", "separator", "header", "compress"].map(|key| table.get(key).is_some());
    let mut output = Output {
        path,
        place,
        is_delta,
        write: read(table, "write", |node| node.choice(&writes))?.unwrap_or_default(),
        separator: read(table, "separator", |node| separator_of(node, format))?.unwrap_or_default().into(),
        header: read(table, "header", header_of)?.unwrap_or_default(),
        codec: read(table, "compress", |node| node.choice(&codecs))?.unwrap_or_default(),
        stated: Stated { format: format_is_stated, separator, header, codec },
        by_key: read(table, "by_key", Node::boolean)?.unwrap_or(false),
        partition_by: read(table, "partition_by", |node| columns(node, 0..=MAX_PARTITION_COLUMNS))?
            .unwrap_or_default(),
        partition_place: table.get("partition_by").unwrap_or(table).place(),
        keep_partition_columns: read(table, "keep_partition_columns", Node::boolean)?.unwrap_or(false),
        bucket_by: read(table, "bucket_by", |node| columns(node, 1..=MAX_PARTITION_COLUMNS))?
            .unwrap_or_default(),
        cluster_by: read(table, "cluster_by", |node| columns(node, 2..=4))?.unwrap_or_default(),
        bloom: read(table, "bloom", |node| columns(node, 0..=MAX_COLUMNS))?.unwrap_or_default(),
        row_group_size: read(table, "row_group_size", |node| node.count_in(1..=u32::MAX.into()))?,
        roll: Roll {
            max_rows: read(table, "max_rows", |node| node.count_in(1..=i64::MAX as u64))?,
            max_size: read(table, "max_size", |node| node.size(1..=1 << 60))?,
            shards: read(table, "shards", |node| node.count_in(1..=MAX_SHARDS))?,
        },
        skip_empty: read(table, "skip_empty", Node::boolean)?.unwrap_or(false),
        short_names: read(table, "short_names", Node::boolean)?.unwrap_or(false),
        sync: read(table, "sync", Node::boolean)?.unwrap_or(true),
        ..Output::default()
    };
    output.set_format(format, false);
    check_layout(table, &output).map(|()| output)
}

/// Refuses keys about folders and files that contradict each other, or standard output.
fn check_layout(table: &Node, output: &Output) -> Result<()> {
    let Roll { max_rows, max_size, shards } = output.roll;
    let (has_folders, is_printed) = (!output.partition_by.is_empty(), output.folder().is_none());
    let has_buckets = !output.bucket_by.is_empty();
    let several_files = "makes several files, which standard output cannot hold";
    let faults = [
        (
            "by_key",
            output.by_key && is_printed,
            "makes a folder for each key, which standard output cannot hold",
            "write to a folder, or pass --set output.by_key=false",
        ),
        ("partition_by", has_folders && is_printed, several_files, "write to a folder"),
        ("bucket_by", has_buckets && is_printed, several_files, "write to a folder"),
        (
            "bucket_by",
            has_buckets && output.by_key,
            "and `by_key` both divide the rows",
            "choose one of them",
        ),
        (
            "bucket_by",
            has_buckets && table.get("buckets").is_none(),
            "needs a number of buckets",
            "set `buckets`, or pass --buckets",
        ),
        (
            "buckets",
            !has_buckets && table.get("buckets").is_some(),
            "needs the columns to hash",
            "set `bucket_by`, or pass --bucket-by",
        ),
        ("max_rows", max_rows.is_some() && is_printed, several_files, "write to a folder"),
        ("max_size", max_size.is_some() && is_printed, several_files, "write to a folder"),
        ("shards", shards.is_some() && is_printed, several_files, "write to a folder"),
        (
            "by_key",
            output.by_key && has_folders,
            "and `partition_by` both make folders",
            "choose one of them",
        ),
        (
            "short_names",
            output.short_names && (output.by_key || output.asks_for_dataset()),
            "is for plain part files, and not for folders, Parquet or files that roll",
            "pass --set output.short_names=false",
        ),
        (
            "shards",
            shards.is_some() && max_rows.or(max_size).is_some(),
            "fixes the number of files, so they can have no limit on their rows or size",
            "choose one or the other",
        ),
    ];
    match faults.into_iter().find(|(_, is_present, ..)| *is_present) {
        Some((key, _, problem, help)) => {
            Err(table.get(key).unwrap_or(table).error(format!("`{key}` {problem}")).help(help))
        }
        None => Ok(()),
    }
}

/// Gives a job with buckets its partitioner and its reducers, and refuses an order beside clustering.
pub(super) fn place_rows(table: &Node, job: &mut Job) -> Result<()> {
    let has_order = job.reducer.is_built_in("identity")
        && job.inputs.iter().any(|input| input.mapper.option("order").is_some());
    if let Some(node) = table.get("cluster_by").filter(|_| has_order) {
        return Err(node.error("`cluster_by` and `order` both sort the rows").help("choose one of them"));
    }
    let (Some(columns), Some(buckets)) = (table.get("bucket_by"), table.get("buckets")) else {
        return Ok(());
    };
    let reducers = Reducers::Count(buckets.count_in(1..=MAX_REDUCERS.into())? as u32);
    if job.partitioner.place.is_some() || job.states_reducers && job.reducers != reducers {
        return Err(columns
            .error("`bucket_by` sets the partitioner and the number of reducers")
            .help("leave those out"));
    }
    let (name, value) = ("columns".into(), job.output.bucket_by.clone().into());
    let options = vec![JobOption { name, value, folder: Default::default(), place: columns.place() }];
    job.partitioner =
        ComponentUse { options, place: Some(columns.place()), ..ComponentUse::built_in("spark") };
    (job.reducers, job.reducers_place, job.states_reducers) = (reducers, buckets.place(), true);
    Ok(())
}

fn columns(node: &Node, count: RangeInclusive<usize>) -> Result<Vec<String>> {
    if !count.contains(&node.items().len()) {
        let least = if *count.start() == 0 { "at most".into() } else { format!("{} to", count.start()) };
        return Err(node.expected(&format!("a list of {least} {} columns", count.end())));
    }
    node.items().iter().map(|name| name.text().map(String::from)).collect()
}

fn separator_of(node: &Node, format: OutputFormat) -> Result<&str> {
    if format == OutputFormat::Csv && !is_delimiter(node.text()?) {
        return Err(node.expected(r#"one ASCII character as the delimiter of CSV, such as ";" or "\t""#));
    }
    node.text()
}

fn header_of(node: &Node) -> Result<Header> {
    match (node.boolean(), node.text()) {
        (Ok(false), _) => Ok(Header::None),
        (Ok(true), _) => Ok(Header::Names),
        (_, Ok(line)) => Ok(Header::Text(line.into())),
        _ => Err(node.expected("true, false or a line of text")),
    }
}
