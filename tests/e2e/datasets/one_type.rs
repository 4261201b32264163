//! Every stage of a job sees a column's values alike, however its source spells them.

use super::{data_files, rows, split, split_fails, types};
use crate::support::Sandbox;

/// The rows that `partita split` prints with these arguments, each of which may have spaces.
#[track_caller]
fn printed(sandbox: &Sandbox, args: &[&str]) -> String {
    sandbox.partita(&[&["split", "--format", "csv", "-o", "-"], args].concat()).succeeds().stdout
}

#[track_caller]
fn run(sandbox: &Sandbox, job: &str) {
    sandbox.write("job.toml", format!("output = {{ path = 'out', format = 'parquet' }}\n{job}"));
    sandbox.partita(&["run", "job.toml", "--overwrite"]).succeeds();
}

#[test]
fn two_fields_compare_by_value_unless_they_are_codes() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "a,b\n1.5,1.50\n007,7\n0E0,0E8\n2024-03-01T10:00+01,2024-03-01T09:00Z\n");
    let equal = "a,b\n1.5,1.50\n2024-03-01T10:00+01,2024-03-01T09:00Z\n";
    for condition in ["a = b", "a >= b AND a <= b", "a IN (b)", "NOT a <> b"] {
        assert_eq!(printed(&sandbox, &["a.csv", "--where", condition]), equal, "{condition}");
    }
}

#[test]
fn decimals_stay_decimals_with_or_without_rows() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "x,n\n1.25,3\n");
    split(&sandbox, "a.csv --type x=decimal(12,2) --format parquet -o in");
    let columns = "['x * 2 AS a', 'x + 0.125 AS b', 'round(x, 1) AS c', 'coalesce(x, 0) AS d', 'n + 1 AS e']";
    for condition in ["true", "false"] {
        run(
            &sandbox,
            &format!("input.paths = ['in']\nmapper.with = {{ columns = {columns}, where = '{condition}' }}"),
        );
        let expected = "decimal(12,2) int64 decimal(22,2) decimal(14,3) decimal(12,1) decimal(12,2) int64";
        assert_eq!(types(&sandbox, "out"), expected);
    }
    for reducer in ["{ use = 'std.aggregate', with.columns = ['sum(x) AS x'] }", "'std.sum'"] {
        run(
            &sandbox,
            &format!(
                "input.paths = ['in']\nmapper.with = {{ key = [], value = ['x'] }}\nreducer = {reducer}"
            ),
        );
        assert_eq!((&*types(&sandbox, "out"), &*rows(&sandbox, "out")), ("decimal(38,2)", "x\n1.25\n"));
    }
}

#[test]
fn a_decimal_sum_joins_one_that_was_stored_as_a_double() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "x\n1.25\n").write("b.csv", "x\n2.5\n");
    split(&sandbox, "a.csv --format parquet -o out");
    split(&sandbox, "b.csv --type x=decimal(38,2) --append -o out");
    assert_eq!(rows(&sandbox, "out"), "x\n1.25\n2.50\n");
}

#[test]
fn a_date_joins_its_midnight() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.csv", "at,a\n2024-03-01,1\n")
        .write("b.csv", "at,b\n2024-03-01 00:00,2\n2024-03-01 00:01,3\n");
    split(&sandbox, "a.csv --format parquet -o days");
    split(&sandbox, "b.csv --format parquet -o times");
    for (one, other) in [("days", "times"), ("days", "b.csv"), ("a.csv", "times")] {
        let side = |path| format!("[[input]]\npaths = ['{path}']\nmapper.with.key = ['at']\n");
        run(&sandbox, &format!("reducer = 'std.join'\n{}{}", side(one), side(other)));
        let joined = rows(&sandbox, "out");
        assert!(
            joined.lines().count() == 2 && joined.contains(",1,") && joined.ends_with(",2\n"),
            "{one} and {other}: {joined}"
        );
    }
}

#[test]
fn text_joins_its_own_parquet_copy() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "at,flag,id\n2024-03-01 09:15:02,True,0F8FAD5B-D9CB-469F-A165-70867728950E\n");
    split(&sandbox, "a.csv --type id=uuid --format parquet -o copy");
    let side = |path| format!("[[input]]\npaths = ['{path}']\nmapper.with.key = ['at', 'flag', 'id']\n");
    run(&sandbox, &format!("reducer = 'std.join'\n{}{}", side("a.csv"), side("copy")));
    assert_eq!(rows(&sandbox, "out").lines().count(), 2);
}

#[test]
fn a_type_merges_no_keys_and_no_folders() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "k,v\n1,a\n1.0,b\n");
    for (key, expected) in [("k", "k,count\n1,1\n1.0,1\n"), ("k:number", "k,count\n1,2\n")] {
        run(
            &sandbox,
            &format!(
                "input.paths = ['a.csv']\nreducers = 1\nmapper.with.key = ['{key}']\nreducer = 'std.count'"
            ),
        );
        assert_eq!(rows(&sandbox, "out"), expected);
    }
    split(&sandbox, "a.csv --by k --keep-partition-columns --format parquet -o folders");
    assert_eq!(types(&sandbox, "folders"), "string string");
}

#[test]
fn a_key_of_text_sorts_as_its_parquet_copy_and_as_an_order_do() {
    let sandbox = Sandbox::new();
    let many = "5\n".repeat(20_000);
    let cases = [
        ("10\n\"\"\n9\n-1\n", "-1\n9\n10\n\"\"\n"),
        ("\"\"\na b\na]\na\\\n\"a\tb\"\n", "a\tb\na b\na\\\na]\n\"\"\n"),
        (
            "2024-10-27 02:10:00+01\n2024-10-27 02:40:00+02\n",
            "2024-10-27 02:40:00+02\n2024-10-27 02:10:00+01\n",
        ),
    ];
    for (fields, expected) in cases {
        let with_v = |fields: &str| "k,v\n".to_owned() + &fields.replace("\"\"", "").replace('\n', ",v\n");
        sandbox.write("a.csv", with_v(fields));
        for flag in ["--key", "--order-by"] {
            assert_eq!(printed(&sandbox, &["a.csv", flag, "k"]), with_v(expected), "{flag}");
        }
        split(&sandbox, "a.csv --format parquet --overwrite -o copy");
        split(&sandbox, "a.csv --key k --format parquet --overwrite -o out");
        assert_eq!(
            printed(&sandbox, &["copy", "--key", "k"]),
            rows(&sandbox, "out")
                .replace("02:40:00+02", "00:40:00Z")
                .replace("02:10:00+01", "01:10:00Z")
                .replace("27 0", "27T0")
        );
    }
    // A word anywhere makes it a column of strings.
    sandbox.write("a.csv", format!("k\n9\n10\n{many}1f\n"));
    assert!(printed(&sandbox, &["a.csv", "--key", "k"]) == format!("k\n10\n1f\n{many}9\n"));
    assert!(
        printed(&sandbox, &["a.csv", "--column", "k AS z", "--key", "z"]).starts_with("k,z\n10,10\n1f,1f\n")
    );
    let join = "input = [{ paths = 'a.csv' }, { paths = '-' }]\nmapper.with.key = ['k']\nreducer = 'std.join'\noutput.path = '-'";
    sandbox
        .write("job.toml", join)
        .shell("printf 'k,w\\n1f,p\\n' | partita run job.toml")
        .succeeds()
        .prints("1f,p");
    // Bounds are held to the first rows, which is all that `which` reads.
    let range = "reducers = 3\ninput.paths = 'a.csv'\nmapper.with.key = ['k']\npartitioner = { use = 'std.range', with.bounds = [9, 10] }";
    sandbox.write("job.toml", range).partita(&["run", "job.toml", "-o", "ranges"]).succeeds();
    assert_eq!(data_files(&sandbox, "ranges").pop_last().unwrap().1, b"k\n10\n1f\n");
}

#[test]
fn bounds_divide_a_key_of_text_as_it_sorts() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "n,day,hash\n9,2023-12-31,3f\n10,2024-02-29,40\n100,2024-03-01,c0\n");
    for (key, bounds) in [("n", "[10, 20]"), ("day", "['2024', '2024-03']"), ("hash", "['4', '8']")] {
        let partitioner = format!("partitioner = {{ use = 'std.range', with.bounds = {bounds} }}");
        let job = format!(
            "reducers = 3\ninput.paths = ['a.csv']\noutput.path = 'out'\nmapper.with.key = ['{key}']\n{partitioner}"
        );
        sandbox.write("job.toml", job).partita(&["run", "job.toml", "--overwrite"]).succeeds();
        let rows = Vec::from_iter(
            data_files(&sandbox, "out").into_values().map(|part| String::from_utf8(part).unwrap()),
        );
        assert!(
            rows.len() == 3 && rows.iter().zip([",3f", ",40", ",c0"]).all(|(part, hash)| part.contains(hash)),
            "{key}: {rows:?}"
        );
    }
}

#[test]
fn doubles_have_one_sum() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "k,x\na,0.1\na,0.2\nb,1e-40\nc,inf\nc,-inf\n");
    let mapper = "mapper.with = { columns = ['CAST(x AS DOUBLE) AS x'], key = ['k'], value = ['x'] }";
    for reducer in ["{ use = 'std.aggregate', with.columns = ['sum(x) AS x'] }", "'std.sum'"] {
        run(&sandbox, &format!("input.paths = ['a.csv']\n{mapper}\nreducer = {reducer}"));
        assert_eq!(types(&sandbox, "out"), "string double");
        assert_eq!(rows(&sandbox, "out"), "k,x\na,0.30000000000000004\nb,1e-40\nc,NaN\n", "{reducer}");
    }
}

#[test]
fn an_int96_is_an_instant_in_folders_and_expressions() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "at,v\n2024-05-01 13:05:00,a\n");
    split(&sandbox, "a.csv --type at=int96 --format parquet -o in");
    split(&sandbox, "in --by at -o out");
    split(&sandbox, "a.csv --by at --batch again -o out --append");
    assert_eq!(
        data_files(&sandbox, "out")
            .keys()
            .filter(|name| name.starts_with("at=2024-05-01 13%3A05%3A00Z/"))
            .count(),
        2
    );
    sandbox.partita(&["split", "in", "--column", "date_trunc('hour', at) AS h", "-o", "hours"]).succeeds();
    assert_eq!(types(&sandbox, "hours"), "int96 string timestamptz");
}

#[test]
fn a_stored_table_keeps_one_folder_for_each_value() {
    for (format, mark) in [("csv", 'T'), ("parquet", ' ')] {
        let sandbox = Sandbox::new();
        sandbox
            .write("a.csv", "p,at,v\n2,2024-05-01T13:00:00,a\n")
            .write("b.csv", "p,at,v\n2.0,2024-05-01 13:00,b\n");
        split(&sandbox, "b.csv --format parquet -o b");
        split(&sandbox, &format!("a.csv --by p,at --format {format} -o out"));
        split(&sandbox, "b --by p,at --append -o out");
        let files = data_files(&sandbox, "out");
        assert_eq!(
            files
                .keys()
                .filter(|name| name.starts_with(&format!("p=2/at=2024-05-01{mark}13%3A00%3A00/")))
                .count(),
            2
        );
    }
}

#[test]
fn new_folders_of_times_are_spelled_as_the_stored_ones() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "at,v\n2024-05-01T13:00:00,a\n").write("b.csv", "at,v\n2024-05-02T13:00:00,b\n");
    split(&sandbox, "a.csv --by at -o out");
    split(&sandbox, "b.csv --type at=timestamp --by at --append -o out");
    assert!(sandbox.names("out").contains(&"at=2024-05-02T13%3A00%3A00".into()));
}

#[test]
fn a_computed_time_has_a_folder_in_the_spelling_of_hive() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "at\n2024-05-01T13:05:00\n");
    sandbox
        .partita(&["split", "a.csv", "--column", "date_trunc('hour', at) AS h", "--by", "h", "-o", "out"])
        .succeeds();
    assert!(sandbox.names("out").contains(&"h=2024-05-01 13%3A00%3A00".into()));
}

#[test]
fn markers_are_judged_by_all_rows() {
    let sandbox = Sandbox::new();
    let numbers = "1,a\n".repeat(20_000);
    sandbox
        .write("late.csv", format!("x,y\n{numbers}NA,b\nword,c\n"))
        .write("early.csv", format!("x,y\nword,c\n{numbers}NA,b\n"));
    for flags in ["--order-by x:desc", "--where x='NA'", "--key x", "--by x --format parquet"] {
        let [late, early] = ["late", "early"].map(|name| {
            split(&sandbox, &format!("{name}.csv {flags} --overwrite -o out"));
            rows(&sandbox, "out")
        });
        assert!(late == early && late.contains("NA"), "{flags}");
        let flags = flags.replace("x='NA'", "\"x='NA'\"");
        sandbox.shell(&format!("cat late.csv | partita split - {flags} --overwrite -o piped")).succeeds();
        assert!(rows(&sandbox, "piped") == early, "{flags}");
    }
    let steps =
        "input.paths = ['-']\noutput.path = '-'\n[[step]]\nmapper.with.where = 'x IS NOT NULL'\n[[step]]";
    let printed_by_steps =
        sandbox.write("job.toml", steps).shell("cat late.csv | partita run job.toml").succeeds();
    assert!(printed_by_steps.stdout == sandbox.read("late.csv"));
    sandbox.write("a.csv", format!("x,y\n{numbers}NA,b\n12a3,c\n"));
    assert_eq!(printed(&sandbox, &["a.csv", "--where", "x IS NULL"]), "x,y\n");
    for unknown in ["NA", ""] {
        sandbox.write("a.csv", format!("x,y\n{}5,b\nNA,c\n", format!("{unknown},a\n").repeat(20_000)));
        assert_eq!(printed(&sandbox, &["a.csv", "--where", "x IS NULL"]).lines().count(), 1 + 20_001);
    }
}

#[test]
fn a_marker_is_null_to_the_expressions_of_any_mapper() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "k,v\nNA,9\nNA,NA\nNA,10\n");
    for mapper in [
        "use = 'std.csv', with = { key = ['k'] }",
        "use = 'std.csv', with = { key = ['k'], value = ['v'] }",
        "use = 'std.fields', with = { delimiter = ',', key = ['k'] }",
    ] {
        let reducer = "reducer = { use = 'std.aggregate', with.columns = ['max(v) AS most'] }";
        run(
            &sandbox,
            &format!("input = {{ paths = ['a.csv'], header = true }}\nmapper = {{ {mapper} }}\n{reducer}"),
        );
        assert_eq!(rows(&sandbox, "out"), "k,most\nNA,10\n", "{mapper}");
    }
}

#[test]
fn which_knows_the_partition_of_a_timestamp() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "at\n2017-11-16T22:31:08\n");
    split(&sandbox, "a.csv --format parquet -o in");
    let job =
        split(&sandbox, "in --key at --reducers 16 --set output.skip_empty=true -o out --print-job").stdout;
    sandbox.write("job.toml", job).partita(&["run", "job.toml"]).succeeds();
    for spelling in ["2017-11-16T22:31:08", "2017-11-16 22:31:08.0"] {
        let answer = sandbox.partita(&["which", "job.toml", spelling]).succeeds().stdout;
        let number = answer.split_whitespace().find_map(|word| word.parse::<u32>().ok()).unwrap();
        assert_eq!(
            Vec::from_iter(data_files(&sandbox, "out").into_keys()),
            [format!("part-r-{number:05}.parquet")]
        );
    }
}

#[test]
fn lists_times_and_uuids_are_values_and_not_their_text() {
    let sandbox = Sandbox::new();
    let uuid = "0f8fad5b-d9cb-469f-a165-70867728950e";
    sandbox.write("a.jsonl", format!(r#"{{"ids":[10,21],"at":"09:05:00","id":"{uuid}","s":{{"a":1}}}}"#));
    split(
        &sandbox,
        "a.jsonl --type ids=list<int64> --type at=time --type id=uuid --type s=struct<a:int8> --format parquet -o in",
    );
    let of_lists = "length(ids) = 2 AND contains(ids, 21) AND NOT contains(ids, 1)";
    let of_texts = format!("at = '09:05' AND at IN ('09:05:00.0') AND id = '{}'", uuid.to_uppercase());
    for (input, condition) in [("in", of_lists), ("a.jsonl", of_lists), ("in", &of_texts)] {
        assert_eq!(printed(&sandbox, &[input, "--where", condition]).lines().count(), 2, "{condition}");
    }
    split_fails(&sandbox, "in --where at='soon' -o out", 2).says("cannot be cast to time");
    split_fails(&sandbox, "in --where length(s)=1 -o out", 2).says("struct<a: int8>");
    sandbox.write("v.jsonl", r#"{"v":{"metadata":"m","value":"x"}}"#);
    split(&sandbox, "v.jsonl --type v=variant<metadata:binary,value:binary> --format parquet -o v");
    split_fails(&sandbox, "v --where v.a=1 -o out", 2).says("VARIANT");
}

#[test]
fn a_folder_may_differ_from_a_column_only_in_letter_case() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", r#"{"id":1,"Id":"x"}"#);
    for format in ["csv", "parquet"] {
        split(&sandbox, &format!("a.jsonl --by Id --format {format} --overwrite -o out"));
        assert_eq!(rows(&sandbox, "out"), "id,Id\n1,x\n");
        assert_eq!(printed(&sandbox, &["out", "--where", "id = 1 AND Id = 'x'"]), "id,Id\n1,x\n");
    }
}

#[test]
fn a_result_of_csv_is_read_as_its_manifest_says() {
    let sandbox = Sandbox::new();
    let table = "a,\"b,c\",k\n1,\"p,q\",x\n2,r:s,x\n";
    sandbox.write("a.csv", table);
    for keys in
        ["output.header=false", "output.separator=':'", "output.header=false --set output.separator=':'"]
    {
        for layout in ["--by k", "--max-rows 1"] {
            split(&sandbox, &format!("a.csv {layout} --set {keys} --overwrite -o out"));
            assert_eq!(rows(&sandbox, "out --set output.separator=,"), table, "{layout} {keys}");
        }
    }
}

#[test]
fn folders_of_codes_stay_apart_when_one_is_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "v,x\n3.1,a\n3.2,b\n").write("b.csv", "v,x\n3.10,c\n");
    split(&sandbox, "a.csv --by v --format parquet -o out");
    split(&sandbox, "b.csv --by v --replace-partitions -o out");
    assert_eq!(data_files(&sandbox, "out").len(), 3);
}

#[test]
fn durations_never_mix_their_units() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "d\n5\n").write("b.csv", "d\n7\n");
    split(&sandbox, "a.csv --type d=duration(s) --format parquet -o s");
    split(&sandbox, "a.csv --type d=duration(ms) --format parquet -o ms");
    split(&sandbox, "ms -o unstated");
    split_fails(&sandbox, "s --append -o unstated", 1).says("duration(ms)").says("duration(s)");
    for reducer in ["std.join", "std.identity"] {
        let key = if reducer == "std.join" { "['d']" } else { "[]" };
        let side = |path| format!("[[input]]\npaths = ['{path}']\nmapper.with.key = {key}\n");
        sandbox.write(
            "job.toml",
            format!("output.path = 'out'\nreducer = '{reducer}'\n{}{}", side("s"), side("ms")),
        );
        sandbox.fails_cleanly(&["run", "job.toml"], 2).says("duration(s) in one input");
    }
    split(&sandbox, "b.csv --append -o s");
    assert_eq!((&*types(&sandbox, "s"), &*rows(&sandbox, "s")), ("duration(s)", "d\n5\n7\n"));
}

#[test]
fn decimals_keep_to_38_digits() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "x\n1000\n").write("b.csv", "x\n0.125\n");
    split(&sandbox, "a.csv --type x=decimal(38,2) --format parquet -o a");
    split(&sandbox, "a -o out");
    split(&sandbox, "b.csv --type x=decimal(38,4) --format parquet -o b");
    split(&sandbox, "b --append -o out");
    assert_eq!(types(&sandbox, "out"), "decimal(38,4)");
    split(&sandbox, "a.csv --type x=decimal(38,18) --column coalesce(x,x*x) --format parquet -o wide");
    assert_eq!(types(&sandbox, "wide"), "decimal(38,18) int64");
}
