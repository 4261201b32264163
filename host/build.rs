//! Lists the files of the SDK and the ABI, which the binary carries for `partita new`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const ROOT: &str = "../plugin-api";
const CARRIED: [&str; 4] = ["abi/Cargo.toml", "abi/src", "sdk/Cargo.toml", "sdk/src"];

fn main() -> io::Result<()> {
    let mut files = Vec::new();
    for path in CARRIED {
        println!("cargo::rerun-if-changed={ROOT}/{path}");
        list(Path::new(path), &mut files)?;
    }
    files.sort();
    let entry = |file| {
        format!("({file:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{ROOT}/\", {file:?}))),\n")
    };
    let table = format!("&[{}]", files.iter().map(entry).collect::<String>());
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("plugin_api.rs"), table)
}

fn list(path: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    let source = Path::new(ROOT).join(path);
    if source.is_dir() {
        for entry in fs::read_dir(source)? {
            list(&path.join(entry?.file_name()), files)?;
        }
    } else if path.extension().is_some_and(|kind| kind == "rs" || kind == "toml") {
        files.push(path.to_owned());
    }
    Ok(())
}
