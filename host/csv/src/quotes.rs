//! Finds which bytes of a text are inside quotes, 64 bytes at a time.

use partita_sdk::scan::simd::Lanes;

use crate::CsvFile;

/// Bitmasks of the bytes that matter to quoting, in a window of 64: bit `i` stands for byte `i`.
#[derive(Debug, Clone, Copy)]
pub struct Marks {
    /// The delimiters and the line ends.
    pub separators: u64,
    /// The quote characters.
    pub quotes: u64,
    /// The escape characters.
    pub escapes: u64,
}

/// Tracks quoting through a text that begins at a record's start. Give it every window, in order.
#[derive(Debug, Clone, Copy)]
pub struct Quotes {
    /// The bytes after which a quote opens a field. All four are the same, unless the delimiter is unknown.
    pub delimiters: [u8; 4],
    /// The byte that encloses a field.
    pub quote: u8,
    /// The byte that escapes a quote inside quotes, if the file has one.
    pub escape: Option<u8>,
    /// All ones inside a quoted field, else zero.
    inside: u64,
    /// 1 if a quote in the next byte would open a field, or be the second of a doubled pair.
    may_open: u64,
    /// 1 if the next byte follows an escape.
    escaped: u64,
}

impl Quotes {
    /// Starts at the beginning of a record whose delimiter is any of `delimiters`.
    pub const fn new(delimiters: [u8; 4], quote: u8, escape: Option<u8>) -> Self {
        Self { delimiters, quote, escape, inside: 0, may_open: 1, escaped: 0 }
    }

    /// Starts at the beginning of a record of `file`. It is `None` if the file has no quoting.
    pub fn of(file: CsvFile) -> Option<Self> {
        Some(Self::new([file.delimiter; 4], file.quote?, file.escape))
    }

    /// Whether the text so far stops inside quotes.
    #[inline(always)]
    pub fn is_inside(&self) -> bool {
        self.inside != 0
    }

    /// Goes past 64 bytes that have no quote, and are not inside quotes.
    #[inline(always)]
    pub fn pass_unquoted(&mut self) {
        // If the next window does start with an opening quote, `field_is_blank` finds that by looking back.
        self.may_open = 0;
    }

    /// Goes past the 64 bytes from `text[at]`, and returns a mask of those inside quotes, the opening quote
    /// included. It clears the bits of `marks.quotes` that are ordinary text.
    #[inline(always)]
    pub fn pass(&mut self, lanes: impl Lanes, marks: &mut Marks, text: &[u8], at: usize) -> u64 {
        let (mut quotes, mut escapes) = (marks.quotes & !self.escaped, marks.escapes & !self.escaped);
        self.escaped = 0;
        loop {
            // Suppose that every quote opens or closes. That holds up to the first quote that opens in
            // the middle of a field, or the first escape inside quotes. Correct that one, and try again.
            let quoted = lanes.running_parity(quotes) ^ self.inside;
            let before_opening = marks.separators | quotes;
            let mut strays = quotes & quoted & !(before_opening << 1 | self.may_open);
            while strays != 0 && self.field_is_blank(&text[..at + strays.trailing_zeros() as usize]) {
                strays &= strays - 1;
            }
            let exceptions = strays | escapes & quoted;
            if exceptions == 0 {
                (self.inside, self.may_open) = ((quoted >> 63).wrapping_neg(), before_opening >> 63);
                marks.quotes = quotes;
                return quoted;
            }
            let first = exceptions & exceptions.wrapping_neg();
            if first & strays != 0 {
                quotes ^= first;
            } else {
                (quotes, escapes) = (quotes & !(first << 1), escapes & !(first | first << 1));
                self.escaped = first >> 63;
            }
        }
    }

    /// Whether the field that `text` stops in has only spaces so far, as before the quote of `1, "a"`.
    #[cold]
    fn field_is_blank(&self, text: &[u8]) -> bool {
        let ends_field = |byte: &u8| self.delimiters.contains(byte) || b"\n\r".contains(byte);
        text.iter().rfind(|&byte| *byte != b' ' || ends_field(byte)).is_none_or(ends_field)
    }
}
