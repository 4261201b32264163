//! Lists the files of the SDK and the ABI, which the binary carries for `partita new`.

use std::path::Path;
use std::{env, fs, io};

use walkdir::WalkDir;

const ROOT: &str = "../plugin-api";
const CARRIED: [&str; 4] = ["abi/Cargo.toml", "abi/src", "sdk/Cargo.toml", "sdk/src"];

fn main() -> io::Result<()> {
    let mut files = Vec::new();
    for path in CARRIED {
        println!("cargo::rerun-if-changed={ROOT}/{path}");
        for entry in WalkDir::new(Path::new(ROOT).join(path)) {
            let file = entry?.into_path();
            if file.extension().is_some_and(|kind| kind == "rs" || kind == "toml") {
                files.push(file.strip_prefix(ROOT).expect("the walk stays under its root").to_owned());
            }
        }
    }
    files.sort();
    let entry = |file| {
        format!("({file:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{ROOT}/\", {file:?}))),\n")
    };
    let table = format!("&[{}]", files.iter().map(entry).collect::<String>());
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("plugin_api.rs"), table)
}
