//! Help, completions and wrong command lines.

use crate::support::{Sandbox, repository};

#[test]
fn a_wrong_command_line_has_status_2() {
    let sandbox = Sandbox::new();
    sandbox.fails_cleanly(&[], 2).says("Usage: partita");
    sandbox.fails_cleanly(&["completion"], 2).says("'completions'");
    sandbox.fails_cleanly(&["completions", "tcsh"], 2).says("bash");
}

#[test]
fn each_shell_gets_its_completions() {
    for shell in ["bash", "zsh", "fish"] {
        Sandbox::new().partita(&["completions", shell]).succeeds().prints("verbose");
    }
}

#[test]
fn the_reference_is_what_the_code_says() {
    let (sandbox, page) = (Sandbox::new(), std::fs::read_to_string(repository("docs/reference.md")).unwrap());
    assert!(
        sandbox.partita(&["reference"]).succeeds().stdout == page,
        "run `partita reference > docs/reference.md`"
    );
}
