//! `std.expr`.

use super::ORDERS;
use crate::support::Trial;

fn job(partition: &str, keys: &str) -> String {
    format!(
        "reducers = 2\nmapper.with.key = ['city']\npartitioner = {{ use = 'std.expr', with.partition = {partition:?} }}\n{keys}"
    )
}

#[test]
fn it_reads_the_key_the_value_and_the_count_of_reducers() {
    let trial =
        Trial::new(&job("CASE WHEN price > 5 THEN reducers - 1 ELSE 0 END", "reducer = 'std.count'"), ORDERS);
    assert_eq!(trial.parts(&[]), ["city,count\nOslo,2\n", "city,count\nLima,1\nOslo,1\n"]);
    let trial = Trial::new(&job("city = 'Oslo'", ""), ORDERS);
    trial
        .sandbox
        .partita(&["which", "job.toml", "-o", "out", "Oslo", "Rome"])
        .succeeds()
        .prints("Oslo\t1\nRome\t0\n");
}

#[test]
fn its_answers_obey_the_rules_of_any_partitioner() {
    let trial = Trial::new(&job("length(city)", ""), ORDERS);
    trial.fails().says("Illegal partition");
    trial.run(&["--reducers", "1"]).says("is not called");
    Trial::new(&job("CASE WHEN city = 'Oslo' THEN 0 END", ""), ORDERS)
        .fails()
        .says("a null is no partition")
        .says("Lima");
    Trial::new(&job("price", ""), ORDERS).fails().says("2.50 is not a whole number");
    Trial::new(&job("price / 2", ""), ORDERS).is_refused().says("divide with //");
    Trial::new(&job("length(citty)", ""), ORDERS).is_refused().says("did you mean `city`?");
}
