//! A marker such as `NA` is null in a column of text that otherwise holds numbers or times. A job is bound to what the input's
//! first rows show. The run then infers the same from all rows, and the host starts again if they contradict the first.

use partita_sdk::{Column, row};
use partita_table::{Arena, Field, Frame, InferredType, notation};

use super::{RowSink, Stopped, Stray};

/// Infers, over one split, the type of a column whose markers are taken to be null.
#[derive(Debug)]
pub struct MarkerWatch {
    /// The column's index in the frames.
    pub index: usize,
    pub name: String,
    /// The type of the column's fields, apart from any words.
    inferred: InferredType,
    pub has_words: bool,
    pub has_markers: bool,
    /// Whether a key sorts by value because of it.
    pub sorts_keys: bool,
    /// Whether markers are made null in the frame, since whoever gets the column cannot know that they are.
    pub clears_markers: bool,
}

impl MarkerWatch {
    /// A watch on a column, whose first rows have been `inferred`.
    pub fn new(index: usize, column: &Column, inferred: InferredType) -> Self {
        let name = String::from_utf8_lossy(&column.name).into();
        Self {
            index,
            name,
            inferred,
            has_markers: false,
            sorts_keys: false,
            clears_markers: false,
            has_words: false,
        }
    }

    pub fn see<'a>(
        &mut self,
        frame: &mut Frame<'a>,
        arena: &'a Arena,
        sink: &mut dyn RowSink,
    ) -> Result<(), Stopped> {
        let (rows, source) = (frame.rows(), frame.source);
        for (field, id) in frame.columns[self.index].fields_mut(rows, arena).iter_mut().zip(&frame.ids) {
            match field.bytes {
                [] => {}
                text @ [.., last] if !last.is_ascii_digit() && row::is_null_marker(text) => {
                    self.has_markers = true;
                    if self.clears_markers {
                        *field = Field::NULL;
                    }
                }
                text if self.inferred.add_usual(text, source) => {}
                text => self.see_other(text, *id, sink)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn see_other(&mut self, text: &[u8], record: u32, sink: &mut dyn RowSink) -> Result<(), Stopped> {
        let mut inferred = self.inferred;
        inferred.add_text(text);
        if !inferred.has_text() {
            self.inferred = inferred;
            return Ok(());
        } else if !std::mem::replace(&mut self.has_words, true) {
            sink.note_stray(record, Stray::new(self.name.as_bytes(), text, self.inferred));
        }
        if notation::is_other_value(text) { sink.contradict(&self.name) } else { Ok(()) }
    }
}
