//! A partitioner's sample, and the partitioners that even out sizes with it.

use super::with_c_plugin;
use crate::support::{Trial, using};

fn job(reducers: u32, partitioner: &str) -> String {
    format!(
        "reducers = {reducers}\npartitioner = '{partitioner}'\n{}",
        using("mapper", "fields", "key = [1], value = [2]")
    )
}

/// The largest part over the mean.
fn skew(parts: &[String]) -> f64 {
    (parts.iter().map(String::len).max().unwrap() * parts.len()) as f64 / parts.concat().len() as f64
}

#[test]
fn a_sample_has_whole_keys_and_their_weights() {
    let input = format!("{0} 1234\n{0} 1\nb 12\n", "a".repeat(1000));
    let run = Trial::new(&job(2, "wrong.weigher"), &input).run(&[]);
    run.says("1000 bytes: 2 times, weighing 2009").says("1 bytes: 1 times, weighing 5");
    with_c_plugin(&job(2, "mine.sampler"), &input, &[]).run(&[]).says("2 keys, the first of 2 records");
}

#[test]
fn ranges_divide_keys_with_a_long_common_prefix() {
    let urls: String =
        (0..4000).map(|n| format!("https://example.org/{}/{n:04} x\n", "p".repeat(400))).collect();
    assert!(skew(&Trial::new(&job(4, "std.range"), urls).parts(&[])) < 1.1);
}

#[test]
fn balanced_evens_out_zipf_keys_and_check_recommends_it() {
    let mut total = 0.0;
    let ends = Vec::from_iter((1..=20_000).map(|rank| {
        total += f64::from(rank).powf(-0.88);
        total
    }));
    let mut random = fastrand::Rng::with_seed(1);
    let mut line = |_| {
        let drawn = random.f64() * total;
        format!("k{:05} v\n", ends.partition_point(|end| *end < drawn))
    };
    let input: String = (0..300_000).map(&mut line).collect();
    assert!((14_000..300_000 / 16).contains(&input.matches("k00000").count()));

    let hashed = Trial::new(&job(16, "std.hash"), &input);
    assert!(skew(&hashed.parts(&[])) > 1.4);
    let check = ["check", "job.toml", "-o", "new"];
    hashed.sandbox.partita(&check).succeeds().says("std.balanced would bring that down to about 6.");
    let balanced = Trial::new(&job(16, "std.balanced"), &input);
    let parts = balanced.parts(&["--threads", "1"]);
    assert!(skew(&parts) < 1.1, "{}", skew(&parts));
    assert_eq!(balanced.parts(&["--threads", "3"]), parts);
    balanced.sandbox.partita(&check).succeeds().never_says("std.balanced");
}

#[test]
fn balanced_weighs_bytes_and_places_keys_that_it_has_not_seen() {
    let lines = (0..4000).map(|n| format!("k{n} {}\n", "v".repeat(if n % 500 == 0 { 20_000 } else { 30 })));
    assert!(skew(&Trial::new(&job(8, "std.balanced"), String::from_iter(lines)).parts(&[])) < 1.05);
    let empty = Trial::new(&job(3, "std.balanced"), "");
    let keys = Vec::from_iter((0..60).map(|n| n.to_string()));
    let which =
        [&["which", "job.toml", "-o", "out"][..], &Vec::from_iter(keys.iter().map(String::as_str))].concat();
    empty.sandbox.partita(&which).succeeds().prints("\t0\n").prints("\t1\n").prints("\t2\n");
}
