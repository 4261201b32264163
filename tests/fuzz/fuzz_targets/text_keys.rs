//! A table's key of any text comes back from its sort key, and strings sort by their bytes.
#![no_main]

use partita_loader::rows::Keys;
use partita_sdk::{Column, Form, Schema, Type, row};

type Key<'a> = [Option<&'a [u8]>; 2];

libfuzzer_sys::fuzz_target!(|input: ([(bool, bool, bool); 2], [Key; 2])| {
    let (traits, both) = input;
    let columns = traits.map(|(is_string, null_markers, descending)| Column {
        exact: is_string.then(|| "string".into()),
        null_markers,
        descending,
        ..Column::new("c", Type::Text)
    });
    let inputs = [Schema::new(Form::Row, columns)];
    let keys = Keys::new(&inputs, false).unwrap().of_tables(&inputs);
    let [one, other] = both.map(|fields| {
        let mut key = Vec::new();
        row::write(fields, &mut key);
        let sort_key = keys.sort_key(0, &key, &mut Default::default()).unwrap().to_vec();
        assert_eq!(keys.key(&sort_key, &mut Vec::new()), key);
        sort_key
    });
    if traits.iter().all(|&(is_string, _, descending)| is_string && !descending) {
        let [ours, theirs] = both.map(|fields| fields.map(|field| (field.is_none(), field)));
        assert_eq!(one.cmp(&other), ours.cmp(&theirs));
    }
});
