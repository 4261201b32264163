//! `std.fields`, `std.json` and `std.regex`, and the ways to name and read a column.

use partita_std::limits::MAX_JSON_DEPTH;

use super::{Trial, using};

fn mapped(component: &str, options: &str, input: impl AsRef<[u8]>) -> Trial {
    Trial::new(&using("mapper", component, options), input)
}

fn with_header(options: &str, input: &str) -> Trial {
    Trial::new(&format!("input.header = true\n{}", using("mapper", "fields", options)), input)
}

#[test]
fn chosen_fields_are_joined_with_tabs_however_they_were_divided() {
    let blanks = mapped("fields", "key = [1], value = [3, 4]", "a x 1 2\n b\tx\t3\t4\t5\nc x 5\t\t6\n");
    assert_eq!(blanks.output(), "a\t1\t2\nb\t3\t4\nc\t5\t6\n");
    assert_eq!(
        mapped("fields", "delimiter = ',', key = [3, 1], value = [2]", "a,, c\n").output(),
        " c\ta\t\n"
    );
    assert_eq!(
        mapped("fields", "delimiter = '::', key = [2], value = [3]", "1::a:b::\n").output(),
        "a:b\t\n"
    );
    assert_eq!(mapped("fields", "key = [1], value = ['2..']", "k  v  w \n").output(), "k\tv  w \n");
}

#[test]
fn an_empty_list_leaves_the_key_or_the_value_out() {
    assert_eq!(mapped("fields", "key = [2], value = []", "1 b\n2 a\n").output(), "a\nb\n");
    assert_eq!(mapped("fields", "key = [], order = [2]", "1 b\n2 a\n").output(), "2 a\n1 b\n");
}

#[test]
fn a_record_that_lacks_a_field_is_set_aside_or_fails_the_job() {
    let job = using("mapper", "fields", "key = [1], value = [2]") + "reducer = 'std.sum'";
    let trial = Trial::new(&job, "a 1\na\na 2\n");
    trial.fails().says("line 2").says("no field 2");
    assert_eq!(trial.parts(&["--set", "input.max_bad_records=1"]), ["a\t3\n"]);
    assert_eq!(trial.sandbox.read("out/_rejected"), "in\t2\tthe record has no field 2\ta\n");
}

#[test]
fn every_mapper_of_fields_counts_blank_records() {
    for (component, options) in [("fields", ""), ("csv", ""), ("json", ""), ("regex", ", pattern = '(.+)'")] {
        let trial = mapped(component, &format!("key = [1], value = []{options}"), "\n[7]\n \t\n");
        let summary = trial.run(&[]).stderr;
        let counter = summary.lines().find(|line| line.contains("blank_records")).expect(&summary);
        assert!(counter.contains('2'), "{summary}");
        assert_eq!(trial.sandbox.parts("out").concat().lines().count(), 1);
    }
}

#[test]
fn names_match_whatever_their_case_and_a_name_wins_over_a_number() {
    let trial = with_header("delimiter = ';', key = ['état'], value = ['1', 1, '2']", " ÉTAT ;x;1\na;b;c\n");
    assert_eq!(trial.output(), "a\tc\ta\tb\n");
}

#[test]
fn a_name_that_the_header_lacks_or_repeats_is_explained() {
    with_header("key = ['town']", "id city\n1 Oslo\n")
        .fails()
        .says(r#"in in, the header has no column "town", only ["id", "city"]"#);
    with_header("key = ['id:dsc']", "id\n1\n").fails().says("may end in :number, :desc");
    with_header("key = ['id']", "id x ID\n1 2 3\n").fails().says("twice").says("1 or 3");
}

#[test]
fn order_sorts_by_text_number_and_time_in_either_direction() {
    let sorted = |order: &str, fields: &str| {
        let options = format!("key = [], value = [1], order = [{order}]");
        mapped("fields", &options, fields.replace('|', "\n")).output().trim_end().replace('\n', " ")
    };
    assert_eq!(sorted("1", "9|10|-2.5"), "-2.5 10 9");
    assert_eq!(sorted("'1:number'", "9|1e1|-2.5|9.0"), "-2.5 9 9.0 1e1");
    assert_eq!(sorted("'1:number(1234,5):desc'", "1,5|1,25|2"), "2 1,5 1,25");
    assert_eq!(sorted("'1:desc'", "a|ab|b"), "b ab a");
    assert_eq!(sorted("2, '3:number:desc'", "x ab 9|y a 1|z a 2"), "z y x");
    assert_eq!(sorted("'1:day(%d.%m.%Y)'", "01.02.2024|31.01.2024"), "31.01.2024 01.02.2024");
}

#[test]
fn times_in_a_key_sort_as_times() {
    let trial = mapped("fields", "key = ['1:time(%T%.f)'], value = []", "09:00:00.5\n09:00:00\n");
    assert_eq!(trial.output(), "09:00:00.000000000\n09:00:00.500000000\n");
}

#[test]
fn a_field_that_is_not_what_its_entry_says_is_shown() {
    mapped("fields", "key = [1], order = ['2:number']", "a 1\na many\n")
        .fails()
        .says("line 2")
        .says("\"many\"");
    mapped("fields", "key = [1], value = ['2:number']", "a 1,5\n").fails().says(":number(1.234,5)");
    mapped("fields", "key = [1], value = ['2:number(1234,5)']", "a 1.234\n").fails().says("\"1.234\"");
    mapped("fields", "key = ['1:day(%F)']", "2023-02-29\n").fails().says("\"2023-02-29\"");
    mapped("fields", "key = ['1:day(iso)']", "01/03/2024\n").fails().says("write its strftime codes");
    mapped("fields", "key = ['1:day(%s)']", "1709284502250\n").fails().says("write millis");
}

#[test]
fn an_order_that_sorts_nothing_gets_a_warning() {
    let trial = mapped("fields", "key = [1], order = [2]", "a 2\na 1\n");
    trial.run(&["--reducers", "0"]).says("`order` sorts nothing");
    trial.run(&[]).never_says("sorts nothing");
}

#[test]
fn a_json_path_in_another_notation_is_answered_with_its_pointer() {
    for column in ["a.b.0", "$.a.b[0]", "a/b/0"] {
        mapped("json", &format!("key = ['{column}']"), r#"{"a":{"b":[1]}}"#).fails().says(r#"as "/a/b/0""#);
    }
    assert_eq!(mapped("json", "key = ['a.b'], value = []", r#"{"a.b":1}"#).output(), "1\n");
}

#[test]
fn wrong_options_are_refused_before_any_input_is_read() {
    for (component, options, words) in [
        ("fields", "key = [0]", "from 1"),
        ("fields", "key = [-1]", "from 1"),
        ("fields", "key = ['city']", "header = true"),
        ("fields", "key = [1], value = ['1:desc']", "belongs in `key` or `order`"),
        ("fields", "key = [1], value = ['2:number(,)']", "as the file would"),
        ("fields", "key = ['1:day(%b %d)']", "year"),
        ("fields", r"key = [1], delimiter = '\t'", "double quotes"),
        ("csv", r"key = [1], delimiter = '\t'", "double quotes"),
        ("csv", "key = ['1:day(dd.MM.yyyy)']", "strftime codes as in %d/%m/%Y"),
        ("csv", "key = ['2..']", "only std.fields"),
        ("csv", "key = [1], delimiter = '::'", "one ASCII character"),
        ("regex", "key = [1], pattern = '(a'", "unclosed group"),
        ("regex", "key = [3], pattern = '(a)(?<b>b)'", "no group 3, only [1, b]"),
    ] {
        mapped(component, options, "").is_refused().says(words).says("job.toml:2");
    }
}

#[test]
fn json_values_become_fields() {
    let options = "key = ['k'], value = ['/a/b/1', '/a/b', '/n', '/t', '/x~1y']";
    let record = r#"{"x/y":1.50,"\u006b":"é\u00e9\t\"","a":{"b":[0, "\\"]},"n":null,"t":true}"#;
    assert_eq!(mapped("json", options, record).output(), "éé\\t\"\t\\\\\t[0, \"\\\\\\\\\"]\t\ttrue\t1.50\n");
    assert_eq!(mapped("json", "key = [2], value = ['/0']", r#"["a","b"]"#).output(), "b\ta\n");
}

#[test]
fn a_repeated_json_member_counts_as_its_last() {
    assert_eq!(mapped("json", "key = ['/a'], value = []", r#"{"a":1,"a":2}"#).output(), "2\n");
}

#[test]
fn what_is_not_json_lines_is_explained() {
    for (input, words) in [
        (&br#"{"a":1} x"#[..], "trailing characters at byte 9"),
        (b"{\n\"a\":1}", "one whole object on each line"),
        (b"[{\"a\":1}]\n{\"a\":2}", "an array, not an object"),
        (b"{\"a\":\"\xe9\"}", "input.encoding"),
    ] {
        mapped("json", "key = ['/a']", input).fails().says("line 1").says(words);
    }
    mapped("json", "key = ['/a']", r#"[{"a":1},{"a":2}]"#).fails().says("array of objects");
}

#[test]
fn json_may_nest_up_to_its_limit() {
    let nested = |depth| format!("{}\"[[\\\"[\"{}", "[".repeat(depth), "]".repeat(depth));
    let deepest = format!("key = ['{}'], value = []", "/0".repeat(MAX_JSON_DEPTH));
    assert_eq!(mapped("json", &deepest, nested(MAX_JSON_DEPTH)).output(), "[[\"[\n");
    for depth in [MAX_JSON_DEPTH + 1, 1_000_000] {
        mapped("json", "key = [1]", nested(depth)).fails().says(&format!("more than {MAX_JSON_DEPTH} deep"));
    }
}

#[test]
fn regex_groups_are_columns() {
    let trial =
        mapped("regex", r"pattern = '(?<Id>\d+)=(.*)', key = ['id'], value = [2]", "n 7=a\tb\nnone\n");
    trial.fails().says("line 2").says("does not match").says("skip_unmatched");
    trial.run(&["--set", "mapper.with.skip_unmatched=true"]).says("unmatched_records");
    assert_eq!(trial.sandbox.parts("out"), ["7\ta\\tb\n"]);
    mapped("regex", "pattern = '(.*)', key = [1]", b"caf\xe9\n").fails().says("input.encoding");
}
