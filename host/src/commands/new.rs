//! The flags of `partita new`.

use std::path::PathBuf;

use partita_runtime::error::Result;

use crate::scaffold::{self, Language};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make. Its last part is the plugin's name
    name: PathBuf,
    /// The plugin's language: rust, c or python
    #[arg(long, value_enum, default_value_t = Language::Rust, ignore_case = true, hide_possible_values = true)]
    lang: Language,
}

pub fn run(args: Args) -> Result<()> {
    scaffold::create(args.name, args.lang)
}
