//! Headers, titles, spaces, quotes and delimiters.

use super::*;

#[test]
fn spaces_after_every_comma_are_no_part_of_a_field() {
    let sandbox = with_file("in.csv", "id, city\n1, Lyon\n2, \" Nice\"\n");
    assert_eq!(printed(&sandbox, "in.csv --where \"city = 'Lyon'\""), "id,city\n1,Lyon\n");
    assert_eq!(printed(&sandbox, "in.csv"), "id,city\n1,Lyon\n2,\" Nice\"\n");
    sandbox.write("in.csv", "id,city\n1, Lyon\n");
    assert_eq!(printed(&sandbox, "in.csv"), "id,city\n1,\" Lyon\"\n");
}

#[test]
fn a_first_row_is_not_lost_to_the_header() {
    for table in
        ["101,2024-05-01,9.5\n102,2024-05-02,3.5\n", "2019,a,7\n2020,b,8\n", "a;1,5\n", "x,2019\ny,2020\n"]
    {
        let sandbox = with_file("in.csv", table);
        split(&sandbox, "in.csv -o -").exits(1).says("--no-header").says("--set input.header=true");
        sandbox.partita(&["head", "in.csv"]).exits(1).says("--no-header");
        assert_eq!(printed(&sandbox, "in.csv --set input.header=true"), table);
    }
    let sandbox = with_file("in.csv", "102,2024-05-02\n101,2024-05-01\n");
    assert_eq!(
        stored(&sandbox, "in.csv --no-header --rename column1=id --order-by column2"),
        "id int64, column2 date\n101,2024-05-01\n102,2024-05-02\n"
    );
}

#[test]
fn years_and_counted_columns_are_a_header() {
    for table in [
        "country,2019,2020\nFR,1234,1300\n",
        "country,2019\nFR,7.5\n",
        "0,1,2\n5,3,9\n",
        "shop,2024-01-01\na,7\n",
    ] {
        assert_eq!(printed(&with_file("in.csv", table), "in.csv"), table);
    }
    let sandbox = with_file("in.csv", "size,10,20\na,1,2\n");
    split(&sandbox, "in.csv --set input.header=true -o out").succeeds();
    assert_eq!(printed(&sandbox, "out"), sandbox.read("in.csv"));
}

#[test]
fn a_header_is_not_counted_as_a_row() {
    let sandbox = with_file("in.csv", "city,total\nOslo,1\nOslo,2\n");
    sandbox.write("job.toml", "input.paths = ['in.csv']\noutput.path = '-'\nreducer = 'std.count'\n[mapper]\nuse = 'std.csv'\nwith.key = [1]");
    sandbox.partita(&["run", "job.toml"]).exits(1).says("set `header = true`");
    assert_eq!(
        sandbox.partita(&["run", "job.toml", "--set", "input.header=false"]).succeeds().stdout,
        "Oslo\t2\ncity\t1\n"
    );
}

#[test]
fn two_quotes_are_the_empty_string_unless_every_field_has_quotes() {
    let sandbox = with_file("in.csv", "id,s\n1,\"\"\n2,\n");
    assert_eq!(printed(&sandbox, "in.csv"), sandbox.read("in.csv"));
    assert_eq!(printed(&sandbox, "in.csv --where 's IS NULL'"), "id,s\n2,\n");
    assert_eq!(stored(&sandbox, "in.csv"), "id int64, s string\n1,\"\"\n2,\n");
    sandbox.write("in.csv", "\"id\",\"s\"\n\"1\",\"\"\n\"2\",\"x\"\n");
    assert_eq!(stored(&sandbox, "in.csv"), "id int64, s string\n1,\n2,x\n");
    sandbox.write("in.csv", "\"n\",\"b\"\n1,true\n\"\",\"\"\n3,false\n");
    assert_eq!(stored(&sandbox, "in.csv --where 'n IS NOT NULL'"), "n int64, b boolean\n1,true\n3,false\n");
}

#[test]
fn csv_keeps_its_delimiter() {
    let sandbox = with_file("in.csv", "a;b\nx,y;z\n");
    assert_eq!(printed(&sandbox, "in.csv"), sandbox.read("in.csv"));
    assert_eq!(printed(&sandbox, "in.csv --format csv --order-by a"), sandbox.read("in.csv"));
    assert_eq!(printed(&sandbox, "in.csv --set output.separator=,"), "a,b\n\"x,y\",z\n");
    sandbox.write("in.txt", "x\ty\n");
    assert_eq!(
        printed(&sandbox, r"in.txt --no-header --delimiter '\t' --format csv"),
        "column1,column2\nx,y\n"
    );
}

#[test]
fn lines_above_the_header_are_named_with_the_flag_that_skips_them() {
    let table = "id,city,total\n1,Lyon,2.5\n2,Nice,3\n";
    for (above, lines) in [
        ("Sales report\n", 1),
        ("Report,Sales\nExported,2024-05-01\n\n", 3),
        ("Report,Sales,\nBy,me,\n,,\n", 3),
        ("# made by a tool, version 2\n# units: EUR\n", 2),
        ("Place,,Money\n", 1),
    ] {
        let sandbox = with_file("in.csv", format!("{above}{table}"));
        split(&sandbox, "in.csv -o -")
            .exits(1)
            .says(&format!("--skip-lines {lines}, or set input.skip_lines = {lines}"));
        assert_eq!(printed(&sandbox, &format!("in.csv --skip-lines {lines}")), table);
    }
}

#[test]
fn advice_can_be_typed_on_the_command_line() {
    let sandbox = with_file("in.csv", b"day,city\n2024-03-01,Orl\xe9ans\n");
    sandbox.partita(&["head", "in.csv"]).exits(1).says("--encoding windows-1252");
    sandbox.partita(&["head", "in.csv", "--encoding", "windows-1252"]).succeeds().prints("Orléans");
    split(&sandbox, "in.csv --by 'month(day)' -o out").exits(2).says("--by 'month(day) AS NAME'");
    sandbox.write("in.csv", "a,b\n\"x\\\"y\",5\" nail\n");
    split(&sandbox, "in.csv -o -").exits(1).says(r"--set 'input.escape=\'");
    assert_eq!(printed(&sandbox, r"in.csv --set 'input.escape=\' --select a"), "a\n\"x\"\"y\"\n");
    assert_eq!(printed(&sandbox, "in.csv --set input.quote= --select b"), "b\n\"5\"\" nail\"\n");
}

#[test]
fn a_folder_of_a_column_may_start_with_an_underscore() {
    let sandbox = with_file("in/_day=mon/a.csv", "n\n1\n");
    sandbox.write("in/_temporary/b.csv", "n\n2\n");
    assert_eq!([printed(&sandbox, "in"), printed(&sandbox, "'in/*/*.csv'")], ["n,_day\n1,mon\n"; 2]);
}

#[test]
fn bytes_that_are_no_text_name_no_folder() {
    let sandbox = with_file("in.csv", b"raw,n\n\xff,1\n");
    split(&sandbox, "in.csv --type raw=binary --by raw --format parquet -o out")
        .exits(1)
        .says("the column `raw`")
        .says("line 2");
}
