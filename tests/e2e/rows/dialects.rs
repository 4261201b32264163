//! The ways in which CSV files are written.

use super::{csv, sums};

#[test]
fn a_quote_that_joins_whole_rows_must_be_settled_by_the_job() {
    let trial = sums("k\tn\n\"Big Al\t1\nBo\t2\nnail 3\"\t3\n");
    trial.fails().says("line 2").says("`quote = \"\"`");
    assert_eq!(trial.parts(&["--set", "input.quote=''"]), ["\"Big Al\t1\nBo\t2\nnail 3\"\t3\n"]);
    assert_eq!(trial.parts(&["--set", "input.quote='\"'"]), ["Big Al\\t1\\nBo\\t2\\nnail 3\t3\n"]);
}

#[test]
fn a_header_that_comes_again_is_counted_and_is_no_row() {
    let trial = csv("key = ['k']", "reducer = 'std.count'", "k,n\na,1\nk,n\na,2\n\u{feff}\"K\",\"N\"\n");
    assert_eq!(trial.output(), "a\t2\n");
    trial.run(&["--report", "-"]).prints(r#""std.repeated_headers": 2"#);
    sums("k,n\na,1\nn,k\n2,a\n").fails().says("line 3").says("another order");
}

#[test]
fn the_format_follows_from_the_mapper() {
    let trial = csv("key = ['k'], value = ['n']", "input.max_bad_records = 9", "k,n\n\"a\nb\",1\nc,2\n");
    assert_eq!(trial.output(), "a\\nb\t1\nc\t2\n");
    assert_eq!(trial.sandbox.names("out"), ["_SUCCESS", "part-r-00000"]);
}

#[test]
fn what_spreadsheets_add_changes_nothing() {
    for input in ["k,n\na,1,\n", "sep=;\nk;n\na;1\n", "\n\r\nk,n\na,1\n", "k|n\na|1\n"] {
        assert_eq!(sums(input).output(), "a\t1\n", "{input:?}");
    }
}

#[test]
fn a_quote_opens_a_field_only_after_the_files_own_delimiter() {
    for delimiter in [";", "\t"] {
        let input = "n;k\n1;size, \"big\n2;Bo\n3;nail 3\"\n".replace(';', delimiter);
        assert_eq!(sums(input).output(), "Bo\t2\nnail 3\"\t3\nsize, \"big\t1\n");
    }
}

#[test]
fn a_backslash_before_a_quote_needs_escape() {
    let trial = sums("k,n\n\"say \\\"hi\\\"\",1\n");
    trial.fails().says("line 2").says("`escape = ");
    assert_eq!(trial.parts(&["--set", r"input.escape='\'"]), ["say \"hi\"\t1\n"]);
}

#[test]
fn another_quote_may_be_named() {
    assert_eq!(sums("k,n\n'a,''\n\"',1\n").parts(&["--set", r#"input.quote="'""#]), ["a,'\\n\"\t1\n"]);
}

#[test]
fn a_title_above_the_header_gives_the_number_of_lines_to_skip() {
    let trial = sums("Sales, March\n\nk;n\na;1\n");
    trial.fails().says("input.skip_lines = 2");
    assert_eq!(trial.parts(&["--set", "input.skip_lines=2"]), ["a\t1\n"]);
}
