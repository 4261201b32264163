//! What DuckDB answers where a library or a habit would answer otherwise.

use crate::support::{Run, Sandbox};

fn select(expression: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("in.jsonl", r#"{"list":[10,20,30],"none":null}"#);
    let mut command = sandbox
        .command(&["split", "in.jsonl", "--format", "csv", "-o", "-", "--select", "answer", "--column"]);
    Run::of(command.arg(format!("{expression} AS answer")).env("TZ", "Asia/Tokyo"))
}

#[test]
fn each_expression_has_its_known_answer() {
    for (expression, answer) in [
        ("strptime('2024 10 1', '%Y %W %w')::DATE", "2024-03-04"),
        ("strptime('2024 09 1', '%Y %U %w')::DATE", "2024-03-04"),
        (r"regexp_extract('x<b>y', '\<b\>')", "<b>"),
        (
            "regexp_matches('a&', '[a&&b]') AND regexp_matches('~', '[a~~b]') AND regexp_matches(',', '[+--]')",
            "true",
        ),
        (r#"regexp_extract('{"a":7}', '{"a":(\d)}', 1)"#, "7"),
        ("'2024-03-01 23:30:00-05:00'::DATE", "2024-03-01"),
        ("none IS NOT DISTINCT FROM NULL AND 1 IS DISTINCT FROM NULL", "true"),
        ("DATE '2024-01-31' + INTERVAL 1 MONTH", "2024-02-29T00:00:00"),
        ("TIMESTAMP '2024-07-01 12:00:00' AT TIME ZONE 'Europe/Paris'", "2024-07-01T10:00:00Z"),
        ("concat('a', none, 1) || lpad('7', 3, '0') || rpad('abc', 2, '-')", "a1007ab"),
        (r"regexp_replace('a1b2', '(\d)', '<\1>', 'g')", "a<1>b<2>"),
        ("md5('abc')", "900150983cd24fb0d6963f7d28e17f72"),
        ("sha256('abc')", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"),
        (
            "minute(TIMESTAMP '2024-03-03 09:15:00') + 100 * quarter(DATE '2024-12-01') + dayofweek(DATE '2024-03-03')",
            "415",
        ),
        ("ln(1) + sqrt(9) + pow(2, 10)", "1027.0"),
        ("list[1] + list[-1]", "40"),
    ] {
        assert_eq!(select(expression).succeeds().stdout, format!("answer\n{answer}\n"), "{expression}");
    }
}

#[test]
fn a_function_that_is_missing_gets_no_far_fetched_hint() {
    select("random()").exits(2).never_says("did you mean");
    select("lenght('a')").exits(2).says("did you mean `length`");
}
