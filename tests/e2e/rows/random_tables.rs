//! Random tables, written as CSV and JSON Lines, give the rows of a model.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::Sandbox;

type Field = Option<String>;
/// The columns `k`, `t` and `n`: two of text, and one of whole numbers.
type Row = [Field; 3];

const NAMES: [&str; 3] = ["k", "t", "n"];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Format {
    Csv,
    Jsonl,
}

fn random_text(random: &mut Rng, longest: usize) -> Field {
    let awkward =
        ["\"", "\t", "\n", "\r", "\r\n", "\\", "\\t", ",", ";", " ", "\0", "NA", "a", "é", "\u{feff}"];
    let piece = |random: &mut Rng| match random.u8(..5) {
        0 => random.char(..).to_string(),
        _ => random.choice(awkward).unwrap().to_owned(),
    };
    (random.u8(..6) > 0).then(|| (0..random.usize(..=longest)).map(|_| piece(random)).collect())
}

fn random_table(random: &mut Rng, keys: &[Field], format: Format) -> Vec<Row> {
    let row = |_| {
        let (key, longest) = (random.choice(keys).unwrap().clone(), random.choice([3, 60]).unwrap());
        let number = (random.u8(..4) > 0).then(|| random.i64(-99..1 << 40).to_string());
        // CSV has no empty string, since a quoted empty field is null too.
        [key, random_text(random, longest), number]
            .map(|field| field.filter(|text| format == Format::Jsonl || !text.is_empty()))
    };
    // In CSV, a row of nothing but nulls is a blank line.
    let mut rows: Vec<Row> = (0..40).map(row).filter(|row| row.iter().any(Option::is_some)).collect();
    rows.push(["k", "t", "1"].map(|field| Some(field.into())));
    rows
}

fn written(random: &mut Rng, rows: &[Row], format: Format) -> String {
    let (line_end, delimiter) =
        (random.choice(["\n", "\r\n"]).unwrap(), random.choice([",", ";", "\t"]).unwrap());
    let mut line = |row: &Row| match format {
        Format::Csv => {
            let mut field = |field: &Field| match field.as_deref().unwrap_or_default() {
                text if text.chars().all(char::is_alphanumeric) && random.bool() => text.to_owned(),
                text => format!("\"{}\"", text.replace('"', "\"\"")),
            };
            row.each_ref().map(&mut field).join(delimiter)
        }
        Format::Jsonl => {
            let values =
                [json!(row[0]), json!(row[1]), json!(row[2].as_ref().map(|n| n.parse::<i64>().unwrap()))];
            let members = NAMES.map(String::from).into_iter().zip(values);
            Value::Object(members.filter(|(_, value)| !value.is_null() || random.bool()).collect())
                .to_string()
        }
    };
    let header = if format == Format::Csv { NAMES.join(delimiter) + line_end } else { String::new() };
    header + &rows.iter().map(|row| line(row) + line_end).collect::<String>()
}

/// The rows of a result whose columns have these names.
fn read(text: &str, names: &[&str], format: Format) -> Vec<Vec<Field>> {
    if format == Format::Jsonl {
        let row = |line| {
            let object: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
            assert_eq!(object.len(), names.len(), "{line}");
            let field = |value: &Value| {
                (!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), String::from))
            };
            names.iter().map(|name| field(&object[*name])).collect()
        };
        return text.split_terminator('\n').map(row).collect();
    }
    let (mut rows, mut row, mut field, mut inside) = (Vec::new(), Vec::new(), None::<String>, false);
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '"' if !inside || letters.next_if_eq(&'"').is_none() => {
                inside = !inside;
                field.get_or_insert_default();
            }
            ',' | '\n' if !inside => {
                row.push(field.take());
                rows.extend((letter == '\n').then(|| std::mem::take(&mut row)));
            }
            _ => field.get_or_insert_default().push(letter),
        }
    }
    let header = rows.remove(0);
    assert!(rows.iter().all(|row| row.len() == names.len()));
    let place = |name: &&str| header.iter().position(|known| known.as_deref() == Some(name)).unwrap();
    rows.iter().map(|row| names.iter().map(|name| row[place(name)].clone()).collect()).collect()
}

fn sums(rows: &[Row]) -> Vec<Vec<Field>> {
    let mut sums = BTreeMap::<&Field, Option<i64>>::new();
    for [key, _, number] in rows {
        let sum = sums.entry(key).or_default();
        *sum =
            number.iter().map(|number| number.parse().unwrap()).chain(*sum).reduce(|one, other| one + other);
    }
    sums.into_iter().map(|(key, sum)| vec![key.clone(), sum.map(|sum| sum.to_string())]).collect()
}

fn left_join(lefts: &[Row], rights: &[Row]) -> Vec<Vec<Field>> {
    let mut joined = Vec::new();
    for left in lefts {
        let mut matches: Vec<_> =
            rights.iter().filter(|right| left[0].is_some() && right[0] == left[0]).cloned().collect();
        matches.extend(matches.is_empty().then(Row::default));
        joined.extend(matches.iter().map(|right| [left, &right[1..]].concat()));
    }
    joined
}

#[test]
fn identity_sum_and_join_give_the_models_rows() {
    for seed in 0..24 {
        let (random, sandbox) = (&mut Rng::with_seed(seed), Sandbox::new());
        let keys: Vec<_> = (0..12).map(|_| random_text(random, 3)).collect();
        let [left, right] = ["left", "right"].map(|name| {
            let format = random.choice([Format::Csv, Format::Jsonl]).unwrap();
            let rows = random_table(random, &keys, format);
            sandbox.write(name, written(random, &rows, format));
            let (mapper, more) = if format == Format::Csv { ("csv", "header = true\nquote = '\"'") } else { ("json", "") };
            (format!("[[input]]\npaths = '{name}'\n{more}\nmapper.use = 'std.{mapper}'\nmapper.with.key = ['k']\n"), rows)
        });
        let all = "mapper.with.value = ['t', 'n']\n";
        let jobs = [
            (left.0.clone(), &NAMES[..], left.1.iter().map(|row| row.to_vec()).collect()),
            (format!("reducer = 'std.sum'\n{}mapper.with.value = ['n']", left.0), &["k", "n"], sums(&left.1)),
            (
                format!(
                    "reducer = {{ use = 'std.join', with.kind = 'left' }}\n{}{all}{}{all}",
                    left.0, right.0
                ),
                &["k", "t", "n", "t_right", "n_right"],
                left_join(&left.1, &right.1),
            ),
        ];
        for (job, names, mut expected) in jobs {
            // The sort is stable, so it also holds each key's rows to input order.
            expected.sort_by_key(|row: &Vec<Field>| row[0].clone());
            sandbox.write("job.toml", format!("reducers = 3\noutput.path = '-'\n{job}"));
            for split_size in [7, 300, 1 << 20] {
                let format = random.choice([Format::Csv, Format::Jsonl]).unwrap();
                let keys = [
                    format!("input.split_size={split_size}"),
                    format!("output.format={format:?}").to_lowercase(),
                ];
                let run =
                    sandbox.partita(&["run", "job.toml", "--set", &keys[0], "--set", &keys[1]]).succeeds();
                let mut found = read(&run.stdout, names, format);
                found.sort_by_key(|row| row[0].clone());
                assert_eq!(found, expected, "seed {seed}, {keys:?}:\n{job}");
            }
        }
    }
}
