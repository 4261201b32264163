//! Tables of Delta Lake, Iceberg and Hudi, whose files alone are not their rows.

use crate::support::Sandbox;

const LOGS: [(&str, &str); 4] = [
    ("_delta_log/00000000000000000000.json", "is a Delta Lake table"),
    (".hoodie/hoodie.properties", "is a Hudi table"),
    ("metadata/v1.metadata.json", "is an Iceberg table"),
    ("metadata/00001-0b6f7c1e-52a4-4c0d-9d1e-3f8a5b7c9e21.gz.metadata.json", "is an Iceberg table"),
];

/// A sandbox with Parquet files in `lake/t/data/k=1`, and this other file in `lake/t`.
fn table_with(file: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "k,v\n1,2\n");
    sandbox
        .shell("partita split a.csv --by k --format parquet -o lake/t/data && ln -s lake/t/data link")
        .succeeds();
    sandbox.write(format!("lake/t/{file}"), "{}\n");
    sandbox
}

#[test]
fn a_table_is_refused_by_name_wherever_it_lies_in_an_input() {
    for (log, words) in LOGS {
        let sandbox = table_with(log);
        for input in [
            "lake/t",
            "lake",
            "lake/t/data/k=1",
            "lake/**/*.parquet",
            "lake/t/data/k=1/part-r-00000.parquet",
            "link",
        ]
        // A Delta table's own folder is read by its log.
        .into_iter()
        .skip(log.starts_with("_delta").into())
        {
            sandbox.fails_cleanly(&["split", input, "-o", "out"], 2).says(words).says("lake/t ");
        }
        sandbox.shell("cd lake/t/data && partita head k=1").exits(2).says(words);
        sandbox.shell("cd lake/t/data/k=1 && mv part* bare && partita head bare").exits(2).says(words);
        sandbox.shell("rm -r lake/t/data && partita head lake").exits(2).says(words);
    }
}

#[test]
fn other_files_in_and_beside_a_table_are_read() {
    let sandbox = table_with("_delta_log/0.json");
    sandbox.write("lake/t/_delta_log/0.json", "{\"add\":7}\n").write("lake/b.csv", "k\n5\n");
    sandbox.partita(&["head", "lake/t/_delta_log/*.json"]).succeeds().prints("7");
    sandbox.partita(&["head", "lake/*.csv"]).succeeds().prints("5");
    table_with("metadata/model.metadata.json").partita(&["head", "lake/t/data"]).succeeds();
}

#[test]
fn no_advice_is_to_remove_or_replace_another_programs_table() {
    for (file, words) in LOGS.into_iter().skip(1).chain([("data_0.parquet", "it is not an earlier result")]) {
        let sandbox = table_with(file);
        for flag in ["--overwrite", "--append"] {
            sandbox
                .fails_cleanly(&["split", "a.csv", "-o", "lake/t", flag], 2)
                .says(words)
                .never_says("remove");
        }
    }
    table_with(LOGS[1].0).fails_cleanly(&["split", "a.csv", "-o", "lake/t"], 2).never_says("--overwrite");
    let sandbox = table_with(LOGS[0].0);
    sandbox
        .write("lake/t/k=1/data_0.parquet", "")
        .fails_cleanly(&["compact", "lake/t/k=1"], 2)
        .says("not an earlier result");
}
