//! Any bytes divide into fields, and those pack into a row that gives them back.
#![no_main]

use partita_table::{Encoding, Field, Stripe, packed, sparse};

fn parts<'a>(row: &'a [u8]) -> Vec<(&'a [u8], Encoding)> {
    packed::fields(row).map(|Field { bytes, encoding }| (bytes, encoding)).collect()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert!(packed::elements(bytes).count() <= bytes.len());
    let mut row = Vec::new();
    packed::fields(bytes).for_each(|field| packed::push_near(field, bytes, &mut row));
    assert_eq!(parts(&row), parts(bytes));
    assert!(sparse::fields(bytes).into_iter().flatten().count() <= bytes.len());
    let stripe = Stripe::of(bytes);
    stripe.slice(stripe.rows().min(1)..stripe.rows().min(9)).for_each_row(|row| assert!(row.len() <= 6 * bytes.len()));
});
