//! The flags of `partita upgrade`.

use std::path::PathBuf;

use partita_runtime::error::Result;

use crate::scaffold;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, as `partita new` made it
    #[arg(default_value = ".")]
    project: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    scaffold::upgrade(&args.project)
}
