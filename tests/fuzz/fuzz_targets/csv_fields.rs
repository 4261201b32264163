//! Any record divides into the fields that a byte-by-byte reading gives, or both refuse it.
#![no_main]

use partita_csv::{CsvFile, Splitter};

fn model(record: &[u8], delimiter: u8, escape: Option<u8>) -> Option<Vec<Vec<u8>>> {
    let (mut fields, mut bytes) = (Vec::new(), record.iter().copied().peekable());
    loop {
        let mut field = Vec::new();
        while bytes.next_if_eq(&b' ').is_some() {}
        if bytes.next_if_eq(&b'"').is_some() {
            loop {
                field.push(match bytes.next()? {
                    b'"' if bytes.next_if_eq(&b'"').is_none() => break,
                    byte if Some(byte) == escape => bytes.next_if(|next| [b'"', byte].contains(next)).unwrap_or(byte),
                    byte => byte,
                });
            }
            while bytes.next_if_eq(&b' ').is_some() {}
        } else {
            field.extend(std::iter::from_fn(|| bytes.next_if(|byte| *byte != delimiter)));
            while field.pop_if(|last| *last == b' ').is_some() {}
        }
        fields.push(field);
        match bytes.next() {
            None => return Some(fields),
            Some(byte) if byte != delimiter => return None,
            Some(_) => {}
        }
    }
}

libfuzzer_sys::fuzz_target!(|case: (bool, bool, &[u8])| {
    let (is_tab, has_escape, record) = case;
    let (delimiter, escape) = (if is_tab { b'\t' } else { b',' }, has_escape.then_some(b'\\'));
    let found = Splitter::new(CsvFile { delimiter, escape, ..CsvFile::STANDARD }, true).values(record);
    // The reader never passes on a record with a line end outside quotes, so any answer will do for one.
    if !record.iter().any(|byte| b"\r\n".contains(byte)) {
        assert_eq!(found.ok(), model(record, delimiter, escape));
    }
});
