//! The flags of `partita plugins`.

use std::path::PathBuf;

use partita_runtime::error::Result;

use crate::plugin_list;

#[derive(clap::Args)]
pub struct Args {
    /// Show only this plugin, or this `PLUGIN.COMPONENT`, with its options explained
    name: Option<String>,
    /// Look for plugins in this folder first. Repeatable
    #[arg(long, value_name = "DIR")]
    plugins: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    plugin_list::print(args.name.as_deref(), &args.plugins, args.json)
}
