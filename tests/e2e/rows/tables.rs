//! Output formats and their headers.

use super::csv;

const SUM: &str = "reducer = 'std.sum'\n";

#[test]
fn a_header_names_the_columns_that_are_written() {
    let input = "n,x,k\n1,y,a\n";
    for (reducer, expected) in [
        (SUM, "k\tn\na\t1\n"),
        ("reducer = 'std.count'\n", "k\tcount\na\t1\n"),
        ("reducer = { use = 'std.stats', with = { of = ['min', 'mean'] } }\n", "k\tn_min\tn_mean\na\t1\t1\n"),
    ] {
        assert_eq!(
            csv("key = ['k'], value = ['n']", &format!("{reducer}output.header = true"), input).output(),
            expected
        );
    }
    assert_eq!(csv("key = ['k']", "output.header = true", input).output(), "k\tn,x,k\na\t1,y,a\n");
}

#[test]
fn csv_quotes_what_needs_it_and_text_does_not_pass_for_csv() {
    let trial = csv(
        "key = ['k'], value = ['x', 'y']",
        &format!("{SUM}output.separator = ','"),
        "k,x,y\n\"Birch, Ltd\",30,6\n",
    );
    trial.is_refused().says(r#"format = "csv""#);
    assert_eq!(trial.parts(&["--set", "output.format=csv"]), ["k,x,y\n\"Birch, Ltd\",30,6\n"]);
    assert_eq!(trial.sandbox.names("out"), ["_SUCCESS", "part-r-00000.csv"]);
    let flags = ["output.format=csv", "output.separator=;", "output.header=false"].map(|key| ["--set", key]);
    assert_eq!(trial.parts(flags.as_flattened()), ["Birch, Ltd;30;6\n"]);
}

#[test]
fn json_has_numbers_where_the_type_is_known() {
    let trial = csv(
        "key = ['k'], value = ['x', 'y']",
        &format!("{SUM}output.format = 'jsonl'"),
        "k,x,y\n007,+.50,\n",
    );
    assert_eq!(trial.output(), "{\"k\":\"007\",\"x\":0.50,\"y\":null}\n");
    trial.run(&["--set", "output.compress=gzip"]);
    assert_eq!(trial.sandbox.names("out"), ["_SUCCESS", "part-r-00000.jsonl.gz"]);
}

#[test]
fn whole_records_have_the_columns_of_the_first_file_and_then_any_added_ones() {
    let trial = csv("key = []", "output.header = true", "id,city\n1,Oslo\n");
    trial.sandbox.write("other", "city,id\nRome,2\n").write("wider", "zip;id\n0,1;3\n");
    assert_eq!(trial.parts(&["--input", "in", "--input", "other"]), ["id,city\n1,Oslo\n2,Rome\n"]);
    for format in ["output.format=text", "output.format=csv"] {
        let parts = trial.parts(&["--input", "in", "--input", "wider", "--set", format]);
        assert_eq!(parts, ["id,city,zip\n1,Oslo,\n3,,\"0,1\"\n"]);
    }
}

#[test]
fn a_column_with_no_name_gets_its_number() {
    let trial = csv("key = [2]", "output.format = 'csv'", "a,b\n");
    assert_eq!(trial.parts(&["--set", "input.header=false"]), ["column1,column2\na,b\n"]);
}

#[test]
fn a_record_that_json_cannot_hold_is_named() {
    csv("key = ['k']", "output.format = 'jsonl'", b"k\na\n\xe9\n")
        .fails()
        .says("line 3")
        .says("input.encoding");
}
