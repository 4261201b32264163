//! Plugins on typed batches: functions, partitioners and mappers.

use super::{assert_files, data_files, random_table, rows, split_args, types};
use crate::support::{Run, Sandbox, repository};

const PLACES: &str =
    "name,lat,lon\nSkagen,57.64911,10.40744\nLeon,42.6,-5.6\nnowhere,,1.5\nAalborg,57.05,9.92\n";

/// Runs `partita split LINE` with further arguments, which may have spaces.
fn split(sandbox: &Sandbox, line: &str, more: &[&str]) -> Run {
    sandbox.partita(&[&split_args(line), more].concat())
}

/// A sandbox that has this table as `in.csv`, and as Parquet in `in`.
fn with_table(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", text);
    super::split(&sandbox, "in.csv --format parquet -o in");
    sandbox
}

/// What the job prints, which must be the same from CSV and from Parquet.
#[track_caller]
fn printed(sandbox: &Sandbox, flags: &[&str]) -> String {
    let [text, parquet] = ["in.csv", "in"]
        .map(|input| split(sandbox, &format!("{input} --format csv -o -"), flags).succeeds().stdout);
    assert_eq!(text, parquet);
    text
}

#[test]
fn a_function_filters_orders_and_names_folders() {
    let sandbox = with_table(PLACES);
    let names =
        |text: String| Vec::from_iter(text.lines().skip(1).flat_map(|row| row.split(',').next())).join(" ");
    assert_eq!(names(printed(&sandbox, &["--where", "geo.geohash(lat, lon, 2) = 'u4'"])), "Skagen Aalborg");
    assert_eq!(
        names(printed(&sandbox, &["--order-by", "geo.geohash(lat, lon, 6)"])),
        "Leon Aalborg Skagen nowhere"
    );
    for input in ["in.csv", "in"] {
        split(
            &sandbox,
            &format!("{input} --format csv --overwrite -o out"),
            &["--by", "geo.geohash(lat, lon, 3) AS cell"],
        )
        .succeeds();
        assert_files(
            &sandbox,
            "out",
            &[
                ("cell=__HIVE_DEFAULT_PARTITION__/part-r-00000.csv", "name,lat,lon\nnowhere,,1.5\n"),
                ("cell=ezs/part-r-00000.csv", "name,lat,lon\nLeon,42.6,-5.6\n"),
                ("cell=u4p/part-r-00000.csv", "name,lat,lon\nSkagen,57.64911,10.40744\nAalborg,57.05,9.92\n"),
            ],
        );
    }
}

#[test]
fn functions_take_and_give_values_of_their_types() {
    let sandbox = with_table("id,n,text,day\n1,4,a b,2024-03-01\n2,,,\n");
    let columns = [
        "typed.double(typed.double(n)) + 1 AS a",
        "typed.words(text) AS b",
        "typed.midnight(day) AS c",
        "typed.or_zero(n) AS d",
        "typed.same(day) AS e",
    ];
    let flags = Vec::from_iter(columns.iter().flat_map(|column| ["--column", column]));
    split(&sandbox, "in.csv --format parquet -o out", &flags).succeeds();
    assert_eq!(types(&sandbox, "out"), "int64 int64 string date int64 list<string> timestamp double date");
    let expected =
        "1,4,a b,2024-03-01,17,\"[\"\"a\"\",\"\"b\"\"]\",2024-03-01T00:00:00,4.0,2024-03-01\n2,,,,,,,0.0,\n";
    assert_eq!(printed(&sandbox, &flags).split_once('\n').unwrap().1, expected);
    assert!(printed(&sandbox, &["--column", "typed.type_of(day) AS t"]).contains("Date32"));
}

#[test]
fn a_function_gets_no_row_that_a_condition_keeps_from_it() {
    let sandbox = with_table("n\n1\n13\n14\n2\n");
    assert_eq!(printed(&sandbox, &["--where", "n < 10 AND typed.strict(n) = 2"]), "n\n2\n");
    let case = "CASE WHEN n > 10 THEN 0 ELSE typed.strict(n) END AS m";
    assert_eq!(printed(&sandbox, &["--column", case]), "n,m\n1,1\n13,0\n14,0\n2,2\n");
}

const MODULO: &str = "--partitioner typed.modulo --reducers 2";

#[test]
fn a_rejected_row_is_a_bad_record_with_its_line() {
    let sandbox = with_table("n,amount\n1,1\n-2,-2\n4,4\n");
    for flags in ["--where typed.strict(n)>0", MODULO, "--mapper typed.enrich --mapper-with tier='a'"] {
        for (input, place) in [("in.csv", "line 3 of in.csv"), ("in", "row 2 of in/part-r-00000.parquet")] {
            let line = format!("{input} {flags} --overwrite -o out");
            super::split_fails(&sandbox, &line, 1).says(place).says("it is negative");
            super::split(&sandbox, &format!("{line} --set input.max_bad_records=1"));
            assert_eq!(rows(&sandbox, "out").lines().count(), 3, "{line}");
            assert!(sandbox.read("out/_rejected").contains("it is negative"), "{line}");
        }
    }
}

#[test]
fn a_broken_component_is_named_and_leaves_the_old_result() {
    let sandbox = with_table("n\n1\n2\n");
    super::split(&sandbox, "in.csv -o out");
    for (how, why) in [
        ("short", "1"),
        ("text", "int64"),
        ("none", "column"),
        ("null", "null"),
        ("large", "Illegal partition"),
    ] {
        let line =
            format!("in --partitioner typed.broken --with how='{how}' --reducers 2 --overwrite -o out");
        super::split_fails(&sandbox, &line, 1).says("typed.broken").says(why);
    }
    for (number, why) in [(13, "13 is unlucky"), (14, "14 is worse"), (15, "aborted")] {
        sandbox.write("in.csv", format!("n\n1\n{number}\n"));
        for (flags, name) in [("--where typed.strict(n)>0", "typed.strict"), (MODULO, "typed.modulo")] {
            super::split_fails(&sandbox, &format!("in.csv {flags} --overwrite -o out"), 1)
                .says(name)
                .says(why);
        }
    }
}

#[test]
fn a_wrong_call_is_refused_before_any_row() {
    let sandbox = with_table(PLACES);
    for (call, why) in [
        ("geo.geohsh(lat,lon,3)", "did you mean `geohash`"),
        ("geo.geohash(lat,lon)", "3 arguments"),
        ("geo.nearest(lat)", "partitioner"),
    ] {
        super::split_fails(&sandbox, &format!("in --order-by {call} -o out"), 2).says(why);
    }
}

#[test]
fn a_mapper_adds_drops_and_repeats_rows() {
    let sandbox = with_table("n,amount\n2,12\n0,\n1,3\n");
    let enrich = ["--mapper", "typed.enrich", "--mapper-with", "tier='gold'"];
    assert_eq!(printed(&sandbox, &enrich), "n,amount,tier,half\n2,12,gold,6.0\n1,3,basic,1.5\n");
    assert_eq!(
        printed(&sandbox, &[&enrich[..], &["--where", "tier = 'basic'"]].concat()),
        "n,amount,tier,half\n1,3,basic,1.5\n"
    );
    assert_eq!(printed(&sandbox, &["--mapper", "typed.explode"]), "n\n2\n1\n1\n");
}

#[test]
fn a_partitioner_reads_a_list_and_declares_its_partitions() {
    let sandbox = Sandbox::new();
    sandbox.write("in.jsonl", "{\"v\":[0.9,0.2]}\n{\"v\":[-3,-3]}\n{\"v\":[0.1,2]}\n");
    let centroids = format!("centroids='{}'", repository("plugins/geo/centroids.csv").display());
    split(&sandbox, "in.jsonl --partitioner geo.nearest --with column='v' -o out", &["--with", &centroids])
        .succeeds();
    let parts = Vec::from_iter(data_files(&sandbox, "out").into_values().flat_map(String::from_utf8));
    assert_eq!(parts, ["{\"v\":[-3,-3]}\n", "{\"v\":[0.9,0.2]}\n", "{\"v\":[0.1,2]}\n"]);
}

#[test]
fn a_late_row_that_widens_a_column_changes_what_every_row_is_hashed_as() {
    let sandbox = with_table(&format!("{}0.5,g,2020-02-01,1,x\n", random_table(30_000)));
    for input in ["in.csv", "in"] {
        super::split(
            &sandbox,
            &format!(
                "{input} --key id --partitioner std.spark --reducers 5 --format parquet -o from-{input}"
            ),
        );
    }
    assert_eq!(rows(&sandbox, "from-in.csv"), rows(&sandbox, "from-in"));
}

#[test]
fn a_declared_type_must_exist_and_fit() {
    let sandbox = Sandbox::new();
    sandbox.write("in.txt", "1\nx\n");
    sandbox.write("job.toml", "input.paths = 'in.txt'\nmapper.use = 'typed.declares'\noutput = { path = 'out', format = 'parquet' }");
    for (name, status, why) in [("flaot", 1, "flaot"), ("int32", 1, "line 2 of in.txt"), ("ask", 1, "schema")]
    {
        sandbox
            .fails_cleanly(&["run", "job.toml", "--set", &format!("mapper.with.type='{name}'")], status)
            .says(why);
    }
}

#[test]
fn verify_tries_a_job_on_its_own_rows_and_finds_what_depends_on_the_batch() {
    let sandbox = with_table("n\n1\n2\n3\n4\n5\n6\n7\n");
    let job = |partitioner: &str| {
        sandbox.write("job.toml", format!("input.paths = 'in'\nreducers = 2\npartitioner = {partitioner}\nmapper.with.where = 'typed.double(n) > 0'\noutput.path = 'out'"));
        sandbox.unchanged_by(|| sandbox.partita(&["verify", "--job", "job.toml"]))
    };
    job("'typed.modulo'").succeeds().prints("passed    batching").prints("double");
    job("{ use = 'typed.broken', with.how = 'place' }").exits(1).says("`batching`");
}
