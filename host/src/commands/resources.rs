//! The flags that say how much of the machine a run may use.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::builder::RangedU64ValueParser;
use partita_runtime::limits::{MAX_THREADS, MIN_MEMORY};

use crate::machine::Resources;

#[derive(clap::Args)]
pub struct ResourceArgs {
    /// Worker threads [default: the available cores]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_THREADS as u64))]
    threads: Option<usize>,
    /// The memory budget, as in `256MiB` [default: half of the machine's or the container's]
    #[arg(long, value_name = "SIZE", value_parser = memory_budget)]
    memory: Option<u64>,
    /// Put temporary files in this folder [default: beside the output, or else TMPDIR]
    #[arg(long, value_name = "DIR")]
    temp: Option<PathBuf>,
    /// Neither fold nor drop values before the reducer; the output is the same
    #[arg(long)]
    no_combine: bool,
}

impl From<ResourceArgs> for Resources {
    fn from(ResourceArgs { threads, memory, temp, no_combine }: ResourceArgs) -> Self {
        Self { threads, memory, temp, no_combine }
    }
}

fn memory_budget(text: &str) -> Result<u64, String> {
    match text.parse() {
        Ok(ByteSize(bytes)) if bytes >= MIN_MEMORY => Ok(bytes),
        Ok(_) => Err(format!("the least budget is {}", ByteSize(MIN_MEMORY))),
        Err(_) => Err("expected a size, such as 256MiB or 4GiB".into()),
    }
}
