//! `std.csv`, on files as spreadsheets and people save them.

use super::{Trial, using};

fn totals(input: impl AsRef<[u8]>) -> Trial {
    let mapper = using("mapper", "csv", "key = ['city'], value = ['total']");
    Trial::new(&format!("input.format = 'csv'\ninput.header = true\nreducer = 'std.sum'\n{mapper}"), input)
}

#[test]
fn every_usual_form_gives_the_same_result() {
    for input in [
        "city,total\nOslo,1.5\nSan José,2\nOslo,3\n",
        "\u{feff}City;Total\r\nOslo;1.5\r\nSan José;2\r\n;\r\n\r\nOslo;3",
        "note, or so\ttotal\tcity\n\t1.5\tOslo\na,b\t2\tSan José\n5\" nail\t3\tOslo\n",
        "\"city\";\"total\"\r\"Oslo\";\"1.5\"\r\"San José\";\"2\"\r\"Oslo\";\"3\"\r\"\";\"\"\r",
        "city , total,\n Oslo , 15e-1,\n \"San José\" , +2,\nOslo, 3\n",
    ] {
        assert_eq!(totals(input).output(), "Oslo\t4.5\nSan José\t2\n", "{input}");
    }
}

#[test]
fn each_file_has_its_own_columns_and_delimiter() {
    let trial = totals("city,total\nOslo,1\n");
    trial.sandbox.write("other", "total;city\n2;Oslo\n");
    assert_eq!(trial.parts(&["--input", "in", "--input", "other"]), ["Oslo\t3\n"]);
}

#[test]
fn a_quoted_line_break_stays_in_its_record_at_any_split_size() {
    let trial = totals("city,total\n\"a\r\n\"\"b\"\",\t\\\",1\nc,2\n");
    for size in [1, 5, 14, 15, 16] {
        let parts = trial.parts(&["--set", &format!("input.split_size={size}")]);
        assert_eq!(parts, ["a\\r\\n\"b\",\\t\\\\\t1\nc\t2\n"]);
    }
}

#[test]
fn a_key_in_another_encoding_is_decoded() {
    let trial = totals(b"city,total\n\xb1\xb1\xbe\xa9,1\n");
    assert_eq!(trial.parts(&["--set", "input.encoding=gbk"]), ["北京\t1\n"]);
}

#[test]
fn an_example_says_how_numbers_are_written() {
    let trial = totals("city;total\nOslo;1.200,50\nOslo;-0,5\n");
    assert_eq!(trial.parts(&["--set", "mapper.with.value=['total:number(1.234,5)']"]), ["Oslo\t1200.00\n"]);
}

#[test]
fn spaces_can_be_kept() {
    let trial = totals("city , total\n a,1\na,2\n");
    assert_eq!(trial.parts(&["--set", "mapper.with.trim=false"]), [" a\t1\na\t2\n"]);
}

#[test]
fn a_doubtful_file_is_refused_with_its_cause() {
    for (input, words) in [
        ("Sales in March\n\ncity,total\nOslo,1\n", "input.skip_lines"),
        ("city:total\nOslo:1\n", "`delimiter`"),
        ("city,total\nOslo,1,200.50\n", "3 fields and the header only 2"),
        ("city,total,note\nOslo,1,\"open\nLima,2,\n", "quote"),
        ("city,total,note\nOslo,1,a;\"b\nLima,2,\"\n", "never closed"),
        ("city,total\n\"Oslo\" east,1\n", "after its closing quote"),
        ("city;total\nOslo;1,5\n", ":number(1.234,5)"),
    ] {
        totals(input).fails().says(words);
    }
    let as_lines = format!("input.format = 'lines'\n{}", using("mapper", "csv", "key = [1]"));
    Trial::new(&as_lines, "a,\"b\nc\"\n").fails().says(r#"leave out input.format = "lines""#);
}

#[test]
fn with_no_header_a_doubtful_delimiter_must_be_named() {
    let headless = |input| Trial::new(&using("mapper", "csv", "key = [1], value = [2]"), input);
    let semicolons = headless("a;1,50\n");
    semicolons.fails().says(r#"set `delimiter`, to ";" or ",""#);
    assert_eq!(semicolons.parts(&["--set", "mapper.with.delimiter=';'"]), ["a\t1,50\n"]);
    assert_eq!(semicolons.parts(&["--set", "mapper.with.delimiter=','"]), ["a;1\t50\n"]);
    headless("a\tLima, Peru\n").fails().says(r#"to "\t" or"#);
    assert_eq!(headless("\"a;b\",c;d\n").output(), "a;b\tc;d\n");
}

#[test]
fn a_quote_after_spaces_keeps_its_line_break_in_the_record() {
    let trial = totals("total, city\n1, \"a\n2, c\"\n");
    assert_eq!(trial.parts(&["--set", "input.quote='\"'"]), ["a\\n2, c\t1\n"]);
}

#[test]
fn any_delimiter_may_stand_before_a_quoted_line_break() {
    let mapper = using("mapper", "csv", "key = [1], value = [2], delimiter = ':'");
    assert_eq!(Trial::new(&mapper, "a:\"b\nc\"\nd:\"e:f\"\n").output(), "a\tb\\nc\nd\te:f\n");
}
