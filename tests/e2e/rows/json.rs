//! JSON Lines as rows.

use crate::support::{Trial, using};

fn json(options: &str, keys: &str, input: &str) -> Trial {
    Trial::new(&format!("{}{keys}", using("mapper", "json", options)), input)
}

#[test]
fn a_member_that_a_record_lacks_is_null() {
    let trial =
        json("key = ['k'], value = ['n']", "reducer = 'std.sum'", "{\"k\":\"a\",\"n\":1}\n{\"k\":\"a\"}\n");
    assert_eq!(trial.output(), "a\t1\n");
}

#[test]
fn a_member_that_no_record_has_is_an_error_with_the_nearest_name() {
    json("key = ['/user/nmae']", "", r#"{"user":{"name":"a","id":1}}"#)
        .fails()
        .says(r#"the nearest is "/user/name""#);
}

#[test]
fn the_last_of_a_repeated_member_counts() {
    let trial = json(
        "key = [], value = ['/o/a', '/o/b']",
        "output.format = 'jsonl'",
        r#"{"o":{"a":1,"b":2},"o":{"a":3}}"#,
    );
    assert_eq!(trial.output(), "{\"o.a\":3,\"o.b\":null}\n");
}

#[test]
fn an_index_has_no_leading_zero() {
    json("key = ['/a/01']", "", r#"{"a":[5,6]}"#).fails().says("no record has the field");
    let trial = json("key = [], value = ['/a/01', '/a/1']", "", "{\"a\":[5,6]}\n{\"a\":{\"01\":7}}");
    assert_eq!(trial.output(), "\t6\n7\t\n");
}

#[test]
fn half_of_a_surrogate_pair_becomes_the_replacement_character() {
    assert_eq!(json("key = ['a'], value = []", "", r#"{"a":"x\ud83d"}"#).output(), "x\u{fffd}\n");
}

#[test]
fn values_keep_their_types_and_an_empty_string_is_not_null() {
    let input = "{\"k\":1,\"a\":\"\",\"b\":[1,{\"c\":\"\\t\"}]}\n{\"k\":2,\"b\":\"2\",\"d\":true}\n";
    let expected = "{\"k\":1,\"a\":\"\",\"b\":[1,{\"c\":\"\\t\"}],\"d\":null}\n{\"k\":2,\"a\":null,\"b\":\"2\",\"d\":true}\n";
    assert_eq!(json("key = ['k']", "output.format = 'jsonl'", input).output(), expected);
    let expected = "k,a,b,d\n1,\"\",\"[1,{\"\"c\"\":\"\"\\t\"\"}]\",\n2,,2,true\n";
    assert_eq!(json("key = ['k']", "output.format = 'csv'", input).output(), expected);
}
