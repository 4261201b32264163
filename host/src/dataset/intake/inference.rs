//! Adds a field to its column's inferred type, and notes the strays and the shapes of nested values.

use std::collections::BTreeMap;

use partita_std::Stray;
use partita_table::json::Shape;
use partita_table::{Encoding, Field, InferredType};

use crate::dataset::Layout;
use crate::dataset::columns::Inference;

/// Adds a field of `row` that is not null to the inferred type. Unless the row is packed, the field has its escapes. An array or an
/// object, and the field that makes its column text, are `unusual`: that gets the type as it was.
#[inline(always)]
pub(super) fn judge(
    inference: &Inference,
    Field { bytes, encoding }: Field,
    (row, is_packed): (&[u8], bool),
    inferred: &mut InferredType,
    unusual: impl FnOnce(InferredType),
) {
    match (inference, encoding) {
        (Inference::FromJson | Inference::FromText, Encoding::String) => inferred.add_string_or_marker(bytes),
        (_, Encoding::String) | (Inference::FromStrings, _) => inferred.add_string(bytes),
        (Inference::FromJson, _) => {
            inferred.add_json(bytes, row);
            if matches!(bytes, [b'[' | b'{', ..]) && inferred.is_nested() {
                unusual(*inferred);
            }
        }
        _ if inferred.add_usual(bytes, row) => {}
        (Inference::FromNumbers, _) => inferred.add_number(bytes),
        _ if !is_packed && bytes.eq_ignore_ascii_case(br"\\N") => inferred.add_text(&bytes[1..]),
        _ => {
            let before = *inferred;
            inferred.add_text(bytes);
            if inferred.has_text() {
                unusual(before);
            }
        }
    }
}

/// Where the unusual fields of one column are noted.
pub(super) struct Unusual<'a> {
    pub layout: &'a Layout,
    pub column: usize,
    pub shapes: &'a mut BTreeMap<usize, Shape>,
    pub strays: &'a mut Vec<(u32, Stray)>,
    pub marks: &'a mut Vec<u64>,
}

impl Unusual<'_> {
    #[inline(never)]
    pub fn note(&mut self, field: &[u8], record: u32, before: InferredType) {
        let column = &self.layout.columns[self.column];
        if before.is_nested() && self.layout.output.format.is_columnar() {
            self.shapes.entry(self.column).or_default().add(field, self.marks);
        } else if column.null_markers {
            self.strays.push((record, Stray::new(&column.name, field, before)));
        }
    }
}
