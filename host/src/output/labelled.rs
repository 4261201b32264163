//! Buffers text that is bound for many files, and hands it over file by file.

use std::ops::Range;

use partita_runtime::error::Result;

/// Segments of text, each with a label: a key, or the name of an output. One buffer serves every
/// label, so the memory that is kept between uses does not grow with their number.
#[derive(Default)]
pub(super) struct Labelled {
    /// Each segment's label, then its text.
    bytes: Vec<u8>,
    segments: Vec<Segment>,
    gathered: Vec<u8>,
}

struct Segment {
    label: Option<Range<usize>>,
    text: Range<usize>,
}

impl Segment {
    #[inline]
    fn label<'b>(&self, bytes: &'b [u8]) -> Option<&'b [u8]> {
        self.label.clone().map(|label| &bytes[label])
    }
}

impl Labelled {
    /// Whether the latest text has this label.
    #[inline]
    pub fn is_at(&self, label: Option<&[u8]>) -> bool {
        self.segments.last().is_some_and(|last| last.label(&self.bytes) == label)
    }

    /// Gives this label to the text that follows.
    pub fn start(&mut self, label: Option<&[u8]>) {
        self.end_segment();
        let start = self.bytes.len();
        self.bytes.extend_from_slice(label.unwrap_or_default());
        let end = self.bytes.len();
        self.segments.push(Segment { label: label.map(|_| start..end), text: end..end });
    }

    /// The buffer to which the latest label's text is appended.
    #[inline]
    pub fn text(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() + size_of_val(self.segments.as_slice())
    }

    /// Hands over each label once, with all its text in order, and forgets them. Labels that
    /// alternate therefore cost one write each, not one for every record.
    pub fn drain(&mut self, mut write: impl FnMut(Option<&[u8]>, &[u8]) -> Result<()>) -> Result<()> {
        self.end_segment();
        let Self { bytes, segments, gathered } = self;
        segments.sort_by_key(|segment| segment.label(bytes));
        let written = segments.chunk_by(|a, b| a.label(bytes) == b.label(bytes)).try_for_each(|alike| {
            if let [only] = alike {
                return write(only.label(bytes), &bytes[only.text.clone()]);
            }
            gathered.clear();
            alike.iter().for_each(|segment| gathered.extend_from_slice(&bytes[segment.text.clone()]));
            write(alike[0].label(bytes), gathered)
        });
        bytes.clear();
        segments.clear();
        written
    }

    fn end_segment(&mut self) {
        if let Some(last) = self.segments.last_mut() {
            last.text.end = self.bytes.len();
        }
    }
}
