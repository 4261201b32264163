//! Any text is an expression or a mistake, and any fields give a value or an error.
#![no_main]

use partita_sql::{Found, Name, Scope, Type, Value, Wanted};
use partita_table::{Arena, Field};

const TYPES: [Type; 6] = [Type::Untyped, Type::Number, Type::Double, Type::Date, Type::Timestamp, Type::Json];

/// The columns `a` to `f`.
struct Letters;

impl Scope for Letters {
    fn column(&mut self, name: &Name) -> partita_sdk::Result<Option<Found>> {
        let index = ["a", "b", "c", "d", "e", "f"].iter().position(|letter| *letter == name.dotted());
        Ok(index.map(|index| Found { index, column: TYPES[index].column(b"column") }))
    }

    fn names(&self) -> Vec<String> {
        vec!["a".into()]
    }
}

libfuzzer_sys::fuzz_target!(|case: &str| {
    let (text, rest) = case.split_once(';').unwrap_or((case, ""));
    let (mut fields, arena) = ([Field::NULL; TYPES.len()], Arena::default());
    fields.iter_mut().zip(rest.split(';')).for_each(|(field, text)| *field = Field::text(text.as_bytes()));
    match partita_sql::parse(text).and_then(|parsed| partita_sql::compile(&parsed.syntax, Wanted::Any, &mut Letters)) {
        Err(mistake) => assert!(mistake.in_option("where", text).message().ends_with('^')),
        Ok(expression) => {
            let (Ok(value), mut packed) = (expression.eval(&fields[..], &arena), Vec::new()) else { return };
            value.pack(&mut packed);
            assert_eq!(Value::unpack(&packed).to_string(), value.to_string());
        }
    }
});
