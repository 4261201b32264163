//! Finds where records end.
//!
//! Each function takes `padded`: text that begins at a record's start, and at least [`PADDING`]
//! more bytes of any value.

use super::masks::{self, CHUNK, Kernel, Lanes};
use crate::job::Format;

/// How many bytes may be read past the end of a text.
pub const PADDING: usize = CHUNK;

/// Where the next record starts, given a line end at `text[end]`.
pub fn start_after(text: &[u8], end: usize) -> usize {
    end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 }
}

/// The delimiters after which a quote opens a field. `std.csv` takes no others with `format = "csv"`.
const DELIMITERS: [u8; 4] = *b",;\t|";

/// What CSV's quoting carries from one chunk to the next.
#[derive(Clone, Copy)]
struct Quoting {
    /// All ones inside a quoted field, else zero.
    inside: u64,
    /// 1 if a quote in the next byte would open a field, or be the second of a doubled pair.
    may_open: u64,
}

impl Quoting {
    const AT_RECORD_START: Self = Self { inside: 0, may_open: 1 };

    /// The bytes of the next chunk, which is at `padded[at]`, that are inside quotes.
    #[inline(always)]
    fn quoted(
        &mut self,
        lanes: impl Lanes,
        chunk: &[u8; CHUNK],
        line_ends: u64,
        padded: &[u8],
        at: usize,
    ) -> u64 {
        let separators = lanes.matches(chunk, DELIMITERS) | line_ends;
        let mut quotes = lanes.matches(chunk, *b"\"");
        loop {
            // Suppose that every quote opens or closes. The first that opens in the middle of a
            // field is text, as in `5" nail`: strike it out and try again.
            let quoted = running_parity(quotes) ^ self.inside;
            let before_opening = separators | quotes;
            let mut strays = quotes & quoted & !(before_opening << 1 | self.may_open);
            while strays != 0 && field_is_blank(&padded[..at + strays.trailing_zeros() as usize]) {
                strays &= strays - 1;
            }
            if strays == 0 {
                *self = Self { inside: (quoted >> 63).wrapping_neg(), may_open: before_opening >> 63 };
                return quoted;
            }
            quotes ^= strays & strays.wrapping_neg();
        }
    }
}

/// Whether the field that `text` stops in has only spaces so far, as before the quote of `1, "a"`.
#[cold]
fn field_is_blank(text: &[u8]) -> bool {
    text.iter()
        .rfind(|&&byte| byte != b' ')
        .is_none_or(|byte| DELIMITERS.contains(byte) || b"\n\r".contains(byte))
}

/// Bit `i` is the parity of bits `0..=i`.
#[inline(always)]
fn running_parity(mut bits: u64) -> u64 {
    for shift in [1, 2, 4, 8, 16, 32] {
        bits ^= bits << shift;
    }
    bits
}

#[inline(always)]
fn chunk_at(padded: &[u8], at: usize) -> &[u8; CHUNK] {
    padded[at..].first_chunk().expect("text is padded")
}

/// The bits of a chunk's first `count` bytes.
#[inline(always)]
fn first_bits(count: usize) -> u64 {
    if count < CHUNK { (1 << count) - 1 } else { u64::MAX }
}

/// Lists every record end of a text, a batch at a time.
///
/// Listing them ahead of their use takes the branch that depends on line lengths, which the
/// processor cannot predict, out of the loop over records.
pub struct EndIndex {
    format: Format,
    scanned: usize,
    quoting: Quoting,
    after_line_end: u64,
}

/// A batch of positions of line ends. A CRLF counts at its CR.
pub type Batch = [u32; 512];

impl EndIndex {
    /// Starts at the text's start.
    pub fn new(format: Format) -> Self {
        Self { format, scanned: 0, quoting: Quoting::AT_RECORD_START, after_line_end: 0 }
    }

    /// Stores the next ends of `padded[..len]` and counts them: 0 once there are no more.
    #[inline(never)]
    pub fn next_batch(&mut self, padded: &[u8], len: usize, batch: &mut Batch) -> usize {
        let mut count = 0;
        match self.format {
            Format::Lines => masks::dispatch(Indexing::<false>(self, padded, len, batch, &mut count)),
            Format::Csv => masks::dispatch(Indexing::<true>(self, padded, len, batch, &mut count)),
        }
        count
    }
}

struct Indexing<'a, const CSV: bool>(&'a mut EndIndex, &'a [u8], usize, &'a mut Batch, &'a mut usize);

impl<const CSV: bool> Kernel for Indexing<'_, CSV> {
    #[inline(always)]
    fn run(self, lanes: impl Lanes) {
        let Self(index, padded, len, batch, total) = self;
        let EndIndex { format, mut scanned, mut quoting, mut after_line_end } = *index;
        let mut count = 0;
        for chunk in padded[scanned..len.next_multiple_of(CHUNK)].as_chunks().0 {
            if count > batch.len() - CHUNK {
                break;
            }
            let line_ends = lanes.matches(chunk, *b"\n\r");
            let mut ends = line_ends;
            if line_ends & (line_ends << 1 | after_line_end) != 0 {
                let crs = lanes.matches(chunk, *b"\r");
                let after_cr = u64::from(scanned > 0 && padded[scanned - 1] == b'\r');
                ends &= crs | !(crs << 1 | after_cr);
            }
            after_line_end = line_ends >> 63;
            if CSV {
                ends &= !quoting.quoted(lanes, chunk, line_ends, padded, scanned);
            }
            let slots = &mut batch[count..count + CHUNK];
            count += ends.count_ones() as usize;
            // Four at a time, wanted or not: most chunks then take the same path.
            for four in slots.as_chunks_mut::<4>().0 {
                for slot in four {
                    *slot = scanned as u32 + ends.trailing_zeros();
                    ends &= ends.wrapping_sub(1);
                }
                if ends == 0 {
                    break;
                }
            }
            scanned += CHUNK;
        }
        // The last chunk reaches into the padding.
        while count > 0 && batch[count - 1] as usize >= len {
            count -= 1;
        }
        *index = EndIndex { format, scanned, quoting, after_line_end };
        *total = count;
    }
}

/// Looks for a place to cut a text that is still growing, without scanning any of it twice.
pub struct CutSearch {
    format: Format,
    scanned: usize,
    quoting: Quoting,
    /// Whether the text last searched stops inside quotes.
    pub in_quotes: bool,
}

impl CutSearch {
    /// Starts at the text's start.
    pub fn new(format: Format) -> Self {
        Self { format, scanned: 0, quoting: Quoting::AT_RECORD_START, in_quotes: false }
    }

    /// The first line end of `padded[..len]` at or after `wanted`, or else the last before it.
    /// After `None`, it may be called again with more text.
    pub fn find(&mut self, padded: &[u8], len: usize, wanted: usize) -> Option<usize> {
        if self.format == Format::Csv {
            let mut found = None;
            masks::dispatch(QuotedSearch { search: self, padded, len, wanted, found: &mut found });
            return found;
        }
        let from = std::mem::replace(&mut self.scanned, len);
        let wanted = wanted.clamp(from, len);
        let after = memchr::memchr2(b'\n', b'\r', &padded[wanted..len]).map(|at| wanted + at);
        after.or_else(|| memchr::memrchr2(b'\n', b'\r', &padded[from..wanted]).map(|at| from + at))
    }
}

struct QuotedSearch<'a> {
    search: &'a mut CutSearch,
    padded: &'a [u8],
    len: usize,
    wanted: usize,
    found: &'a mut Option<usize>,
}

impl Kernel for QuotedSearch<'_> {
    #[inline(always)]
    fn run(self, lanes: impl Lanes) {
        let Self { search, padded, len, wanted, found } = self;
        let mut quoting = search.quoting;
        let (mut last_at, mut last_ends) = (0, 0_u64);
        let mut at = search.scanned;
        while at < len {
            let chunk = chunk_at(padded, at);
            let line_ends = lanes.matches(chunk, *b"\n\r");
            let before = quoting;
            let quoted = quoting.quoted(lanes, chunk, line_ends, padded, at);
            let mut ends = line_ends & !quoted;
            if len - at <= CHUNK {
                // The last chunk may be short, so the next search begins with it.
                (search.scanned, search.quoting) = (at, before);
                search.in_quotes = quoted >> (len - at - 1) & 1 == 1;
                ends &= first_bits(len - at);
            }
            if at + CHUNK > wanted {
                let late = ends & !first_bits(wanted.saturating_sub(at));
                if late != 0 {
                    *found = Some(at + late.trailing_zeros() as usize);
                    return;
                }
            }
            (last_at, last_ends) =
                std::hint::select_unpredictable(ends != 0, (at, ends), (last_at, last_ends));
            at += CHUNK;
        }
        *found = last_ends.checked_ilog2().map(|bit| last_at + bit as usize);
    }
}
