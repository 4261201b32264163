//! Counts physical lines. A line ends at an LF, a CR or a CRLF.

/// The number of the line that a text has been read up to.
#[derive(Debug, Clone, Copy)]
pub struct LineCounter {
    /// The line's number, from 1.
    pub line: u64,
    after_cr: bool,
}

impl LineCounter {
    pub const START: Self = Self { line: 1, after_cr: false };

    /// The counter at the start of this line.
    pub fn at(line: u64) -> Self {
        Self { line, ..Self::START }
    }

    /// The counter once `text` has been read too.
    #[must_use]
    pub fn after(self, text: &[u8]) -> Self {
        let Some(&last) = text.last() else { return self };
        let lfs = memchr::memchr_iter(b'\n', text).count() - usize::from(self.after_cr && text[0] == b'\n');
        let lone_crs = memchr::memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n')).count();
        Self { line: self.line + (lfs + lone_crs) as u64, after_cr: last == b'\r' }
    }
}
