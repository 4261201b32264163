//! `partita completions` prints a completion script for a shell.

use clap::CommandFactory;
use clap_complete::Shell;
use partita_runtime::console;
use partita_runtime::error::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "partita", &mut script);
    console::print(script)
}
