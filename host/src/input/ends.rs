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

/// The bits of a chunk's first `count` bytes.
#[inline(always)]
fn first_bits(count: usize) -> u64 {
    if count < CHUNK { (1 << count) - 1 } else { u64::MAX }
}

/// Lists every record end of a text, a batch at a time.
///
/// Listing them ahead of their use takes the branch that depends on line lengths, which the
/// processor cannot predict, out of the loop over records.
pub struct EndIndex<'a> {
    scanned: usize,
    /// For CSV, what [`EndSearch::into_line_ends`] gave, so that quotes are followed only once.
    line_ends: Option<&'a [u64]>,
    after_line_end: u64,
}

/// The offsets of some line ends. A CRLF is listed at its CR.
pub type Batch = [u32; 512];

impl<'a> EndIndex<'a> {
    pub fn new(line_ends: Option<&'a [u64]>) -> Self {
        Self { scanned: 0, line_ends, after_line_end: 0 }
    }

    /// Fills `batch` with the next record ends in `padded[..len]`, and returns how many: 0 when none is left.
    #[inline(never)]
    pub fn next_batch(&mut self, padded: &[u8], len: usize, batch: &mut Batch) -> usize {
        simd::dispatch(Indexing(self, padded, len, batch))
    }
}

struct Indexing<'a, 'b>(&'a mut EndIndex<'b>, &'a [u8], usize, &'a mut Batch);

impl Kernel for Indexing<'_, '_> {
    type Output = usize;

    #[inline(always)]
    fn run(self, lanes: impl Lanes) -> usize {
        let Self(index, padded, len, batch) = self;
        let EndIndex { mut scanned, line_ends: known, mut after_line_end } = *index;
        let mut count = 0;
        for chunk in padded[scanned..len.next_multiple_of(CHUNK)].as_chunks().0 {
            if count > batch.len() - CHUNK {
                break;
            }
            let line_ends = match known {
                Some(known) => known.get(scanned / CHUNK).copied().unwrap_or(0),
                None => lanes.matches(chunk, *b"\n\r"),
            };
            let mut ends = line_ends;
            if line_ends & (line_ends << 1 | after_line_end) != 0 {
                let crs = lanes.matches(chunk, *b"\r");
                let after_cr = u64::from(scanned > 0 && padded[scanned - 1] == b'\r');
                ends &= crs | !(crs << 1 | after_cr);
            }
            after_line_end = line_ends >> 63;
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
        *index = EndIndex { scanned, line_ends: known, after_line_end };
        count
    }
}

/// Finds a record end at which to end a block, in a text that is still growing. It scans no text twice.
pub struct EndSearch {
    scanned: usize,
    quotes: Option<Quotes>,
    /// For CSV, a bit for each line end outside quotes in the text that has been scanned.
    line_ends: Vec<u64>,
    /// Whether the text last searched stops inside quotes.
    pub in_quotes: bool,
}

impl EndSearch {
    pub fn new(quotes: Option<Quotes>) -> Self {
        Self { scanned: 0, quotes, line_ends: Vec::new(), in_quotes: false }
    }

    /// For CSV, the line ends outside quotes, at least up to the one that was found.
    pub fn into_line_ends(self) -> Option<Vec<u64>> {
        self.quotes.map(|_| self.line_ends)
    }

    /// The first line end of `padded[..len]` at or after `wanted`, or else the last before it.
    /// After `None`, it may be called again with more text.
    pub fn find(&mut self, padded: &[u8], len: usize, wanted: usize) -> Option<usize> {
        if let Some(quotes) = self.quotes {
            return simd::dispatch(QuotedSearch { search: self, quotes, padded, len, wanted });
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
}

impl Kernel for QuotedSearch<'_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run(self, lanes: impl Lanes) -> Option<usize> {
        let Self { search, mut quotes, padded, len, wanted } = self;
        let (first, last) = (search.scanned / CHUNK, len.checked_sub(1)? / CHUNK);
        search.line_ends.resize(last + 1, 0);
        let (chunks, mut quiet) = (&padded.as_chunks().0[first..=last], 0);
        let (last_ends, earlier_ends) = search.line_ends[first..].split_last_mut()?;
        for (index, (ends, chunk)) in earlier_ends.iter_mut().zip(chunks).enumerate() {
            *ends =
                unquoted_line_ends(&mut quotes, &mut quiet, lanes, chunk, padded, (first + index) * CHUNK).0;
        }
        // The last chunk may be short, so the next search begins with it.
        (search.scanned, search.quotes) = (last * CHUNK, Some(quotes));
        let (ends, quoted) =
            unquoted_line_ends(&mut quotes, &mut quiet, lanes, &chunks[last - first], padded, last * CHUNK);
        *last_ends = ends & first_bits(len - last * CHUNK);
        search.in_quotes = quoted >> ((len - 1) % CHUNK) & 1 == 1;

        let chunks = |from| (from..last + 1).map(|index| (index * CHUNK, search.line_ends[index]));
        let late = |(at, ends): (usize, u64)| {
            let late = ends & !first_bits(wanted.saturating_sub(at));
            (late != 0).then(|| at + late.trailing_zeros() as usize)
        };
        let after = chunks(first.max(wanted / CHUNK)).find_map(late);
        after.or_else(|| chunks(first).rev().find_map(|(at, ends)| Some(at + ends.checked_ilog2()? as usize)))
    }
}

/// The line ends outside quotes in the chunk at `padded[at]`, and the bytes inside quotes. `quiet` counts the
/// chunks since the last quote.
#[inline(always)]
fn unquoted_line_ends(
    quotes: &mut Quotes,
    quiet: &mut u32,
    lanes: impl Lanes,
    chunk: &[u8; CHUNK],
    padded: &[u8],
    at: usize,
) -> (u64, u64) {
    let (line_ends, found) = (lanes.matches(chunk, *b"\n\r"), lanes.matches(chunk, [quotes.quote]));
    // The shortcut waits for a few quiet chunks, since a branch on each one's quotes cannot be predicted.
    *quiet = std::hint::select_unpredictable(found == 0, *quiet + 1, 0);
    if *quiet > 8 && !quotes.is_inside() {
        quotes.pass_unquoted();
        return (line_ends, 0);
    }
    let delimiters = match quotes.delimiters {
        [one, other, ..] if one == other => lanes.matches(chunk, [one]),
        any => lanes.matches(chunk, any),
    };
    let escapes = quotes.escape.map_or(0, |escape| lanes.matches(chunk, [escape]));
    let quoted = quotes.pass(
        lanes,
        &mut Marks { separators: delimiters | line_ends, quotes: found, escapes },
        padded,
        at,
    );
    (line_ends & !quoted, quoted)
}
