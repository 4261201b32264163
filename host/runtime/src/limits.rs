//! The limits beyond which a job is refused. `docs/limits.md` lists these and all others.

pub use partita_std::limits::*;

/// The least memory budget, in bytes.
pub const MIN_MEMORY: u64 = 16 << 20;
/// The most reducers: part files are numbered with five digits.
pub const MAX_REDUCERS: u32 = 100_000;
/// The most `shards`, which are numbered with five digits too.
pub const MAX_SHARDS: u64 = 100_000;
/// The most columns in `partition_by`. Their folders then fit in the longest path that Linux takes.
pub const MAX_PARTITION_COLUMNS: usize = 12;
/// The most worker threads.
pub const MAX_THREADS: usize = 256;
/// The most that `max_record_size` may be, and the largest key, value, order or fold state.
pub const MAX_RECORD_SIZE: u64 = 1 << 30;
/// The largest `split_size`.
pub const MAX_SPLIT_SIZE: u64 = 1 << 30;
/// The largest job file, in bytes.
pub const MAX_JOB_FILE_SIZE: u64 = 4 << 20;
/// How deep a job's tables and lists may nest. The TOML parser stops there too.
pub const MAX_JOB_NESTING: usize = 80;
/// The most counters in one job.
pub const MAX_COUNTERS: usize = 1000;
/// The most named outputs of one split or partition.
pub const MAX_NAMED_OUTPUTS: usize = 256;
/// The longest name of a counter or a named output, in bytes.
pub const MAX_NAME_LEN: usize = 128;
/// The most keys in a partitioner's sample.
pub const MAX_SAMPLE_KEYS: usize = 100_000;
/// The most bytes in the keys of that sample. With longer keys, it has fewer.
pub const MAX_SAMPLE_BYTES: usize = 25 << 20;
/// The longest header, in bytes. It is copied for each split, and divided into names.
pub const MAX_HEADER_SIZE: u64 = 4 << 20;
/// The most `[[step]]` tables of a job.
pub const MAX_STEPS: usize = 100;
