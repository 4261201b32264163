//! Each kernel must give what its rows give one by one.

use partita_table::{Arena, Array, ArrayBuilder, DataType, Field, Frame};

use crate::{Found, Name, Operands, Row, Scope, Wanted, compile, parse};

/// Each column's name, its type, and the values that it has besides nulls.
const COLUMNS: &[(&str, &str, &[&str])] = &[
    ("i", "int32", &["0", "1", "2", "-7", "2147483647"]),
    ("n", "int64", &["0", "2", "45", "-3"]),
    ("p", "decimal(15,2)", &["0.00", "1.00", "45.00", "45.01", "-2.50"]),
    ("x", "double", &["0.5", "-0.0", "2", "1e300", "-45.25"]),
    ("y", "double", &["0.1", "3", "-1", "1e-300"]),
    ("w", "double", &["NaN", "Infinity", "-Infinity", "0", "1"]),
    ("b", "boolean", &["true", "false"]),
    ("d", "date", &["2024-02-29", "1969-12-31", "2024-03-01"]),
    ("t", "timestamp(ns)", &["2024-02-29T23:59:59.5", "1969-12-31T01:00:00", "2024-03-01T00:00:00"]),
    ("m", "timestamptz(ms)", &["2024-02-29T23:59:59.5Z", "1969-12-31T01:00:00Z"]),
    ("s", "string", &["air", "a string that no view can hold", "a string that no view can keep", "AIR"]),
];

/// A kernel takes these for any of those values.
const WITH_KERNELS: &[&str] = &[
    "i < 2",
    "2 <= i",
    "i <> -7",
    "p > 45",
    "p >= 45.005",
    "n = 2.0",
    "p = n",
    "d > DATE '2024-02-29'",
    "t <= TIMESTAMP '2024-03-01 00:00:00'",
    "m > t",
    "p BETWEEN 0 AND 45",
    "x BETWEEN n AND 2",
    "x > 1",
    "x = 0",
    "x <> y",
    "p < y",
    "x + y",
    "x - n",
    "p * y",
    "x / y",
    "n::DOUBLE",
    "(p + 1) / 4",
    "n IN (2, 45)",
    "p IN (1, 45.01)",
    "n NOT IN (0, 2.5)",
    "b",
    "b AND n > 0 OR NOT b",
    "x IS NULL",
    "s IS NOT NULL",
    "(n + 1) IS NULL",
    "coalesce(n, i, 9)",
    "coalesce(x, y)",
    "coalesce(x, 0)",
    "CASE WHEN b THEN n WHEN i > 0 THEN 7 END",
    "CASE WHEN x > y THEN x ELSE y END",
    "date_trunc('month', t)",
    "hour(m)",
    "year(d)",
    "t::DATE",
    "p * (1 - p)",
    "s LIKE '%hold'",
    "s IN ('air', 'AIR')",
    "length(s)",
    "lower(s) = 'air'",
    "coalesce(s, 'x') > 'b'",
];
/// Some values leave these to the rows.
const OTHERS: &[&str] =
    &["w > 1", "w + x", "w * 0", "x / x", "n / n", "coalesce(w, 1)", "w IS NULL", "i * i * i", "i::SMALLINT"];

struct Columns;

impl Scope for Columns {
    fn column(&mut self, name: &Name) -> partita_sdk::Result<Option<Found>> {
        let index = COLUMNS.iter().position(|(own, ..)| name.is_word(own));
        Ok(index.map(|index| Found { index, column: type_of(index).column(COLUMNS[index].0) }))
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }
}

fn type_of(column: usize) -> DataType {
    COLUMNS[column].1.parse().unwrap()
}

fn frame<'a>(random: &mut fastrand::Rng, arena: &'a Arena) -> Frame<'a> {
    let (rows, has_nulls) = (random.u32(1..200), random.bool());
    let column = |index: usize| {
        let (data_type, texts) = (type_of(index), COLUMNS[index].2);
        let mut builder = ArrayBuilder::new(&data_type);
        for _ in 0..rows {
            let mut value = Vec::new();
            data_type.parse_value(random.choice(texts).unwrap().as_bytes(), &mut value).unwrap();
            builder.push(if has_nulls && random.u8(..5) == 0 { Field::NULL } else { Field::binary(&value) });
        }
        Array::of_arrow(builder.finish().unwrap(), arena)
    };
    Frame { columns: (0..COLUMNS.len()).map(column).collect(), ids: (0..rows).collect(), source: &[] }
}

#[test]
fn a_column_has_the_values_of_its_rows() {
    let (mut random, arena) = (fastrand::Rng::with_seed(1), Arena::default());
    let frames = Vec::from_iter((0..20).map(|_| frame(&mut random, &arena)));
    for text in WITH_KERNELS.iter().chain(OTHERS) {
        let expression = compile(&parse(text).unwrap().syntax, Wanted::Any, &mut Columns).unwrap();
        let data_type = DataType::of_fields(&expression.column(b""));
        for frame in &frames {
            let rows = (0..frame.rows()).map(|row| expression.eval(&Row(frame, row), &arena).ok());
            let (rows, operands) = (rows.collect::<Option<Vec<_>>>(), expression.operands(frame, &arena));
            assert_eq!(rows.is_some(), operands.is_some(), "{text}");
            let Some((rows, operands)) = rows.zip(operands) else { continue };
            assert!(OTHERS.contains(text) || !matches!(operands, Operands::Any(_)), "{text} has no kernel");
            let array = expression.array(frame, &data_type, &arena, |_, error| panic!("{error}"));
            for (row, value) in rows.iter().enumerate() {
                assert_eq!(operands.value(row).to_string(), value.to_string(), "{text}");
                let fields = [array.field(row), value.field_of(&data_type, &arena)];
                assert_eq!(format!("{:?}", fields[0]), format!("{:?}", fields[1]), "{text}");
            }
        }
    }
}
