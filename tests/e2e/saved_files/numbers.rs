//! Numbers with a decimal comma, thousands separators or a currency.

use super::*;

const EXPORT: &str = "id;amount\n1;12,50\n2;1340,25\n3;7,75\n";

#[test]
fn each_notation_sorts_by_value_keeps_its_spelling_and_is_stored_as_numbers() {
    for (delimiter, [low, middle, high]) in [
        (';', ["7,75", "12,50", "1340,25"]),
        (';', ["7,75", "12,50", "1.340,25"]),
        (';', ["7,75", "12,50", "1 340,25"]),
        (';', ["7,75\u{a0}€", "12,50\u{a0}€", "1\u{202f}340,25\u{a0}€"]),
        (',', ["7.75", "12.50", "\"1,340.25\""]),
        (',', ["$7.75", "$12.50", "\"$1,340.25\""]),
        (';', ["7.75", "12.50", "1'340.25"]),
    ] {
        let table = |rows: [(u8, &str); 3]| {
            format!("id{delimiter}amount\n")
                + &String::from_iter(rows.map(|(id, amount)| format!("{id}{delimiter}{amount}\n")))
        };
        let sandbox = with_file("in.csv", table([(1, middle), (2, high), (3, low)]));
        let sorted = table([(3, low), (1, middle), (2, high)]);
        assert_eq!(printed(&sandbox, "in.csv --order-by amount"), sorted);
        assert_eq!(printed(&sandbox, "in.csv --key amount"), sorted);
        assert_eq!(
            stored(&sandbox, "in.csv --where 'amount > 10'"),
            "id int64, amount double\n1,12.5\n2,1340.25\n"
        );
    }
}

#[test]
fn a_minus_may_follow_or_be_brackets() {
    for negative in ["(1,340.25)", "1,340.25-", "\u{2212}1340.25"] {
        let sandbox = with_file("in.csv", format!("id,amount\n1,\"{negative}\"\n2,NA\n3,2.00\n"));
        assert_eq!(stored(&sandbox, "in.csv"), "id int64, amount double\n1,-1340.25\n2,\n3,2.0\n");
    }
}

#[test]
fn reducers_and_later_steps_get_the_values() {
    let sandbox = with_file("in.csv", EXPORT);
    let totals = aggregated(&sandbox, "{}", "['sum(amount) AS total', 'max(amount) AS most']").succeeds();
    assert_eq!(totals.stdout, "total;most\n1360.50;1340.25\n");
    let steps = "input.paths = ['in.csv']\noutput.path = '-'\n[[step]]\nmapper.with.where = 'id > 1'\n[[step]]\nmapper.with.order = ['amount']";
    sandbox.write("steps.toml", steps);
    assert_eq!(sandbox.partita(&["run", "steps.toml"]).succeeds().stdout, "id;amount\n3;7.75\n2;1340.25\n");
    assert_eq!(
        printed(&sandbox, "in.csv --set mapper.with.value='[\"amount\"]' --set reducer=std.sum"),
        "amount\n1360.50\n"
    );
}

#[test]
fn what_asks_for_the_text_gets_it_as_written() {
    let sandbox = with_file("in.csv", EXPORT);
    let flags = "--where \"amount = '7,75' OR amount LIKE '12,%'\" --select \"replace(amount, ',', '.')::DOUBLE AS n\"";
    assert_eq!(printed(&sandbox, &format!("in.csv {flags}")), "n\n12.5\n7.75\n");
    assert_eq!(
        printed(&sandbox, "in.csv --order-by 'amount:number(1234,5):desc' --select id"),
        "id\n2\n1\n3\n"
    );
    assert_eq!(
        stored(&sandbox, "in.csv --type amount=string --where 'id = 3'"),
        "id int64, amount string\n3,\"7,75\"\n"
    );
    split(&sandbox, "in.csv --where \"amount > '10,5'\" -o -").exits(2).says("as in 1234.5");
}

#[test]
fn a_column_that_is_stored_as_text_stays_so() {
    let sandbox = with_file("in.csv", EXPORT);
    split(&sandbox, "in.csv --type amount=string --where 'id = 1' --format parquet -o out").succeeds();
    split(&sandbox, "in.csv --where 'id = 3' --append -o out").succeeds();
    assert_eq!(contents(&sandbox, "out"), "id int64, amount string\n1,\"12,50\"\n3,\"7,75\"\n");
}

#[test]
fn two_readings_are_named_with_flags_that_work() {
    let sandbox = with_file("in.csv", "id,n\n1,\"3,400\"\n2,\"1,200\"\n");
    assert_eq!(printed(&sandbox, "in.csv"), sandbox.read("in.csv"));
    for flags in ["--order-by n", "--column 'n * 2 AS twice'", "--type n=double"] {
        let refusal = split(&sandbox, &format!("in.csv {flags} -o -")).exits(2);
        refusal
            .says(r#""3,400" may be 3400 or 3.400"#)
            .says("--type 'n=number(1,234.5)' or --type 'n=number(1.234,5)'");
    }
    split(&sandbox, "in.csv --format parquet -o out").succeeds().says("warning").says("may be 3400 or 3.400");
    assert_eq!(contents(&sandbox, "out"), "id int64, n string\n1,\"3,400\"\n2,\"1,200\"\n");
    assert_eq!(
        stored(&sandbox, "in.csv --type 'n=number(1,234.5)' --order-by n"),
        "id int64, n int64\n2,1200\n1,3400\n"
    );
    assert_eq!(stored(&sandbox, "in.csv --type 'n=:number(1.234,5)'"), "id int64, n double\n1,3.4\n2,1.2\n");
    split(&sandbox, "in.csv --type 'n=number(1234.5)' -o -")
        .exits(1)
        .says("line 2")
        .says("is not written as number(1234.5)");
    split(&sandbox, "in.csv --type 'n=number(5)' -o -").exits(2).says("as in number(1.234,5)");
}

#[test]
fn a_point_beside_decimal_commas_may_divide_thousands() {
    let sandbox = with_file("in.csv", "price;count\n1,50;1.200\n2,25;950\n");
    assert_eq!(stored(&sandbox, "in.csv"), "price double, count int64\n1.5,1200\n2.25,950\n");
    sandbox.write("in.csv", "price;count\n1,50;1.201\n2,25;3.401\n");
    split(&sandbox, "in.csv --format parquet -o out").exits(2).says(r#""1.201" may be 1.201 or 1201"#);
}

#[test]
fn a_stated_type_takes_the_notation_and_a_stated_notation_any_format() {
    let sandbox = with_file("in.csv", EXPORT);
    assert_eq!(
        stored(&sandbox, "in.csv --type 'amount=decimal(8,2)' --where 'id = 1'"),
        "id int64, amount decimal(8,2)\n1,12.50\n"
    );
    sandbox.write("in.jsonl", "{\"n\":\"1.340,25\"}\n{\"n\":null}\n");
    assert_eq!(printed(&sandbox, "in.jsonl --type 'n=number(1.234,5)'"), "{\"n\":1340.25}\n{\"n\":null}\n");
    split(&sandbox, "in.jsonl --format parquet -o texts").succeeds();
    assert_eq!(
        stored(&sandbox, "texts --type 'n=number(1.234,5)' --where 'n > 1000'"),
        "n double\n1340.25\n"
    );
}

#[test]
fn a_late_row_decides_for_the_whole_column() {
    let whole = many_rows(|id| format!("{id};{}\n", id % 7));
    let sandbox = with_file("in.csv", format!("id;n\n{whole}21000;0,5\n"));
    for threads in [1, 2] {
        let rows = stored(&sandbox, &format!("in.csv --threads {threads} --set input.split_size=20000"));
        assert!(rows.starts_with("id int64, n double\n0,0.0\n") && rows.ends_with("\n21000,0.5\n"));
    }
    assert_eq!(printed(&sandbox, "in.csv --where 'n > 0 AND n < 1'"), "id;n\n21000;0,5\n");
    sandbox.shell("cat in.csv | partita split - --format parquet -o piped").succeeds();
    assert_eq!(sandbox.files("piped"), sandbox.files("stored"));

    sandbox.write("in.csv", format!("id;n\n{}21000;0.5\n", many_rows(|id| format!("{id};{id},5\n"))));
    split(&sandbox, "in.csv --order-by n -o -")
        .exits(2)
        .says(r#""0.5" and "0,5" are written in different ways"#);
    assert!(stored(&sandbox, "in.csv").starts_with("id int64, n string\n0,\"0,5\"\n"));
}

#[test]
fn an_infinity_is_a_double() {
    let sandbox = with_file("in.csv", "id,n\n1,inf\n2,3\n3,-Infinity\n");
    assert_eq!(
        stored(&sandbox, "in.csv --order-by n"),
        "id int64, n double\n3,-Infinity\n2,3.0\n1,Infinity\n"
    );
    assert_eq!(printed(&sandbox, "in.csv --where 'n > 5'"), "id,n\n1,inf\n");
    assert_eq!(
        aggregated(&sandbox, "{}", "['min(n) AS low', 'max(n) AS high']").stdout,
        "low,high\n-Infinity,inf\n"
    );
}
