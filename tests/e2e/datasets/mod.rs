//! Datasets: Parquet, Hive folders, rolling files, appends, and the commands `split` and `head`.

mod any_format;
mod appends;
mod blank_inputs;
mod bypass;
mod change_model;
mod changes;
mod columns;
mod commands;
mod delta;
mod evolution;
mod flags;
mod folders;
mod from_parquet;
mod layouts;
mod one_type;
mod parquet;
mod rolling;
mod same_bytes;
mod skipping;
mod typed_plugins;
mod types;

use std::collections::BTreeMap;

use crate::support::{Run, Sandbox};

const TRIPS: &str = "year,month,id,zip,price,note\n\
                     2013,1,3,007,0,a b\n\
                     2013,2,1,123,0,\n\
                     2014,1,2,456,NA,\"q,r\"\n\
                     ,1,10,789,1,z\n\
                     2013,1,20,111,2,NA\n";

/// A sandbox that has `trips.csv`.
fn with_trips() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("trips.csv", TRIPS);
    sandbox
}

/// The arguments of `partita split LINE`, in which no argument has a space.
fn split_args(line: &str) -> Vec<&str> {
    ["split", "--set", "output.sync=false"].into_iter().chain(line.split(' ')).collect()
}

/// Runs `partita split LINE`, which must succeed.
#[track_caller]
fn split(sandbox: &Sandbox, line: &str) -> Run {
    sandbox.partita(&split_args(line)).succeeds()
}

/// Runs `partita split LINE`, which must fail with this status and change nothing.
#[track_caller]
fn split_fails(sandbox: &Sandbox, line: &str, status: i32) -> Run {
    sandbox.fails_cleanly(&split_args(line), status)
}

/// Runs `partita delete` on the table `out`.
#[track_caller]
fn delete(sandbox: &Sandbox, condition: &str) -> Run {
    sandbox.partita(&["delete", "out", "--where", condition, "--set", "output.sync=false"])
}

/// Runs `partita compact out FLAGS`, in which no argument has a space.
#[track_caller]
fn compact(sandbox: &Sandbox, flags: &str) -> Run {
    let start = ["compact", "out", "--set", "output.sync=false"];
    sandbox.partita(&Vec::from_iter(start.into_iter().chain(flags.split_whitespace())))
}

/// Writes this CSV into the table `out`.
#[track_caller]
fn send(sandbox: &Sandbox, table: &str, flags: &str) -> Run {
    sandbox.write("in.csv", table).partita(&split_args(&format!("in.csv -o out {flags}")))
}

/// The rows of any input, as CSV with a header.
#[track_caller]
fn rows(sandbox: &Sandbox, input: &str) -> String {
    split(sandbox, &format!("{input} --format csv -o -")).stdout
}

/// The types of an input's columns, as `head` shows them.
#[track_caller]
fn types(sandbox: &Sandbox, input: &str) -> String {
    let shown = sandbox.partita(&["head", input]).succeeds().stdout;
    Vec::from_iter(shown.lines().nth(1).unwrap().split_whitespace()).join(" ")
}

/// The files of a result that hold its rows.
#[track_caller]
fn data_files(sandbox: &Sandbox, folder: &str) -> BTreeMap<String, Vec<u8>> {
    sandbox.files(folder).into_iter().filter(|(name, _)| !name.starts_with('_')).collect()
}

/// Asserts the names and the text of the files that hold a result's rows.
#[track_caller]
fn assert_files(sandbox: &Sandbox, folder: &str, expected: &[(&str, &str)]) {
    let files = data_files(sandbox, folder);
    let found = files.iter().map(|(name, bytes)| (name.as_str(), str::from_utf8(bytes).unwrap()));
    assert_eq!(Vec::from_iter(found), expected);
}

/// A seeded table of columns of several types, with nulls and repeats.
fn random_table(count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(count as u64);
    let row = |id| {
        let (group, day, amount) = (random.u8(..5), random.u8(1..29), random.u32(..100_000));
        let text: String = (0..random.usize(..40)).map(|_| random.lowercase()).collect();
        format!("{id},g{group},2020-02-{day:02},{amount}.5,{text}\n")
    };
    ["id,group,day,amount,text\n".into()].into_iter().chain((0..count).map(row)).collect()
}
