//! One random table, as CSV, as JSON Lines and as Parquet, gives each job the same rows of the same types.

use super::{rows, split, types};
use crate::support::Sandbox;

const NAMES: [&str; 9] = ["id", "whole", "real", "flag", "day", "local", "instant", "word", "long"];
/// These have their types from `input.types`.
const STATED: [(&str, &str); 5] = [
    ("clock", "time"),
    ("uuid", "uuid"),
    ("price", "decimal(6,2)"),
    ("ids", "list<int64>"),
    ("point", "struct<x:int64>"),
];
const FORMATS: [&str; 3] = ["in.csv", "in.jsonl", "in"];

/// Each row's fields as JSON. A value comes in several spellings, and a fraction is one that a double holds.
fn random_rows(seed: u64) -> Vec<[String; 14]> {
    let mut random = fastrand::Rng::with_seed(seed);
    let row = |id: u32| {
        let (day, hour) = (random.u8(1..4), random.u8(8..12));
        let fraction = ["", ".5", ".25"][random.usize(..3)];
        let fields = [
            id.to_string(),
            random.i32(-3..12).to_string(),
            format!("{}.{}", random.i32(1..12), ["0", "5", "25"][random.usize(..3)]),
            random.bool().to_string(),
            format!("\"2024-03-0{day}\""),
            format!("\"2024-03-0{}T{hour:02}:00:00{fraction}\"", random.u8(1..4)),
            format!("\"2024-03-01 {hour:02}:00:00{fraction}{}\"", ["Z", "+02:00", "-01"][random.usize(..3)]),
            format!("\"{}\"", ["a b", "a,b", "B", "é", "007"][random.usize(..5)]),
            format!("{}00000000000000000.25", random.u8(8..12)),
            format!("\"{hour:02}:00:00{fraction}\""),
            format!("\"0f8fad5b-d9cb-469f-a165-70867728950{:x}\"", random.u8(8..12)),
            format!("{}.50", random.i32(-2..12)),
            format!("{:?}", Vec::from_iter(0..random.u8(..3))).replace(' ', ""),
            format!("{{\"x\":{}}}", random.u8(..3)),
        ];
        let mut is_first = true;
        fields.map(
            |field| if std::mem::take(&mut is_first) || random.u8(..8) > 0 { field } else { "null".into() },
        )
    };
    (0..300).map(row).collect()
}

fn with_table(seed: u64) -> Sandbox {
    let (sandbox, table) = (Sandbox::new(), random_rows(seed));
    let as_csv = |field: &String| match field.starts_with(['[', '{']) {
        true => format!("\"{}\"", field.replace('"', "\"\"")),
        false => field.replace("null", ""),
    };
    let csv = table.iter().map(|row| row.each_ref().map(as_csv).join(",") + "\n");
    let names = Vec::from_iter(NAMES.into_iter().chain(STATED.map(|(name, _)| name)));
    let members = |row: &[String; 14]| {
        Vec::from_iter(names.iter().zip(row).map(|(name, field)| format!("\"{name}\":{field}")))
    };
    sandbox.write("in.csv", names.join(",") + "\n" + &String::from_iter(csv));
    sandbox.write(
        "in.jsonl",
        String::from_iter(table.iter().map(|row| format!("{{{}}}\n", members(row).join(",")))),
    );
    let stated = STATED.map(|(name, data_type)| format!("--type {name}={data_type}")).join(" ");
    split(&sandbox, &format!("in.csv {stated} --format parquet -o in"));
    let inferred = "int64 int64 double boolean date timestamp timestamptz string decimal(21,2)";
    assert!(types(&sandbox, "in").starts_with(inferred), "{}", types(&sandbox, "in"));
    sandbox
}

/// The types and the lines of a job's result, where `INPUT` stands for each of these formats in turn.
fn assert_alike(sandbox: &Sandbox, formats: &[&str], job: &str, is_ordered: bool) {
    let result = |input: &&str| {
        let own_input = if job.contains("[[input]]") { "" } else { "input.paths = ['INPUT']\n" };
        let job = format!("output = {{ path = 'out', format = 'parquet', sync = false }}\n{own_input}{job}");
        let stated = STATED.map(|(name, data_type)| format!("{name} = '{data_type}'")).join(", ");
        let table = if own_input.is_empty() { "" } else { "input." };
        let job = job.replace("['INPUT']", &format!("['INPUT']\n{table}types = {{ {stated} }}"));
        sandbox.write("job.toml", job.replace("INPUT", input).replace(", sync", &folders(&job)));
        sandbox.partita(&["run", "job.toml", "--overwrite"]).succeeds();
        let mut lines = Vec::from_iter(rows(sandbox, "out").lines().map(String::from));
        assert!(lines.len() > 1, "{job}");
        if !is_ordered {
            lines.sort();
        }
        (types(sandbox, "out"), lines)
    };
    let expected = result(&"in");
    formats.iter().for_each(|input| assert_eq!(result(input), expected, "{input}:\n{job}"));
}

/// The columns by which rows are sorted, grouped and joined.
fn scalars() -> impl Iterator<Item = &'static str> {
    NAMES[1..].iter().copied().chain(STATED[..3].iter().map(|(name, _)| *name))
}

/// The keys of `[output]` from `sync` on, with the folders that a comment in the job asks for.
fn folders(job: &str) -> String {
    let column = job.lines().find_map(|line| line.strip_prefix("# by "));
    column.map(|column| format!(", partition_by = ['{column}']")).unwrap_or_default() + ", sync"
}

#[test]
fn filters_orders_and_windows() {
    let sandbox = with_table(1);
    for condition in [
        "whole >= real",
        "whole = real",
        "flag AND real * 2 > 7",
        "day < DATE '2024-03-02' OR word IS NULL",
        "local > TIMESTAMP '2024-03-02 09:00:00.25'",
        "hour(instant) = 9",
        "instant < local",
        "word IN ('007', 'B')",
        "long > 900000000000000000.25 AND price * 2 >= whole",
        "clock < '10:00:00.25' OR uuid = '0F8FAD5B-D9CB-469F-A165-70867728950A'",
        "contains(ids, 1) AND point.x > 0",
    ] {
        assert_alike(&sandbox, &FORMATS[..2], &format!("mapper.with.where = \"{condition}\""), true);
    }
    for column in scalars() {
        for direction in ["", ":desc"] {
            let order = format!("reducers = 1\nmapper.with.order = ['{column}{direction}', 'id']\n");
            assert_alike(&sandbox, &FORMATS[..2], &order, true);
        }
        let window =
            "reducer.use = 'std.window'\nreducer.with.columns = ['rank() AS place', 'sum(whole) AS total']";
        let job = format!("mapper.with = {{ key = ['flag'], order = ['{column}'] }}\n{window}");
        assert_alike(&sandbox, &FORMATS[..2], &job, true);
    }
}

/// An instant is left out, since text with no type keeps its spellings apart as a key or a folder.
#[test]
fn keys_folders_and_aggregates() {
    let sandbox = with_table(2);
    let columns = "['count(*) AS n', 'sum(whole) AS total', 'avg(real) AS mean', 'min(day) AS first', 'max(word) AS last', 'min(instant) AS start', 'sum(price) AS cost', 'max(long) AS most']";
    for column in scalars().chain(["ids", "point"]).filter(|name| *name != "instant") {
        let job = format!(
            "mapper.with.key = ['{column}']\nreducer = {{ use = 'std.aggregate', with.columns = {columns} }}"
        );
        assert_alike(&sandbox, &FORMATS[..2], &job, true);
    }
    for column in ["whole", "real", "flag", "day", "word", "long", "clock", "uuid", "price"] {
        assert_alike(&sandbox, &FORMATS[..2], &format!("# by {column}"), false);
    }
    // A folder keeps the spelling of a string of JSON.
    assert_alike(&sandbox, &FORMATS[..1], "# by local", false);
}

#[test]
fn joins_with_parquet() {
    let sandbox = with_table(3);
    for column in scalars() {
        let side = |path| {
            format!("[[input]]\npaths = ['{path}']\nmapper.with = {{ key = ['{column}'], value = ['id'] }}\n")
        };
        let job = format!("reducer = 'std.join'\n{}{}", side("in"), side("INPUT"));
        assert_alike(&sandbox, &FORMATS[..2], &job, false);
    }
}
