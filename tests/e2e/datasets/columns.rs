//! Work on whole columns gives what the same work gives a row at a time.

use std::collections::BTreeMap;

use super::{rows, split};
use crate::support::{Run, Sandbox};

const NUMBERS: [&str; 8] = ["a", "b", "c", "big", "2", "0.5", "-1.25", "4000000000"];

/// `in.csv` and its copy `in`. Some products of `big` outgrow a word, and a few of its fields do.
fn with_numbers(count: usize) -> Sandbox {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let row = |id| {
        let fields = [
            random.i32(-9..9).to_string(),
            format!("{}.{:02}", random.i32(-99..99), random.u8(..100)),
            format!("{}.{}", random.u8(..3), random.u8(..10)),
            (random.i64(..) >> if random.u16(..2000) == 0 { 4 } else { 24 }).to_string(),
            format!("2024-03-0{}", random.u8(1..9)),
            ["x", "xy", "a word of more than sixteen bytes"][random.usize(..3)].into(),
        ];
        let fields = fields.map(|field| if random.u8(..10) == 0 { String::new() } else { field });
        format!("{id},{}\n", fields.join(","))
    };
    sandbox.write("in.csv", "id,a,b,c,big,day,word\n".to_owned() + &String::from_iter((0..count).map(row)));
    split(&sandbox, "in.csv --type b=decimal(9,2) --type c=decimal(18,1) --format parquet -o in");
    sandbox
}

fn number(random: &mut fastrand::Rng) -> String {
    let [one, other] = [(); 2].map(|()| NUMBERS[random.usize(..NUMBERS.len())]);
    format!("({one} {} {other} + {})", random.choice(["+", "-", "*"]).unwrap(), NUMBERS[random.usize(..3)])
}

fn condition(random: &mut fastrand::Rng, depth: u8) -> String {
    let comparison = random.choice(["=", "<>", "<", "<=", ">", ">="]).unwrap();
    match random.u8(..if depth == 0 { 4 } else { 7 }) {
        0 => format!("{} {comparison} {}", number(random), NUMBERS[random.usize(..NUMBERS.len())]),
        1 => format!("a BETWEEN {} AND c * 2", number(random)),
        2 => format!("day {comparison} DATE '2024-03-04'"),
        3 => format!(
            "word {comparison} '{}'",
            random.choice(["x", "a word of more than sixteen bytez"]).unwrap()
        ),
        4 => format!("NOT ({})", condition(random, depth - 1)),
        kind => {
            let [one, other] = [(); 2].map(|()| condition(random, depth - 1));
            format!("({one} {} {other})", if kind == 5 { "AND" } else { "OR" })
        }
    }
}

#[test]
fn expressions_have_the_values_that_each_row_gives() {
    let (sandbox, mut random) = (with_numbers(3000), fastrand::Rng::with_seed(2));
    let expressions = Vec::from_iter(
        (0..60).map(|index| if index < 20 { number(&mut random) } else { condition(&mut random, 2) }),
    );
    for input in ["in.csv", "in"] {
        // `CASE` has no kernel, so all that it holds is evaluated row by row.
        let [whole, by_row] = ["_", "CASE WHEN id >= 0 THEN _ END"].map(|form| {
            let column =
                |(index, own): (usize, &String)| format!("--column={} AS e{index}", form.replace('_', own));
            let columns = Vec::from_iter(expressions.iter().enumerate().map(column));
            let mut args = vec!["split", input, "--format", "csv", "-o", "-"];
            args.extend(columns.iter().map(String::as_str));
            sandbox.partita(&args).succeeds().stdout
        });
        assert_eq!(whole.lines().count(), 3001);
        whole.lines().zip(by_row.lines()).for_each(|(one, other)| assert_eq!(one, other, "{expressions:?}"));
    }
}

#[test]
fn aggregates_are_the_same_however_many_rows_the_mappers_group() {
    let sandbox = with_numbers(30_000);
    let mut model = BTreeMap::<i64, (u32, Option<i128>)>::new();
    for line in sandbox.read("in.csv").lines().skip(1) {
        let fields = Vec::from_iter(line.split(','));
        let (count, sum) = model.entry(fields[0].parse::<i64>().unwrap() % 7001).or_default();
        *count += 1;
        *sum = fields[4].parse::<i128>().ok().map(|big| sum.unwrap_or(0) + big).or(*sum);
    }
    let shown = |sum: &Option<i128>| sum.map(|sum| sum.to_string()).unwrap_or_default();
    let expected =
        Vec::from_iter(model.iter().map(|(key, (count, sum))| format!("{key},{count},{},", shown(sum))));
    let job = "output = { path = 'out', format = 'csv', sync = false }\n\
               mapper.with = { columns = ['id % 7001 AS k'], key = ['k'] }\n\
               [reducer]\nuse = 'std.aggregate'\n\
               with.columns = ['count(*)', 'sum(big)', 'avg(b * c)', 'min(day)', 'max(word)', 'sum(a / 3)', \
               'count(*) FILTER (WHERE a > 0)']";
    sandbox.write("job.toml", job);
    for input in ["in.csv", "in"] {
        let result = |flags: &[&str], budget: Option<&str>| {
            let mut command =
                sandbox.command(&[&["run", "job.toml", "--overwrite", "--input", input], flags].concat());
            Run::of(command.envs(budget.map(|bytes| ("PARTITA_TINY_BUDGET", bytes)))).succeeds();
            rows(&sandbox, "out")
        };
        let usual = result(&[], None);
        assert_eq!(usual.lines().count(), 1 + expected.len());
        usual
            .lines()
            .skip(1)
            .zip(&expected)
            .for_each(|(line, start)| assert!(line.starts_with(start), "{line}"));
        assert!(usual == result(&["--no-combine"], None), "{input}");
        assert!(usual == result(&["--threads", "3"], Some("300000")), "{input}");
    }
}

#[test]
fn rows_that_are_nearly_all_nulls_keep_their_values_in_few_bytes() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let record = |row: usize| {
        let members = (0..400).filter(|_| row.is_multiple_of(500) || random.u8(..100) == 0);
        let members = Vec::from_iter(members.map(|member| format!(r#""m{member}":{}"#, row + member)));
        format!("{{{}}}\n", members.join(","))
    };
    sandbox.write("in.jsonl", String::from_iter((0..3000).map(record)));
    split(&sandbox, "in.jsonl --format parquet -o out");
    assert!(rows(&sandbox, "out") == rows(&sandbox, "in.jsonl"));
    assert!(sandbox.bytes("out/part-r-00000.parquet").len() < sandbox.bytes("in.jsonl").len());
    split(&sandbox, "out -o again");
    assert!(rows(&sandbox, "again") == rows(&sandbox, "out"));
}
