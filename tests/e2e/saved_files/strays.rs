//! A few words among numbers.

use super::*;

#[test]
fn a_word_among_numbers_is_kept_and_named() {
    for (table, words) in [
        (
            "id,n\n1,2.5\n\n2,#DIV/0!\n3,4\n",
            r##"the column "n" is text, since "#DIV/0!" on line 4 of in.csv is no number"##,
        ),
        ("id,n\n,kg\n1,2.5\n3,4\n", r#"the column "n" is text, since "kg" on line 2"#),
        ("id,n\n1,2.5\n3,4\nTotal,6.5\n", r#"the column "id" is text, since "Total" on line 4"#),
    ] {
        let sandbox = with_file("in.csv", table);
        split(&sandbox, "in.csv --format parquet -o out").succeeds().says(words).says("--null");
        sandbox.partita(&["head", "in.csv"]).succeeds().says(words);
        assert_eq!(printed(&sandbox, "out --format csv").lines().count(), 4);
    }
}

#[test]
fn each_cure_works_in_any_notation() {
    for (number, type_name) in [("2.5", "double"), ("2,5", "number(1.234,5)")] {
        let sandbox = with_file("in.csv", format!("id;n\n1;{number}\n2;#N/A\n3;4\n"));
        let run = |flags: &str| {
            split(&sandbox, &format!("in.csv {flags} --format parquet --overwrite -o out")).succeeds()
        };
        let cures = [
            "--null '#N/A'",
            &format!("--type 'n={type_name}' --set input.max_bad_records=100"),
            "--type 'n=string'",
        ];
        let results = ["n double\n1,2.5\n2,\n3,4.0\n", "n double\n1,2.5\n3,4.0\n", "n string\n"];
        for (cure, result) in cures.into_iter().zip(results) {
            run("").says(cure);
            assert!(printed(&sandbox, "out --format csv").contains(number));
            run(cure).never_says("is text");
            assert!(contents(&sandbox, "out").contains(result), "{cure}");
        }
    }
}

#[test]
fn a_row_that_is_dropped_or_a_code_needs_no_warning() {
    let sandbox = with_file("in.csv", "id,zip\n1,10001\n2,02134\nTotal,\n");
    split(&sandbox, "in.csv --where \"id <> 'Total'\" --format parquet -o out")
        .succeeds()
        .never_says("warning");
    assert_eq!(contents(&sandbox, "out"), "id int64, zip string\n1,10001\n2,02134\n");
}

#[test]
fn a_late_word_has_its_line_too() {
    let sandbox = with_file("in.csv", format!("id,n\n{}Total,7\n", many_rows(|id| format!("{id},1\n"))));
    for flags in
        ["--format parquet", "--format jsonl", "--order-by id", "--format parquet --bucket-by n --buckets 2"]
    {
        let run = split(&sandbox, &format!("in.csv {flags} --set input.split_size=20000 --overwrite -o out"));
        run.succeeds().says(r#"the column "id" is text, since "Total" on line 21002 of in.csv"#);
    }
}

#[test]
fn a_row_of_totals_is_named_in_a_column_of_text_too() {
    let sandbox = with_file("in.csv", "name,n\na,1\nb,2\nTotal,3\n,\n");
    let warning =
        split(&sandbox, "in.csv -o -").succeeds().says("line 4 of in.csv looks like a row of totals").stderr;
    let cure = &warning[warning.find("--where").unwrap()..warning.find(", or give").unwrap()];
    assert_eq!(printed(&sandbox, &format!("in.csv {cure}")), "name,n\na,1\nb,2\n");
    sandbox.write("in.csv", "name,n\nTotal,1\nb,2\nTotal,3\n");
    assert_eq!(printed(&sandbox, "in.csv"), sandbox.read("in.csv"));
}
