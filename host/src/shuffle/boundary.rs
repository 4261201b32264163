//! A place between groups.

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
    /// Before all of a partition.
    pub fn before_partition(partition: u32) -> Self {
        Self::near((partition, None))
    }

    /// Just before `group`, or a little earlier if its key is long. A boundary that is less than
    /// another was made near a group that is before that other.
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

    /// Whether the record of this rank is before it.
    #[inline(always)]
    pub(super) fn is_after<'a>(&self, rank: Rank, record: impl FnOnce() -> Record<'a>) -> bool {
        rank < self.rank || rank == self.rank && record().group() < (self.partition, self.key.as_deref())
    }
}
