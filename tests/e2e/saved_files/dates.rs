//! Dates that are not ISO's.

use super::*;

#[test]
fn each_notation_sorts_filters_and_is_stored_as_dates() {
    for [early, late] in [
        ["13.02.2024", "01.03.2024"],
        ["13/02/2024", "01/03/2024"],
        ["02/13/2024", "03/01/2024"],
        ["2/13/24", "3/1/24"],
        ["13 Feb 2024", "1 Mar 2024"],
        ["13-Feb-24", "01-Mar-24"],
        ["\"Feb 13, 2024\"", "\"March 1, 2024\""],
        ["2024/02/13", "2024/03/01"],
    ] {
        let sandbox = with_file("in.csv", format!("id,day\n1,{late}\n2,{early}\n"));
        assert_eq!(printed(&sandbox, "in.csv --order-by day"), format!("id,day\n2,{early}\n1,{late}\n"));
        assert_eq!(
            printed(&sandbox, "in.csv --where \"day >= '2024-02-20'\""),
            format!("id,day\n1,{late}\n")
        );
        assert_eq!(stored(&sandbox, "in.csv"), "id int64, day date\n1,2024-03-01\n2,2024-02-13\n", "{early}");

        let [early, late] = [early, late].map(|day| day.trim_matches('"'));
        sandbox.write("in.csv", format!("id,at\n1,\"{late} 9:05 PM\"\n2,\"{early} 00:15:02\"\n"));
        let expected = "id int64, at timestamp\n2,2024-02-13T00:15:02\n1,2024-03-01T21:05:00\n";
        assert_eq!(stored(&sandbox, "in.csv --order-by at"), expected, "{early}");
    }
}

#[test]
fn two_readings_are_named_with_flags_that_work() {
    let sandbox = with_file("in.csv", "day\n01/03/2024\n02/03/2024\n");
    assert_eq!(printed(&sandbox, "in.csv"), sandbox.read("in.csv"));
    for flags in ["--order-by day", "--where \"day > '2024-02-15'\"", "--by 'month(day) AS month'"] {
        let refusal = split(&sandbox, &format!("in.csv {flags} -o out")).exits(2);
        refusal
            .says("may be 2024-03-01 or 2024-01-03")
            .says("--type 'day=date(dmy)' or --type 'day=date(mdy)'");
    }
    assert_eq!(stored(&sandbox, "in.csv --type 'day=date(mdy)'"), "day date\n2024-01-03\n2024-02-03\n");
    assert_eq!(
        printed(&sandbox, "in.csv --select \"strptime(day, '%d/%m/%Y')::DATE AS d\""),
        "d\n2024-03-01\n2024-03-02\n"
    );
    sandbox.partita(&["head", "in.csv"]).succeeds().says("--type 'day=date(dmy)'");
}

#[test]
fn a_late_row_or_another_file_decides_the_order() {
    let sandbox = with_file("in/a.csv", format!("id,day\n{}", many_rows(|id| format!("{id},01/03/2024\n"))));
    sandbox.write("in/b.csv", "id,day\n-1,02/13/2024\n");
    assert_eq!(stored(&sandbox, "in --where 'id < 1'"), "id int64, day date\n0,2024-01-03\n-1,2024-02-13\n");
}

#[test]
fn folders_hold_the_values_of_typed_files_and_the_text_of_others() {
    let sandbox = with_file("in.csv", "id,day\n1,01.03.2024\n2,13.02.2024\n");
    split(&sandbox, "in.csv --by day --format parquet -o typed").succeeds();
    assert!(sandbox.names("typed").contains(&"day=2024-02-13".into()));
    split(&sandbox, "in.csv --by day -o text").succeeds();
    assert_eq!(printed(&sandbox, "text --where \"day > '2024-02-20'\""), "id,day\n1,01.03.2024\n");
}

#[test]
fn a_count_of_days_is_not_compared_with_a_date_as_text() {
    let sandbox = with_file("in.csv", "day\n45291\n45335\n");
    split(&sandbox, "in.csv --where \"day >= '2024-01-01'\" -o -").exits(2).says("DATE '1899-12-30' + that");
    assert_eq!(
        printed(&sandbox, "in.csv --where \"DATE '1899-12-30' + day >= '2024-01-01'\""),
        "day\n45335\n"
    );
}
