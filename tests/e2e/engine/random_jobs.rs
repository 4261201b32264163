//! Random jobs, held to the model. `PARTITA_TEST_SEEDS=1000` tries more of them.

use fastrand::Rng;
use serde_json::Value;

use super::model::{self, Emission, spell};
use crate::support::{Run, Sandbox};

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Few letters and shared starts make ties of every length, around each width that sorting uses.
fn random_bytes(rng: &mut Rng, stem: usize, tail: usize) -> Vec<u8> {
    let stem = if rng.u8(..8) == 0 { rng.usize(..=stem) } else { stem };
    let mut bytes = vec![b's'; stem];
    bytes.extend((0..rng.usize(..=tail)).map(|_| pick(rng, b"\0ab\xf0")));
    bytes
}

/// The text of an input, the emissions of its accepted records, and how many records it rejects.
fn random_input(rng: &mut Rng, input: usize) -> (Vec<u8>, Vec<Emission>, u64) {
    let (stem, tail) = (pick(rng, &[0, 0, 8, 10, 14, 30, 300]), pick(rng, &[1, 3, 6, 20]));
    let order_shape = pick(rng, &[(0, 0), (0, 0), (0, 2), (10, 3), (40, 1)]);
    let rejects = rng.u8(..4) == 0;
    let (mut text, mut emissions, mut rejected) = (Vec::new(), Vec::new(), 0);
    for _ in 0..pick(rng, &[0, 3, 100, 600, 600]) {
        let record: Vec<_> = (0..rng.usize(..4))
            .map(|_| {
                let value_stem = if rng.u8(..) == 0 { 3000 } else { 0 };
                Emission {
                    key: (rng.u8(..30) > 0).then(|| random_bytes(rng, stem, tail)),
                    value: (rng.u8(..30) > 0).then(|| random_bytes(rng, value_stem, 12)),
                    order: random_bytes(rng, order_shape.0, order_shape.1),
                    input,
                }
            })
            .collect();
        for emission in &record {
            text.extend([spell(&emission.key), spell(&emission.value), &emission.order].join(&b','));
            text.push(b' ');
        }
        if rejects && rng.u8(..10) == 0 {
            text.extend(b"@ !");
            rejected += 1;
        } else {
            emissions.extend(record);
        }
        text.push(b'\n');
    }
    (text, emissions, rejected)
}

/// Runs one random job, checks it, and gives its report.
fn check_job(seed: u64) -> Value {
    let (rng, sandbox) = (&mut Rng::with_seed(seed), Sandbox::new());
    let reducers = pick(rng, &[1, 1, 2, 3, 7, 17, 300]);
    let partitioner = pick(rng, &["by-key", "by-key", "by-value"]);
    let reducer = pick(rng, &["list", "list", "numbered", "gather", "least"]);
    let mut job = format!(
        "reducers = {reducers}\nmapper = 'probe.script'\npartitioner = 'probe.{partitioner}'\n\
         reducer = 'probe.{reducer}'\noutput = {{ path = 'out', sync = false }}\n"
    );
    let (mut emissions, mut rejected) = (Vec::new(), 0);
    for input in 0..rng.usize(1..=3) {
        let (text, accepted, bad) = random_input(rng, input);
        sandbox.write(format!("{input}.txt"), text);
        let split_size = pick(rng, &[50, 700, 5000, 1 << 20]);
        job += &format!(
            "[[input]]\npaths = '{input}.txt'\nsplit_size = {split_size}\nmax_bad_records = {bad}\n"
        );
        emissions.extend(accepted);
        rejected += bad;
    }
    let threads = rng.usize(1..=4);
    let budget = threads * pick(rng, &[1500, 4000, 20_000, 300_000, 64 << 20]);
    let mut command =
        sandbox.write("job.toml", &job).command(&["run", "job.toml", "--report", "report.json"]);
    command.args(["--threads", &threads.to_string()]).env("PARTITA_TINY_BUDGET", budget.to_string());
    command.args((rng.u8(..4) == 0).then_some("--no-combine"));
    println!("seed {seed}: {command:?}\n{job}");
    Run::of(&mut command).succeeds();

    let (mut files, partitions) = (sandbox.files("out"), model::shuffle(&emissions, partitioner, reducers));
    for (number, groups) in partitions.iter().enumerate() {
        let written = files.remove(&format!("part-r-{number:05}")).unwrap();
        let expected = model::reduce(groups, reducer);
        assert!(
            written == expected,
            "part {number}:\n{}\n{}",
            written.escape_ascii(),
            expected.escape_ascii()
        );
    }
    let rejected_lines =
        files.remove("_rejected").unwrap_or_default().iter().filter(|byte| **byte == b'\n').count();
    assert_eq!(rejected_lines as u64, rejected);
    assert_eq!(files.into_keys().collect::<Vec<_>>(), ["_SUCCESS"]);

    let report: Value = serde_json::from_str(&sandbox.read("report.json")).unwrap();
    let counter = |name: &str| report["counters"][name].as_u64().unwrap_or(0) as usize;
    assert_eq!(counter("probe.words"), emissions.len());
    assert_eq!(counter("probe.keys"), partitions.iter().map(Vec::len).sum::<usize>());
    report
}

#[test]
fn random_jobs_write_what_the_model_does() {
    let seeds = std::env::var("PARTITA_TEST_SEEDS").map_or(120, |seeds| seeds.parse().unwrap());
    let passes: Vec<_> = (0..seeds).map(|seed| check_job(seed)["merge_passes"].as_u64().unwrap()).collect();
    assert!(passes.iter().filter(|passes| **passes >= 3).count() >= 10, "too few deep merges: {passes:?}");
    assert!(passes.iter().filter(|passes| **passes == 0).count() >= 10, "too few plain runs: {passes:?}");
}
