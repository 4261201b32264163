//! Applies random changes to each kind of table and to a list of rows, which must agree after each.

use std::collections::{BTreeMap, BTreeSet};

use super::{compact, data_files, delete, rows, send};
use crate::support::Sandbox;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    id: u32,
    day: Option<u8>,
    amount: Option<u32>,
    /// No other row has it, so that no batch repeats another.
    serial: u32,
}

fn csv<'a>(rows: impl IntoIterator<Item = &'a Row>) -> String {
    let shown = |value: Option<u32>| value.map(|value| value.to_string()).unwrap_or_default();
    let line = |row: &Row| {
        format!("{},{},{},n{}\n", row.id, shown(row.day.map(u32::from)), shown(row.amount), row.serial)
    };
    ["id,day,amount,note\n".into()].into_iter().chain(rows.into_iter().map(line)).collect()
}

type Condition = Box<dyn Fn(&Row) -> bool>;

struct Model {
    sandbox: Sandbox,
    random: fastrand::Rng,
    /// Each row, with the name of its batch.
    rows: Vec<(Row, Option<u8>)>,
    /// The batches that a compaction may have taken.
    compacted: BTreeSet<u8>,
    serial: u32,
}

impl Model {
    fn new_rows(&mut self) -> Vec<Row> {
        let count = self.random.usize(1..25);
        let mut row = |_| {
            self.serial += 1;
            let (day, amount) = (
                Some(self.random.u8(..5)).filter(|day| *day > 0),
                Some(self.random.u32(..120)).filter(|own| *own < 100),
            );
            Row { id: self.random.u32(..60), day, amount, serial: self.serial }
        };
        (0..count).map(&mut row).collect()
    }

    fn append(&mut self, flags: &str) {
        let new = self.new_rows();
        send(&self.sandbox, &csv(&new), &format!("--append{flags}")).succeeds();
        self.rows.extend(new.into_iter().map(|row| (row, None)));
    }

    fn batch(&mut self) {
        let (new, name) = (self.new_rows(), self.random.u8(..4));
        let run = send(&self.sandbox, &csv(&new), &format!("--append --batch b{name}"));
        if self.compacted.contains(&name) && run.stderr.contains("has been compacted") {
            run.exits(1).says("--upsert");
            return;
        }
        run.succeeds();
        self.rows.retain(|(_, batch)| *batch != Some(name));
        self.rows.extend(new.into_iter().map(|row| (row, Some(name))));
    }

    fn upsert(&mut self) {
        let new = self.new_rows();
        let latest = BTreeMap::from_iter(new.iter().map(|row| (row.id, row.clone())));
        let (known, before) = (BTreeSet::from_iter(self.rows.iter().map(|(row, _)| row.id)), self.rows.len());
        let updated = latest.keys().filter(|id| known.contains(id)).count();
        self.rows.retain(|(row, _)| !latest.contains_key(&row.id));
        let counts = format!("inserted, {updated} updated, {} deleted", before - self.rows.len() - updated);
        send(&self.sandbox, &csv(&new), "--upsert id")
            .succeeds()
            .says(&counts)
            .says(&format!("changed   {} row", latest.len() - updated));
        self.rows.extend(latest.into_values().map(|row| (row, None)));
    }

    fn delete(&mut self) {
        let (bound, day, before) = (self.random.u32(..40), self.random.u8(1..5), self.rows.len());
        let (condition, holds): (_, Condition) = match self.random.u8(..4) {
            0 => {
                (format!("amount < {bound}"), Box::new(move |row| row.amount.is_some_and(|own| own < bound)))
            }
            1 => (format!("day = {day}"), Box::new(move |row| row.day == Some(day))),
            2 => (
                format!("day <> {day} AND id < {bound}"),
                Box::new(move |row| row.day.is_some_and(|own| own != day) && row.id < bound),
            ),
            _ => (
                "day IS NULL OR amount IS NULL".into(),
                Box::new(move |row| row.day.is_none() || row.amount.is_none()),
            ),
        };
        self.rows.retain(|(row, _)| !holds(row));
        delete(&self.sandbox, &condition)
            .succeeds()
            .says(&format!("0 updated, {} deleted", before - self.rows.len()));
    }

    fn compact(&mut self, has_folders: bool) {
        let flags = ["", "--max-rows 7", "--order-by amount", "--cluster-by id,amount", "--where day=2"];
        compact(&self.sandbox, flags[self.random.usize(..flags.len() - usize::from(!has_folders))])
            .succeeds();
        self.compacted.extend(self.rows.iter().filter_map(|(_, batch)| *batch));
    }

    fn check(&self, step: usize) {
        let found = if self.rows.is_empty() {
            rows(&self.sandbox, "out")
        } else {
            rows(&self.sandbox, "out --select id,day,amount,note")
        };
        let expected = csv(self.rows.iter().map(|(row, _)| row));
        let [found, expected] = [&found, &expected].map(|text| {
            let mut lines = Vec::from_iter(text.lines().skip(1));
            lines.sort();
            lines
        });
        assert_eq!(found, expected, "after step {step}");
    }
}

fn agrees_with_the_model(seed: u64, layout: &str) {
    let mut model = Model {
        sandbox: Sandbox::new(),
        random: fastrand::Rng::with_seed(seed),
        rows: Vec::new(),
        compacted: BTreeSet::new(),
        serial: 0,
    };
    model.append(&format!(" {layout}"));
    let mut every_file = BTreeMap::new();
    for step in 0..24 {
        match model.random.u8(..6) {
            0 => model.append(""),
            1 => model.batch(),
            2 | 3 => model.upsert(),
            4 => model.delete(),
            _ => model.compact(layout.contains("--by day")),
        }
        model.check(step);
        for (name, bytes) in data_files(&model.sandbox, "out") {
            assert!(
                *every_file.entry(name.clone()).or_insert(bytes.clone()) == bytes,
                "step {step} has reused the name {name}"
            );
        }
    }
}

#[test]
fn parquet_in_folders() {
    agrees_with_the_model(1, "--by day --format parquet");
}

#[test]
fn parquet_in_sorted_buckets() {
    agrees_with_the_model(2, "--bucket-by id --buckets 3 --order-by amount --format parquet");
}

#[test]
fn delta() {
    agrees_with_the_model(3, "--by day --format delta");
}

#[test]
fn delta_with_no_folders() {
    agrees_with_the_model(4, "--format delta --max-rows 9");
}

#[test]
fn csv_in_folders() {
    agrees_with_the_model(5, "--by day --compress gzip");
}

#[test]
fn json_lines_in_partitions() {
    agrees_with_the_model(6, "--by day --format jsonl --key id --reducers 2");
}

#[test]
fn arrow_that_keeps_its_folders_column() {
    agrees_with_the_model(7, "--by day --keep-partition-columns --format arrow");
}
