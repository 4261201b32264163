//! The type that is inferred for any fields holds them all, and a value comes back from its spelling.
#![no_main]

use partita_sdk::row;
use partita_table::{InferredType, bytes, time};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let fields = || text.split(',').map(str::as_bytes).filter(|field| !field.is_empty());
    let (mut inferred, mut quick) = (InferredType::default(), InferredType::default());
    for field in fields() {
        inferred.add_text(field);
        if !quick.add_usual(field, text.as_bytes()) {
            quick.add_text(field);
        }
    }
    let data_type = inferred.data_type();
    assert_eq!(quick.data_type(), data_type);
    assert!(fields().all(|field| data_type.holds(field, &mut Vec::new()) || row::is_null_marker(field)), "{data_type}");
    for field in fields() {
        let mut spelled = Vec::new();
        if let Some(days) = time::parse_date(field) {
            time::write_date(days.into(), &mut spelled);
            assert_eq!(time::parse_date(&spelled), Some(days));
        } else if let Some(nanos) = time::parse_time(field) {
            time::write_time(nanos, false, &mut spelled);
            assert_eq!(time::parse_time(&spelled), Some(nanos));
        } else if let Some(interval) = time::parse_interval(field) {
            time::write_interval(interval, &mut spelled);
            assert_eq!(time::parse_interval(&spelled), Some(interval));
        } else if let Some(uuid) = bytes::parse_uuid(field) {
            bytes::write_uuid(&uuid, &mut spelled);
            assert_eq!(bytes::parse_uuid(&spelled), Some(uuid));
        } else {
            let mut read = Vec::new();
            bytes::write_escaped(field, &mut spelled);
            bytes::read_escaped(&spelled, &mut read);
            assert_eq!(read, field);
        }
    }
});
