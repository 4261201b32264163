//! Rows go into a file and come back. `tests/readers` has other programs check the files themselves.

use std::io::Write;
use std::sync::Arc;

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
    ("int96", ["0001-01-01T00:00:00", "9999-12-31T23:59:59.999999999", "", ""]),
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
        holds_json: true,
        holds_floats: true,
    };
    Table::new(COLUMNS.iter().enumerate().map(column).collect(), COLUMNS.len(), codec).unwrap()
}

fn rows() -> Vec<String> {
    (0..4).map(|row| Vec::from_iter(COLUMNS.iter().map(|(_, fields)| fields[row])).join("\t")).collect()
}

fn written(table: &Table, rows: &[String], groups: usize) -> Vec<u8> {
    let group = Encoder::new(table).encode((rows.join("\n") + "\n").as_bytes()).unwrap();
    let mut writer = Writer::new(table, std::io::Cursor::new(Vec::new())).unwrap();
    (0..groups).for_each(|_| writer.append(&group).unwrap());
    let file = writer.finish().unwrap().into_inner();
    let foretold = table.empty_size().unwrap() + groups as u64 * table.added_size(&group).unwrap();
    assert!(file.len() as u64 <= foretold);
    file
}

fn read(bytes: &[u8]) -> Result<(Vec<String>, String)> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    let reader = Reader::open(Arc::new(file), bytes.len() as u64)?;
    let types: Vec<_> =
        reader.columns().map(|(_, found)| found.map(String::from).unwrap_or_default()).collect();
    let (mut text, mut room) = (Vec::new(), Vec::new());
    for group in 0..reader.row_groups().len() {
        let mut rows =
            reader.rows(group, &Vec::from_iter((0..types.len()).map(Some)), Spelling::Row, 1 << 20)?;
        while let (1.., len) = rows.read(3, usize::MAX, &mut room)? {
            text.extend_from_slice(&room[..len]);
        }
    }
    Ok((types, String::from_utf8_lossy(&text).into()))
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
    let row = format!("\t\t128{}\n", "\t".repeat(COLUMNS.len() - 3));
    let error = Encoder::new(&table(Codec::None)).encode(row.as_bytes()).err().unwrap();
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
