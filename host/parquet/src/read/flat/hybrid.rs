//! Decodes Parquet's hybrid of run lengths and bit packing. Each call gives `None` if the bytes end too soon or make no sense.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use bytes::Bytes;

use crate::read::pages::varint;

/// Numbers are packed in groups of this many.
const GROUP: usize = 8;
/// A word can be loaded from each byte that a number of a group may start in.
const WINDOW: usize = 40;

/// The unread numbers of a page.
pub struct Hybrid {
    bytes: Bytes,
    /// The bits of each number.
    width: usize,
    /// Where the header of the next run is.
    next: usize,
    run: Run,
    /// How many numbers that run still has.
    left: usize,
}

#[derive(Clone, Copy)]
enum Run {
    Repeated(usize),
    /// Numbers that start at this bit.
    Packed(usize),
}

/// So many bytes from `at` on. Zeros stand for those beyond the end.
#[inline(always)]
fn window<const LEN: usize>(bytes: &[u8], at: usize) -> [u8; LEN] {
    let rest = bytes.get(at..).unwrap_or_default();
    rest.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; LEN];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    })
}

impl Hybrid {
    pub fn new(bytes: Bytes, width: u8) -> Option<Self> {
        (width <= 32).then(|| Self { bytes, width: width.into(), next: 0, run: Run::Repeated(0), left: 0 })
    }

    /// Takes at `most` so many numbers of one run, and tells how many.
    #[inline(always)]
    fn take(&mut self, most: usize) -> Option<(Run, usize)> {
        if self.left == 0 {
            let mut rest = self.bytes.get(self.next..)?;
            let header = u32::try_from(varint(&mut rest)?).ok().filter(|header| *header > 1)? as usize;
            let start = self.bytes.len() - rest.len();
            (self.run, self.left, self.next) = if header & 1 == 1 {
                (Run::Packed(8 * start), header / 2 * GROUP, start + header / 2 * self.width)
            } else {
                let stored = rest.get(..self.width.div_ceil(8))?;
                (
                    Run::Repeated(u32::from_le_bytes(window(stored, 0)) as usize),
                    header / 2,
                    start + stored.len(),
                )
            };
        }
        let (run, count) = (self.run, self.left.min(most));
        self.left -= count;
        if let Run::Packed(bit) = &mut self.run {
            *bit += count * self.width;
            (*bit <= 8 * self.bytes.len()).then_some(())?;
        }
        Some((run, count))
    }

    /// The next levels of a column that is not nested, or no bits if none is null.
    pub fn validity(&mut self, count: usize) -> Option<Option<BooleanBuffer>> {
        let mut bits = BooleanBufferBuilder::new(0);
        while bits.len() < count {
            match self.take(count - bits.len())? {
                (Run::Repeated(1), len) if len == count => return Some(None),
                (Run::Repeated(level @ ..=1), len) => bits.append_n(len, level == 1),
                (Run::Repeated(_), _) => return None,
                (Run::Packed(bit), len) => bits.append_packed_range(bit..bit + len, &self.bytes),
            }
        }
        Some(Some(bits.finish()))
    }

    #[inline(always)]
    fn packed_at(&self, bit: usize) -> usize {
        (u64::from_le_bytes(window(&self.bytes, bit / 8)) >> (bit % 8)) as usize & ((1 << self.width) - 1)
    }

    /// Appends the entries of `dictionary` that the next `count` numbers index.
    pub fn look_up<W: Copy>(&mut self, mut count: usize, dictionary: &[W], out: &mut Vec<W>) -> Option<()> {
        while count > 0 {
            let (run, len) = self.take(count)?;
            match run {
                Run::Repeated(index) => out.resize(out.len() + len, *dictionary.get(index)?),
                Run::Packed(bit) => self.look_up_packed(bit, len, dictionary, out)?,
            }
            count -= len;
        }
        Some(())
    }

    #[inline(always)]
    fn look_up_packed<W: Copy>(
        &self,
        bit: usize,
        len: usize,
        dictionary: &[W],
        out: &mut Vec<W>,
    ) -> Option<()> {
        let (width, start, mask) = (self.width, out.len(), (1 << self.width) - 1);
        // A group may start at any number that starts a byte.
        let unaligned = (0..len).take_while(|number| !(bit + number * width).is_multiple_of(8)).count();
        out.resize(start + len, *dictionary.first()?);
        let (head, rest) = out[start..].split_at_mut(unaligned);
        let (groups, tail) = rest.as_chunks_mut::<GROUP>();
        let mut at = (bit + unaligned * width) / 8;
        for group in groups {
            let padded;
            let bytes = match self.bytes.get(at..).and_then(<[u8]>::first_chunk::<WINDOW>) {
                Some(bytes) => bytes,
                None => {
                    padded = window(&self.bytes, at);
                    &padded
                }
            };
            for (number, value) in group.iter_mut().enumerate() {
                let word = u64::from_le_bytes(*bytes[number * width / 8 % 32..].first_chunk()?);
                *value = *dictionary.get((word >> (number * width % 8)) as usize & mask)?;
            }
            at += width;
        }
        let after_groups = len - tail.len();
        for (number, value) in (0..).zip(head).chain((after_groups..).zip(tail)) {
            *value = *dictionary.get(self.packed_at(bit + number * width))?;
        }
        Some(())
    }

    /// Like [`look_up`](Self::look_up), for just the numbers at these rising `places` among them.
    pub fn look_up_some<W: Copy>(
        &mut self,
        (count, mut places): (usize, &[u32]),
        dictionary: &[W],
        out: &mut Vec<W>,
    ) -> Option<()> {
        let mut start = 0;
        while start < count {
            let (run, len) = self.take(count - start)?;
            while let [place, later @ ..] = places
                && let Some(number) = Some(*place as usize - start).filter(|number| *number < len)
            {
                let index = match run {
                    Run::Repeated(index) => index,
                    Run::Packed(bit) => self.packed_at(bit + number * self.width),
                };
                out.push(*dictionary.get(index)?);
                places = later;
            }
            start += len;
        }
        Some(())
    }
}
