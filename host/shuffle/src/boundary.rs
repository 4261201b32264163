//! A boundary divides the sorted groups into those before it and those after. It never divides a group.

use super::record::{Group, Rank, Record};

/// Keys in boundaries are shortened to this, since any byte string makes a boundary.
const LONGEST_KEY: usize = 256;

/// The place just before a group, whether or not any record has that group.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Boundary {
    rank: Rank,
    partition: u32,
    key: Option<Box<[u8]>>,
}

impl Boundary {
    /// The boundary before every group of a partition.
    pub fn before_partition(partition: u32) -> Self {
        Self::near((partition, None))
    }

    /// The boundary just before the group, or a little earlier if its key is long. If it is less than another
    /// boundary, then the group is before that other boundary too.
    pub(super) fn near((partition, key): Group) -> Self {
        let key = key.map(|key| &key[..key.len().min(LONGEST_KEY)]);
        Self { rank: Rank::of_group((partition, key)), partition, key: key.map(Box::from) }
    }

    /// The partition that it is in, or at the start of.
    pub fn partition(&self) -> u32 {
        self.partition
    }

    /// The memory that it takes.
    pub(super) fn size(&self) -> usize {
        size_of::<Self>() + self.key.as_deref().map_or(0, <[u8]>::len)
    }

    /// Whether a record is before the boundary. `record` is called only if the ranks are equal.
    #[inline(always)]
    pub(super) fn is_after<'a>(&self, rank: Rank, record: impl FnOnce() -> Record<'a>) -> bool {
        rank < self.rank || rank == self.rank && record().group() < (self.partition, self.key.as_deref())
    }
}
