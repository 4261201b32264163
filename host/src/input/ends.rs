//! Finds where records end, with SIMD scans.
//!
//! Each function takes `padded`: text that begins at a record's start, and at least [`PADDING`] more bytes of
//! any value. A text that has [`Quotes`] is CSV, in which a line end inside quotes does not end a record.

use partita_csv::{Marks, Quotes};
use partita_sdk::scan::simd::{self, CHUNK, Kernel, Lanes};

/// How many bytes may be read past the end of a text.
pub const PADDING: usize = CHUNK;

/// Where the next record starts, given a line end at `text[end]`.
pub fn start_after(text: &[u8], end: usize) -> usize {
    end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 }
}

/// Returns a bit for each byte that is inside quotes in the next chunk, which starts at `padded[at]`.
#[inline(always)]
fn quoted(quotes: &mut Quotes, lanes: impl Lanes, line_ends: u64, padded: &[u8], at: usize) -> u64 {
    let chunk = chunk_at(padded, at);
    let found = lanes.matches(chunk, [quotes.quote]);
    if found == 0 && !quotes.is_inside() {
        quotes.pass_unquoted();
        return 0;
    }
    let separators = lanes.matches(chunk, quotes.delimiters) | line_ends;
    let escapes = quotes.escape.map_or(0, |escape| lanes.matches(chunk, [escape]));
    quotes.pass(&mut Marks { separators, quotes: found, escapes }, padded, at)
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
    scanned: usize,
    quotes: Option<Quotes>,
    after_line_end: u64,
}

/// The offsets of some line ends. A CRLF is listed at its CR.
pub type Batch = [u32; 512];

impl EndIndex {
    pub fn new(quotes: Option<Quotes>) -> Self {
        Self { scanned: 0, quotes, after_line_end: 0 }
    }

    /// Fills `batch` with the next record ends in `padded[..len]`, and returns how many: 0 when none is left.
    #[inline(never)]
    pub fn next_batch(&mut self, padded: &[u8], len: usize, batch: &mut Batch) -> usize {
        let mut count = 0;
        match self.quotes {
            None => simd::dispatch(Indexing::<false>(self, padded, len, batch, &mut count)),
            Some(_) => simd::dispatch(Indexing::<true>(self, padded, len, batch, &mut count)),
        }
        count
    }
}

struct Indexing<'a, const CSV: bool>(&'a mut EndIndex, &'a [u8], usize, &'a mut Batch, &'a mut usize);

impl<const CSV: bool> Kernel for Indexing<'_, CSV> {
    type Output = ();

    #[inline(always)]
    fn run(self, lanes: impl Lanes) {
        let Self(index, padded, len, batch, total) = self;
        let EndIndex { mut scanned, mut quotes, mut after_line_end } = *index;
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
            if CSV && let Some(quotes) = &mut quotes {
                ends &= !quoted(quotes, lanes, line_ends, padded, scanned);
            }
            let slots = &mut batch[count..count + CHUNK];
            count += ends.count_ones() as usize;
            // Slots are filled four at a time, needed or not, so that most chunks take the same branches.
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
        *index = EndIndex { scanned, quotes, after_line_end };
        *total = count;
    }
}

/// Finds a record end at which to end a block, in a text that is still growing. It scans no text twice.
pub struct EndSearch {
    scanned: usize,
    quotes: Option<Quotes>,
    /// Whether the text last searched stops inside quotes.
    pub in_quotes: bool,
}

impl EndSearch {
    pub fn new(quotes: Option<Quotes>) -> Self {
        Self { scanned: 0, quotes, in_quotes: false }
    }

    /// The first line end of `padded[..len]` at or after `wanted`, or else the last before it.
    /// After `None`, it may be called again with more text.
    pub fn find(&mut self, padded: &[u8], len: usize, wanted: usize) -> Option<usize> {
        if let Some(quotes) = self.quotes {
            let mut found = None;
            simd::dispatch(QuotedSearch { search: self, quotes, padded, len, wanted, found: &mut found });
            return found;
        }
        let from = std::mem::replace(&mut self.scanned, len);
        let wanted = wanted.clamp(from, len);
        let after = memchr::memchr2(b'\n', b'\r', &padded[wanted..len]).map(|at| wanted + at);
        after.or_else(|| memchr::memrchr2(b'\n', b'\r', &padded[from..wanted]).map(|at| from + at))
    }
}

struct QuotedSearch<'a> {
    search: &'a mut EndSearch,
    quotes: Quotes,
    padded: &'a [u8],
    len: usize,
    wanted: usize,
    found: &'a mut Option<usize>,
}

impl Kernel for QuotedSearch<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self, lanes: impl Lanes) {
        let Self { search, mut quotes, padded, len, wanted, found } = self;
        let (mut last_at, mut last_ends) = (0, 0_u64);
        let mut at = search.scanned;
        while at < len {
            let chunk = chunk_at(padded, at);
            let line_ends = lanes.matches(chunk, *b"\n\r");
            let before = quotes;
            let quoted = quoted(&mut quotes, lanes, line_ends, padded, at);
            let mut ends = line_ends & !quoted;
            if len - at <= CHUNK {
                // The last chunk may be short, so the next search begins with it.
                (search.scanned, search.quotes) = (at, Some(before));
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
