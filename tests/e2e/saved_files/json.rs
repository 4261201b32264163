//! JSON as programs write it, and its arrays and objects in Parquet.

use super::*;

const LINES: &str = "{\"id\":1}\n{\"id\":2}\n";

#[test]
fn an_array_or_indented_objects_give_a_row_each() {
    for text in [
        "[{\"id\":1},{\"id\":2}]",
        "[\r\n  {\r\n    \"id\": 1\r\n  },\r\n  {\"id\": 2}\r\n]\r\n",
        "{\n \"id\": 1\n}\n{\n \"id\": 2\n}",
    ] {
        let sandbox = with_file("in.json", text);
        assert_eq!(printed(&sandbox, "in.json"), LINES);
        assert_eq!(printed(&sandbox, "- < in.json"), LINES);
        sandbox.shell("gzip in.json").succeeds();
        assert_eq!(printed(&sandbox, "in.json.gz"), LINES);
    }
    assert_eq!(printed(&with_file("in.json", "[]\n"), "in.json"), "");
    assert_eq!(
        printed(&with_file("in.json", "[1,2]\n[3,4]\n"), "in.json --format csv"),
        "column1,column2\n1,2\n3,4\n"
    );
}

#[test]
fn an_array_is_streamed_and_may_be_longer_than_any_record() {
    let lines = many_rows(|id| format!("{{\"id\":{id},\"s\":\"],\\\"{{\"}}\n"));
    let sandbox = with_file("in.json", format!("[{}]", lines.trim_end().replace('\n', ",")));
    assert_eq!(
        printed(&sandbox, "in.json --set input.max_record_size=100 --set input.split_size=5000"),
        lines
    );
}

#[test]
fn a_damaged_array_is_named() {
    let sandbox = with_file("in.json", "[{\"id\":1},\n{\"id\":2},\n");
    split(&sandbox, "in.json -o -").exits(1).says("cut short");
    sandbox.write("in.json", "[\n{\"id\":1},\n{\"id\":2}\n{\"id\":3}]");
    split(&sandbox, "in.json -o -").exits(1).says("record 2 of in.json");
}

#[test]
fn numbers_that_are_not_finite_are_doubles_and_markers_are_null() {
    let sandbox =
        with_file("in.jsonl", "{\"a\":NaN,\"b\":\"n/a\"}\n{\"a\":-Infinity,\"b\":2}\n{\"a\":1,\"b\":3}\n");
    let expected = "a double, b int64\nNaN,\n-Infinity,2\n1.0,3\n";
    assert_eq!(stored(&sandbox, "in.jsonl"), expected);
    split(&sandbox, "in.jsonl --format arrow -o arrow").succeeds();
    assert_eq!(contents(&sandbox, "arrow"), expected);
    for input in ["in.jsonl", "stored"] {
        assert_eq!(printed(&sandbox, &format!("{input} --where 'b > 2' --format csv --select b")), "b\n3\n");
        assert_eq!(
            printed(&sandbox, &format!("{input} --where 'a > 5' --format csv --select a")),
            "a\nNaN\n"
        );
    }
}

#[test]
fn arrays_and_objects_of_one_shape_are_lists_and_structs() {
    let rows = [
        r#"{"tags":["a"],"user":{"id":1,"seen":["2024-03-01"]},"mixed":[1]}"#,
        r#"{"tags":[],"user":{"id":2.5,"name":"x"},"mixed":{"a":1}}"#,
    ];
    let sandbox = with_file("in.jsonl", rows.join("\n"));
    let types = "tags list<string>, user struct<id: double, name: string, seen: list<date>>, mixed json\n";
    assert!(stored(&sandbox, "in.jsonl").starts_with(types));
    let expected = r#"{"tags":["a"],"user":{"id":1.0,"name":null,"seen":["2024-03-01"]},"mixed":[1]}"#;
    assert_eq!(printed(&sandbox, "stored --format jsonl").lines().next(), Some(expected));
}

#[test]
fn an_append_widens_a_shape_or_gives_it_up() {
    let sandbox = Sandbox::new();
    for (row, expected) in [
        ("null", "string"),
        (r#"{"a":1}"#, "struct<a: int64>"),
        (r#"{"b":["x"]}"#, "struct<a: int64, b: list<string>>"),
        ("null", "struct<a: int64, b: list<string>>"),
        (r#"{"a":"one"}"#, "json"),
        (r#"{"a":2}"#, "json"),
    ] {
        let id = sandbox.entries("").len();
        sandbox.write("in.jsonl", format!("{{\"v\":{row},\"id\":{id}}}\n"));
        split(&sandbox, "in.jsonl --format parquet --append -o out").succeeds();
        assert!(contents(&sandbox, "out").starts_with(&format!("v {expected}, id")), "{row}");
    }
    let values =
        ["null", r#"{"a":1,"b":null}"#, r#"{"a":null,"b":["x"]}"#, "null", r#"{"a":"one"}"#, r#"{"a":2}"#];
    assert_eq!(
        printed(&sandbox, "out --select v --format jsonl"),
        String::from_iter(values.map(|v| format!("{{\"v\":{v}}}\n")))
    );
}
