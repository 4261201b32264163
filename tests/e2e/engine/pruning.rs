//! `std.distinct`, `std.first` and `std.last` lose nothing when records are dropped on the map side.

use std::collections::HashSet;

use fastrand::Rng;
use serde_json::Value;

use super::model::{self, Emission, spell};
use crate::support::{RUN, Run, Trial, using};

#[derive(Debug, Clone, Copy)]
enum Keep {
    Distinct,
    First(usize),
    Last(usize),
}

impl Keep {
    fn reducer(self) -> String {
        match self {
            Self::Distinct => using("reducer", "distinct", ""),
            Self::First(n) => using("reducer", "first", &format!("n = {n}")),
            Self::Last(n) => using("reducer", "last", &format!("n = {n}")),
        }
    }

    /// The lines that one key's emissions give.
    fn lines(self, group: &[Emission]) -> Vec<u8> {
        let mut seen = HashSet::new();
        let kept = group.iter().enumerate().filter(|&(at, emission)| match self {
            Self::Distinct => seen.insert(&emission.value),
            Self::First(n) => at < n,
            Self::Last(n) => group.len() - at <= n,
        });
        let line = |(_, Emission { key, value, .. }): (usize, &Emission)| match value {
            Some(value) => [spell(key), b"\t", value, b"\n"].concat(),
            None => [spell(key), b"\n"].concat(),
        };
        kept.flat_map(line).collect()
    }
}

/// Emissions that are drawn from this many keys, values and orders.
fn emissions(rng: &mut Rng, count: usize, [keys, values, orders]: [usize; 3]) -> Vec<Emission> {
    // Lengths vary, and the longer ones differ only after their first 16 bytes.
    let text = |n: usize| format!("{}{n}", "s".repeat(n % 3 * 9)).into_bytes();
    let emission = |_| Emission {
        key: Some(text(rng.usize(..keys))),
        value: match rng.usize(..values) {
            0 => None,
            1 => Some(Vec::new()),
            n => Some(text(n)),
        },
        order: Some(rng.usize(..orders)).filter(|n| *n > 0).map(text).unwrap_or_default(),
        input: 0,
    };
    (0..count).map(emission).collect()
}

/// A job over some emissions, and the part files that the model gives it.
struct Case {
    trial: Trial,
    expected: Vec<String>,
}

impl Case {
    fn new(keep: Keep, partitioner: &str, emissions: &[Emission]) -> Self {
        let job = format!(
            "reducers = 3\ninput.split_size = '8KiB'\nmapper = 'probe.script'\n\
             partitioner = 'probe.{partitioner}'\n{}",
            keep.reducer()
        );
        let line = |e: &Emission| [spell(&e.key), b",", spell(&e.value), b",", &e.order, b"\n"].concat();
        let part = |groups: &Vec<Vec<Emission>>| {
            String::from_utf8(groups.iter().flat_map(|group| keep.lines(group)).collect()).unwrap()
        };
        Self {
            trial: Trial::new(&job, emissions.iter().flat_map(line).collect::<Vec<_>>()),
            expected: model::shuffle(emissions, partitioner, 3).iter().map(part).collect(),
        }
    }

    /// Holds a run to the model, and gives how many bytes it spilled.
    #[track_caller]
    fn check(&self, threads: usize, budget: usize, flags: &[&str]) -> u64 {
        let sandbox = &self.trial.sandbox;
        let mut command = sandbox.command(&[RUN, &["--overwrite", "--report", "-"], flags].concat());
        command.args(["--threads", &threads.to_string()]).env("PARTITA_TINY_BUDGET", budget.to_string());
        let report: Value = serde_json::from_str(&Run::of(&mut command).succeeds().stdout).unwrap();
        assert!(sandbox.parts("out") == self.expected, "{command:?}\n{}", sandbox.read("job.toml"));
        report["spilled_bytes"].as_u64().unwrap()
    }
}

#[test]
fn the_kept_values_are_the_models_at_any_threads_and_memory() {
    let mut rng = Rng::with_seed(1);
    for keep in [Keep::Distinct, Keep::First(2), Keep::First(21), Keep::Last(1), Keep::Last(5)] {
        // One order leaves it to the input's order, four make many ties, and 5,000 make few.
        for shape in [[3, 400, 1], [3, 400, 4], [20, 6, 5000], [700, 6, 1], [700, 400, 4]] {
            println!("keys, values and orders: {shape:?}");
            let partitioner = if rng.u8(..3) == 0 { "by-value" } else { "by-key" };
            let case = Case::new(keep, partitioner, &emissions(&mut rng, 3000, shape));
            case.check(1, 64 << 20, &[]);
            case.check(3, 64 << 20, &[]);
            case.check(1, 3000, &[]);
            case.check(3, 30_000, &[]);
            case.check(3, 30_000, &["--no-combine"]);
        }
    }
}

#[test]
fn dropped_records_are_never_spilled() {
    let emissions = emissions(&mut Rng::with_seed(2), 20_000, [5, 8, 1]);
    for keep in [Keep::Distinct, Keep::First(3), Keep::Last(3)] {
        let case = Case::new(keep, "by-key", &emissions);
        for threads in [1, 3] {
            let [pruned, whole] =
                [&[][..], &["--no-combine"]].map(|flags| case.check(threads, 200_000, flags));
            assert!(whole > 500_000 && pruned < whole / 20, "{keep:?}: {pruned} and {whole} bytes");
        }
    }
}

#[test]
fn nothing_is_lost_where_pruning_pauses() {
    let mut rng = Rng::with_seed(3);
    // So long a stretch with no repeats pauses it, and the few keys come both before and in the pause.
    let stretches = [(1000, [5, 8, 4]), (150_000, [usize::MAX, 8, 1]), (1000, [5, 8, 4])];
    let emissions = stretches.map(|(count, shape)| emissions(&mut rng, count, shape)).concat();
    for keep in [Keep::Distinct, Keep::Last(2)] {
        Case::new(keep, "by-key", &emissions).check(1, 64 << 20, &[]);
    }
}

#[test]
fn columns_are_pruned_by_their_typed_order() {
    let input = "k,score,who\na,9,x\na,10,y\nb,1,x\na,,z\na,10.0,x\na,-1,y\n";
    let mapper = using("mapper", "csv", "key = ['k'], value = ['who'], order = ['score:number:desc']");
    for (keep, expected) in [
        (Keep::Distinct, "a\ty\na\tx\na\tz\nb\tx\n"),
        (Keep::First(2), "a\ty\na\tx\nb\tx\n"),
        (Keep::Last(2), "a\ty\na\tz\nb\tx\n"),
    ] {
        let trial = Trial::new(&format!("input.header = true\n{mapper}{}", keep.reducer()), input);
        assert_eq!(trial.parts(&[]), [expected], "{keep:?}");
        assert_eq!(trial.parts(&["--no-combine"]), [expected], "{keep:?}");
    }
}
