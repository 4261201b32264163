//! A column and a value come back from the name of their folder, and any name of a file, folder or type can be read.
#![no_main]

use partita::fuzzing::{FileName, hive};
use partita_table::DataType;

libfuzzer_sys::fuzz_target!(|case: (&[u8], Option<&[u8]>, &str)| {
    let (column, value, any) = case;
    if !column.is_empty() {
        let folder = hive::folder(column, value);
        assert!(!folder.contains(['/', '\0']) && !folder.starts_with(['.', '_']));
        assert_eq!(hive::parse(folder.as_bytes()), Some((column.to_vec(), value.map(Vec::from))));
    }
    assert!(hive::parse(any.as_bytes()).is_none() || any.contains('='));
    if let Some(name) = FileName::parse(any) {
        assert_eq!(FileName::parse(&name.to_string()).unwrap().to_string(), name.to_string());
    }
    if let Ok(data_type) = any.parse::<DataType>() {
        assert_eq!(data_type.to_string().parse::<DataType>().ok(), Some(data_type));
    }
});
