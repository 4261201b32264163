//! Rows go into a file and come back. `tests/readers` has other programs check the files themselves.

use std::io::Write;
use std::sync::Arc;

use partita_table::{Arena, Array, Batch, Frame, Rows, Stripe, TextForm, packed};

use crate::*;

/// Each type, with the fields of four rows.
const COLUMNS: &[(&str, [&str; 4])] = &[
    ("null", ["", "", "", ""]),
    ("boolean", ["true", "", "false", "true"]),
    ("int8", ["-128", "127", "", "0"]),
    ("uint32", ["4294967295", "0", "", "1"]),
    ("uint64", ["18446744073709551615", "0", "", "1"]),
    ("float16", ["0.5", "-Infinity", "", "65504.0"]),
    ("float", ["0.1", "NaN", "", "-0.0"]),
    ("double", ["0.1", "NaN", "5e-324", "Infinity"]),
    ("decimal(9,2)", ["-0.05", "9999999.99", "", "0.00"]),
    ("decimal(38,1)", ["-9999999999999999999999999999999999999.9", "0.1", "", "-1.0"]),
    ("decimal(50,0)", ["-99999999999999999999999999999999999999999999999999", "0", "", "128"]),
    ("date", ["2024-02-29", "-000001-12-31", "", "+5881580-07-11"]),
    ("timetz(ms)", ["00:00:00Z", "24:00:00Z", "", "09:15:02.5Z"]),
    ("timestamp(ns)", ["1969-12-31T23:59:59.999999999", "", "", "2262-01-01T00:00:00"]),
    ("int96", ["0001-01-01T00:00:00", "9999-12-31T23:59:59.999999999", "+290000-12-30T23:00:00", ""]),
    ("interval", ["P1M2DT3.004S", "", "", "P0M0DT0.000S"]),
    ("string", ["\0", "a\\tb\\\\", "", "NA"]),
    ("json", ["null", "{\"a\": 1}", "", "\"x\""]),
    ("uuid", ["123e4567-e89b-12d3-a456-426614174000", "", "", ""]),
    ("binary(2)", ["\0\0a", "\\n\\r", "", "ab"]),
    ("list<list<int32>>", ["[[1,null],[],null,[2]]", "[]", "", "[null]"]),
    ("map<int32, list<double not null>>", [r#"{"1":["NaN",0.5],"1":null}"#, "{}", "", r#"{"2":[]}"#]),
    (
        "struct<a: date, b: struct<c: binary>>",
        [r#"{"a":"2024-02-29","b":{"c":"\\\\xFF"}}"#, "", r#"{"a":null,"b":null}"#, ""],
    ),
];

fn table(codec: Codec) -> Table {
    let column = |(field, (name, _)): (usize, &(&str, _))| Column {
        name: format!("c{field}"),
        data_type: name.parse().unwrap(),
        field: Some(field),
        own_type: name.parse().unwrap(),
        holds_json: true,
        has_bloom_filter: field % 2 == 0,
    };
    Table::new(
        COLUMNS.iter().enumerate().map(column).collect(),
        crate::Settings { codec, sorted_by: Vec::new(), is_ordered: false },
        &Annotations::default(),
    )
    .unwrap()
}

fn rows() -> Vec<String> {
    (0..4).map(|row| Vec::from_iter(COLUMNS.iter().map(|(_, fields)| fields[row])).join("\t")).collect()
}

fn pack_text(row: &str, bytes: &mut Vec<u8>) {
    row.split('\t')
        .for_each(|written| packed::push_written(partita_sdk::Form::Row, written.as_bytes(), bytes));
}

fn encoded<T>(table: &Table, rows: &[T], pack: impl Fn(&T, &mut Vec<u8>)) -> Result<RowGroup> {
    let (mut bytes, mut ends) = (Vec::new(), vec![0]);
    for row in rows {
        pack(row, &mut bytes);
        ends.push(bytes.len());
    }
    Encoder::new(table)
        .encode(&bytes, ends.array_windows().map(|[start, end]| Rows::One(&bytes[*start..*end])))
}

fn written(table: &Table, rows: &[String], groups: usize) -> Vec<u8> {
    let group = encoded(table, rows, |row, bytes| pack_text(row, bytes)).unwrap();
    file_of(table, &group, groups)
}

fn file_of(table: &Table, group: &RowGroup, groups: usize) -> Vec<u8> {
    let mut writer = Writer::new(table).unwrap();
    let mut file = Vec::from_iter((0..groups).flat_map(|_| writer.append(group).unwrap().concat()));
    file.extend(writer.finish().unwrap());
    let foretold = table.empty_size().unwrap() + groups as u64 * table.added_size(group).unwrap();
    assert!(file.len() as u64 <= foretold);
    file
}

fn batches(bytes: &[u8]) -> Result<Vec<Batch>> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    let reader = Reader::open(Arc::new(file), bytes.len() as u64, true)?;
    let (columns, mut all) = (Vec::from_iter((0..reader.columns().count()).map(Some)), Vec::new());
    for group in 0..reader.row_groups().len() {
        let mut batches = reader.batches((group, None), &columns, &[], 1 << 20)?;
        while let Some(batch) = batches.read()? {
            all.push(batch);
        }
    }
    Ok(all)
}

fn read(bytes: &[u8]) -> Result<(Vec<String>, String)> {
    let (mut types, mut text) = (Vec::new(), Vec::new());
    for batch in batches(bytes)? {
        types = batch.types.iter().map(ToString::to_string).collect();
        batch.write_lines(TextForm::Row, 1 << 20, &mut text).unwrap();
    }
    Ok((types, String::from_utf8_lossy(&text).into()))
}

#[test]
fn any_rows_of_every_type_come_back_from_packed_rows() {
    let (rows, mut random) =
        (Vec::from_iter(rows().into_iter().cycle().take(40)), fastrand::Rng::with_seed(1));
    let batch = batches(&written(&table(Codec::None), &rows, 1)).unwrap().remove(0);
    let (table, arena) = (table(Codec::None), Arena::default());
    let arrays = Vec::from_iter(batch.arrays.iter().map(|array| Array::of_arrow(array.clone(), &arena)));
    for _ in 0..50 {
        let mut chosen = Vec::from_iter((0..random.usize(1..30)).map(|_| random.usize(..rows.len())));
        chosen.sort();
        chosen.dedup();
        let group = encoded(&table, &chosen, |row, bytes| {
            arrays.iter().for_each(|array| array.pack(*row, &[], bytes))
        })
        .unwrap();
        let expected = String::from_iter(chosen.iter().map(|row| format!("{}\n", rows[*row])));
        assert_eq!(read(&file_of(&table, &group, 1)).unwrap().1, expected);

        let frame = Frame { columns: arrays.clone(), ..Frame::default() };
        let (mut bytes, cut) = (Vec::new(), random.usize(..chosen.len()));
        let stripe = Stripe::write(&frame, &Vec::from_iter(chosen.iter().map(|row| *row as u32)), &mut bytes);
        let halves = [0..cut, cut..chosen.len()].map(|half| Rows::Stripe(stripe.slice(half)));
        let striped = Encoder::new(&table).encode(stripe.bytes, halves.into_iter()).unwrap();
        assert!(file_of(&table, &striped, 1) == file_of(&table, &group, 1));
    }
}

#[test]
fn every_type_comes_back_as_it_went_in() {
    let rows: Vec<_> = rows().into_iter().cycle().take(1500).collect();
    for codec in [Codec::None, Codec::Snappy, Codec::Gzip, Codec::Zstd] {
        let (types, text) = read(&written(&table(codec), &rows, 2)).unwrap();
        assert_eq!(types, Vec::from_iter(COLUMNS.iter().map(|(name, _)| *name)));
        assert_eq!(text, (rows.join("\n") + "\n").repeat(2));
    }
}

#[test]
fn runs_repeats_and_nulls_in_any_mix_come_back() {
    let mut random = fastrand::Rng::with_seed(1);
    for different in [1, 3, 300, 5000, 40_000] {
        let mut rows = Vec::new();
        while rows.len() < 20_000 {
            let mut fields = vec![String::new(); COLUMNS.len()];
            if random.u8(..10) > 0 {
                let number = random.u32(..different);
                (fields[1], fields[3]) = (number.is_multiple_of(2).to_string(), number.to_string());
                fields[16] = format!("{number:x>0$}", number as usize % 200);
            }
            rows.extend(vec![fields.join("\t"); if random.u8(..50) == 0 { random.usize(..100) } else { 1 }]);
        }
        assert!(
            read(&written(&table(Codec::None), &rows, 1)).unwrap().1 == rows.join("\n") + "\n",
            "{different}"
        );
    }
}

#[test]
fn a_field_that_its_type_does_not_hold_is_refused() {
    let row = format!("\t\t128{}", "\t".repeat(COLUMNS.len() - 3));
    let error = encoded(&table(Codec::None), &[row], |row, bytes| pack_text(row, bytes)).err().unwrap();
    assert_eq!(error.to_string(), r#"in the column "c2", "128" is not of the type int8"#);
}

#[test]
fn damage_anywhere_gives_rows_or_an_error_and_never_a_panic() {
    let (file, mut random) = (written(&table(Codec::None), &rows(), 1), fastrand::Rng::with_seed(1));
    let failures = (0..1500).filter(|_| {
        let mut damaged = file.clone();
        damaged[random.usize(..file.len())] = random.u8(..);
        read(&damaged).is_err()
    });
    assert!(failures.count() > 300);
    assert!(read(&file[..file.len() - 1]).unwrap_err().to_string().contains("cut short"));
}
