//! The `partita` command.

fn main() -> std::process::ExitCode {
    partita::main()
}
