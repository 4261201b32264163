//! A marker such as `NA` is null in a column of text that otherwise holds numbers or times. A job is bound to what the input's
//! first rows show. The run then infers the same from all rows, and the host starts again if they contradict the first.

use partita_sdk::{Column, row};
use partita_table::{Arena, Field, Frame, InferredType};

/// How many of an input's first rows are judged, unless they pass [`SAMPLE_BYTES`] first.
pub const SAMPLE_ROWS: usize = 20_000;
pub const SAMPLE_BYTES: usize = 16 << 20;

/// Infers, over one split, the type of a column whose markers are taken to be null.
#[derive(Debug)]
pub struct MarkerWatch {
    /// The column's index in the frames.
    pub index: usize,
    pub name: String,
    pub inferred: InferredType,
    pub has_markers: bool,
    /// Whether a key sorts by value because of it.
    pub sorts_keys: bool,
    /// Whether markers are made null in the frame, since whoever gets the column cannot know that they are.
    pub clears_markers: bool,
}

impl MarkerWatch {
    /// A watch on a column, if its markers are taken to be null.
    pub fn new(index: usize, column: &Column) -> Option<Self> {
        let (name, inferred) = (String::from_utf8_lossy(&column.name).into(), InferredType::default());
        column.null_markers.then_some(Self {
            index,
            name,
            inferred,
            has_markers: false,
            sorts_keys: false,
            clears_markers: false,
        })
    }

    pub fn see<'a>(&mut self, frame: &mut Frame<'a>, arena: &'a Arena) {
        let (rows, source) = (frame.rows(), frame.source);
        for field in frame.columns[self.index].fields_mut(rows, arena) {
            match field.bytes {
                [] => {}
                text @ [.., last] if !last.is_ascii_digit() && row::is_null_marker(text) => {
                    self.has_markers = true;
                    if self.clears_markers {
                        *field = Field::NULL;
                    }
                }
                text if self.inferred.add_usual(text, source) => {}
                text => self.inferred.add_text(text),
            }
        }
    }
}
