//! Files as people really save them, and the flags that say how to read them and shape their columns.

mod arrow;
mod columns;
mod dates;
mod dialects;
mod json;
mod numbers;
mod strays;

use crate::support::{Run, Sandbox};

/// A sandbox that has this file.
fn with_file(name: &str, text: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(name, text);
    sandbox
}

/// Runs `partita split LINE` in a shell.
fn split(sandbox: &Sandbox, line: &str) -> Run {
    sandbox.shell(&format!("partita split --set output.sync=false {line}"))
}

/// What `partita split LINE` prints, with no warning.
#[track_caller]
fn printed(sandbox: &Sandbox, line: &str) -> String {
    split(sandbox, &format!("{line} -o -")).succeeds().never_says("warning").stdout
}

/// The types that Parquet gets from `partita split LINE`, and then its rows.
#[track_caller]
fn stored(sandbox: &Sandbox, line: &str) -> String {
    split(sandbox, &format!("{line} --format parquet --overwrite -o stored")).succeeds();
    contents(sandbox, "stored")
}

/// The types of a result, and then its rows as CSV.
#[track_caller]
fn contents(sandbox: &Sandbox, folder: &str) -> String {
    let manifest: serde_json::Value =
        serde_json::from_str(&sandbox.read(format!("{folder}/_manifest.json"))).unwrap();
    let columns = manifest["columns"].as_array().unwrap().iter();
    let types =
        Vec::from_iter(columns.map(|column| {
            format!("{} {}", column["name"].as_str().unwrap(), column["type"].as_str().unwrap())
        }));
    let rows = printed(sandbox, &format!("{folder} --format csv"));
    format!("{}\n{}", types.join(", "), rows.split_once('\n').unwrap().1)
}

/// The output of a job over `in.csv` whose reducer is `std.aggregate`.
fn aggregated(sandbox: &Sandbox, mapper: &str, columns: &str) -> Run {
    let reducer = format!("[reducer]\nuse = 'std.aggregate'\nwith.columns = {columns}");
    sandbox.write(
        "job.toml",
        format!("input.paths = ['in.csv']\noutput.path = '-'\nmapper.with = {mapper}\n{reducer}"),
    );
    sandbox.partita(&["run", "job.toml"])
}

/// More rows than a survey judges at first, each made from its number.
fn many_rows(row: impl Fn(usize) -> String) -> String {
    (0..21_000).map(row).collect()
}
