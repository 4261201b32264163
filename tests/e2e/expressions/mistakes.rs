//! A mistake in an expression is an error of the job, which shows where it is.

use super::{ORDERS, reducing};
use crate::support::Sandbox;
use crate::support::Trial;

#[track_caller]
fn refused(condition: &str) -> crate::support::Run {
    Trial::new(&format!("mapper.with.where = {condition:?}"), ORDERS).is_refused()
}

#[test]
fn a_caret_shows_the_place_and_the_nearest_name_is_offered() {
    refused("count > 0 AND prise > 1")
        .says("there is no column `prise`: did you mean `price`?")
        .says("    count > 0 AND prise > 1\n")
        .says("                  ^^^^^\n")
        .says("job.toml:2");
    refused("lenght(city) > 1").says("there is no function `lenght`: did you mean `length`?");
}

#[test]
fn each_kind_of_mistake_has_its_own_words() {
    let cases = [
        ("price >", "this is not SQL"),
        ("price 1", "expected an operator"),
        ("city = \"Oslo\"", "text goes in single quotes"),
        ("price + 1", "this is a number, and true or false is needed here"),
        ("year(price + 1) = 1", "a timestamp is needed"),
        ("price * 2 > 'x'", "\"x\" is not a number"),
        ("lower(city, item) = ''", "lower() takes 1 argument, not 2"),
        ("sum(price) > 1", "sum() belongs in std.aggregate"),
        ("regexp_matches(city, '(')", "not a regular expression"),
        ("regexp_matches(city, item)", "must be a constant"),
        ("strptime(city, '%Q') IS NULL", "no `%Q`"),
        ("CAST(city AS BLOB) IS NULL", "no cast to BLOB"),
        ("city IN (SELECT 1)", "no SELECT"),
    ];
    for (condition, words) in cases {
        refused(condition).says(words);
    }
}

#[test]
fn nesting_works_up_to_its_limit_and_is_refused_beyond() {
    let nested = |depth| format!("{}price{} > 9", "abs(".repeat(depth), ")".repeat(depth));
    let chain = |len| format!("price{} > 9", " + 0".repeat(len));
    let list = format!("price IN (9.5, {})", Vec::from_iter((10..20_000).map(|n| n.to_string())).join(", "));
    for condition in [nested(64), chain(255), list] {
        let trial =
            Trial::new(&format!("mapper.with = {{ where = '{condition}', value = ['price'] }}"), ORDERS);
        assert_eq!(trial.output(), "price\n10\n9.5\n");
    }
    refused(&nested(65)).says("nested more than 64 deep");
    refused(&chain(256)).says("more than 256 operators");
    refused(&chain(100_000)).says("more than 5000 names and operators");
    refused(&format!("{}true", "NOT ".repeat(4000)));
    refused(&format!("{}1", "CAST(".repeat(60)));
}

#[test]
fn reducers_refuse_what_they_cannot_do() {
    let cases = [
        ("aggregate", "sum(prise)", "did you mean `price`?"),
        ("aggregate", "price", "outside an aggregate such as first(price)"),
        ("aggregate", "sum(max(price))", "outside any other aggregate"),
        ("aggregate", "count(*) AS city", "a column of the key"),
        ("aggregate", "quantile_cont(price, 2)", "from 0 to 1"),
        ("window", "sum(price) OVER ()", "leave out OVER"),
        ("window", "lag(price, count)", "a constant from 0"),
        ("window", "median(price)", "belongs in std.aggregate"),
    ];
    for (name, column, words) in cases {
        Trial::new(&(reducing(name, &[column]) + "mapper.with.key = ['city']"), ORDERS)
            .is_refused()
            .says(words);
    }
}

#[test]
fn arithmetic_on_a_date_in_text_is_told_its_cast() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "due\n2025-07-11\n");
    let words = |column| ["split", "in.csv", "--select", column, "-o", "-"];
    sandbox.fails_cleanly(&words("due + 30 AS late"), 1).says("::DATE");
    sandbox.partita(&words("due::DATE + 30 AS late")).succeeds().prints("2025-08-10");
}
