//! A parcel holds the records that a worker hands to the [bypass](super::Bypass) together. They are of one split, and in order.

const WORD: usize = size_of::<u64>();

/// Each record has its position, the lengths of its key and its rows, and then those.
#[derive(Default)]
pub struct Parcel(Vec<u8>);

impl Parcel {
    /// An empty one with room for a few more bytes than this has, so that it need not be copied as it grows.
    pub(super) fn like(&self) -> Self {
        Self(Vec::with_capacity(self.len() + self.len() / 8))
    }

    #[inline]
    pub fn push(&mut self, position: u64, key: &[u8], rows: &[u8]) {
        self.0.extend_from_slice(
            [position, key.len() as u64, rows.len() as u64].map(u64::to_le_bytes).as_flattened(),
        );
        self.0.extend_from_slice(key);
        self.0.extend_from_slice(rows);
    }

    /// The position, the key and the rows of each record.
    pub fn records(&self) -> impl Iterator<Item = (u64, &[u8], &[u8])> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let [position, key, rows] =
                rest.split_off(..3 * WORD)?.as_chunks().0.first_chunk()?.map(u64::from_le_bytes);
            Some((position, rest.split_off(..key as usize)?, rest.split_off(..rows as usize)?))
        })
    }

    /// The position of its first record, unless it is empty.
    pub(super) fn position(&self) -> Option<u64> {
        self.records().next().map(|(position, ..)| position)
    }

    /// Its size in bytes.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }
}
