//! Any fields come back from the row form as they went in, and any bytes can be read as a row.
#![no_main]

use partita_sdk::{Column, Datum, Form, Schema, Type, row};

libfuzzer_sys::fuzz_target!(|case: (Vec<Option<&[u8]>>, &[u8])| {
    let (fields, any) = case;
    let schema = Schema::new(Form::Row, fields.iter().map(|_| Column::new("c", Type::Text)));
    let mut written = Vec::new();
    row::write(fields.iter().copied(), &mut written);
    assert!(!written.iter().any(|byte| b"\r\n".contains(byte)));
    let read: Vec<_> = schema.fields(Datum::new(&written)).collect();
    assert!(read.iter().map(Option::as_deref).eq(fields.iter().copied()));
    assert_eq!(schema.fields(Datum::new(any)).count(), fields.len());
});
