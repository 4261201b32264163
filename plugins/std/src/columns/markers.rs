//! A marker such as `NA` is null in a column of text that otherwise holds numbers or times. A job is bound to what the input's
//! first rows show. The run then infers the same from all rows, and the host starts again if they contradict the first.

use partita_sdk::{Column, row};
use partita_table::{Arena, Evidence, Field, Frame};

/// How many of an input's first rows are judged, unless they pass [`SAMPLE_BYTES`] first.
pub const SAMPLE_ROWS: usize = 20_000;
pub const SAMPLE_BYTES: usize = 16 << 20;

/// Gathers the evidence of one split for a column whose markers are taken to be null.
#[derive(Debug)]
pub struct MarkerWatch {
    /// The column's index in the frames.
    pub index: usize,
    pub name: String,
    pub evidence: Evidence,
    /// Whether the result would differ if the column had words: it has had a marker, or it is in the key and sorts by value.
    pub matters: bool,
    /// Whether markers are made null in the frame, since whoever gets the column cannot know that they are.
    pub clears_markers: bool,
}

impl MarkerWatch {
    /// A watch on a column, if its markers are taken to be null.
    pub fn new(index: usize, column: &Column) -> Option<Self> {
        let (name, evidence) = (String::from_utf8_lossy(&column.name).into(), Evidence::default());
        column.null_markers.then_some(Self { index, name, evidence, matters: false, clears_markers: false })
    }

    pub fn see<'a>(&mut self, frame: &mut Frame<'a>, arena: &'a Arena) {
        let rows = frame.rows();
        for field in frame.columns[self.index].fields_mut(rows, arena) {
            match field.bytes {
                [] => {}
                text @ [.., last] if !last.is_ascii_digit() && row::is_null_marker(text) => {
                    self.matters = true;
                    if self.clears_markers {
                        *field = Field::NULL;
                    }
                }
                text => self.evidence.add_text(text),
            }
        }
    }
}
