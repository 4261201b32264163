//! Makes a plugin project that builds and runs as it is, with no checkout of Partita.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::ValueEnum;

use crate::error::{Error, IoContext, Result};
use crate::plugin::BUILT_IN;
use crate::report::console;
use crate::text;

/// The language of a new plugin.
#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    Rust,
    C,
}

/// Each file's path in the project, and its contents.
type Files = &'static [(&'static str, &'static str)];

macro_rules! templates {
    ($($path:literal from $source:literal,)*) => {
        &[$(($path, include_str!(concat!("../templates/", $source))),)*]
    };
}

const COMMON: Files = templates! {
    "README.md" from "common/README.md",
    "job.toml" from "common/job.toml",
    "data/visits.txt" from "common/visits.txt",
    ".gitignore" from "common/gitignore",
};

const RUST: Files = templates! {
    // The template has another name, or `cargo install --git` would take it for one of our packages.
    "Cargo.toml" from "rust/manifest.toml",
    ".cargo/config.toml" from "rust/config.toml",
    "src/lib.rs" from "rust/lib.rs",
};

const C: Files = templates! {
    "Makefile" from "c/Makefile",
    "plugin.c" from "c/plugin.c",
    "test.c" from "c/test.c",
};

const SDK: Files = include!(concat!(env!("OUT_DIR"), "/plugin_api.rs"));
const HEADER: Files = &[("partita.h", include_str!("../../plugin-api/abi/include/partita.h"))];

/// The files of a project in one language, and the commands that build and test it.
struct ProjectKind {
    templates: Files,
    /// The SDK or the header, which is copied unchanged into the project's `partita` folder.
    vendored: Files,
    source: &'static str,
    build: &'static str,
    test: &'static str,
    /// Where the build leaves the library.
    library_folder: &'static str,
}

const RUST_PROJECT: ProjectKind = ProjectKind {
    templates: RUST,
    vendored: SDK,
    source: "src/lib.rs",
    build: "cargo build --release",
    test: "cargo test",
    library_folder: "target/release",
};

const C_PROJECT: ProjectKind = ProjectKind {
    templates: C,
    vendored: HEADER,
    source: "plugin.c",
    build: "make",
    test: "make test",
    library_folder: "build",
};

/// Makes the project in `folder`, which must be new. After an error, the folder is gone.
pub fn create(folder: PathBuf, language: Language) -> Result<()> {
    let name = plugin_name(&folder)?;
    let (project, shared_target) = match language {
        Language::Rust => (RUST_PROJECT, shared_target_folder()),
        Language::C => (C_PROJECT, None),
    };
    let plugin_folders = toml::Value::from(
        shared_target.into_iter().chain([project.library_folder.into()]).collect::<Vec<_>>(),
    );
    let placeholders = [
        ("@NAME@", name),
        ("@SOURCE@", project.source),
        ("@BUILD@", project.build),
        ("@TEST@", project.test),
        ("@PLUGINS@", &plugin_folders.to_string()),
    ];
    make_folder(&folder)?;
    write_project(&folder, &project, &placeholders).inspect_err(|_| drop(fs::remove_dir_all(&folder)))?;
    if log::log_enabled!(log::Level::Info) {
        let (shown, build) = (text::path(&folder), project.build);
        console::tell(&format!("Made the plugin `{name}`. In the folder {shown}, run:\n\n"));
        console::tell(&format!("    {build}\n    partita run job.toml\n"));
    }
    Ok(())
}

/// The folder's last component, if that is valid as a package's, a library's and a plugin's name.
fn plugin_name(folder: &Path) -> Result<&str> {
    let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(is_allowed) {
        let shown = text::path(folder.file_name().map_or(folder, Path::new));
        return Err(Error::usage(format!("`{shown}` cannot be a plugin's name"))
            .help("start with a letter, and use only ASCII letters, digits, `-` and `_`"));
    }
    if [BUILT_IN, "partita-sdk", "partita-abi"].contains(&name.replace('_', "-").as_str()) {
        return Err(Error::usage(format!("the name `{name}` is Partita's own")).help("choose another"));
    }
    Ok(name)
}

/// Where Cargo puts the library if `CARGO_TARGET_DIR` is set. No setting of the project can override it.
fn shared_target_folder() -> Option<String> {
    env::var("CARGO_TARGET_DIR").ok().filter(|target| !target.is_empty()).map(|target| target + "/release")
}

fn make_folder(folder: &Path) -> Result<()> {
    make_parents(folder)?;
    match fs::create_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
            Err(Error::usage(format!("{} exists already", text::path(folder))).help("choose another name"))
        }
        made => made.cannot("make", folder),
    }
}

fn make_parents(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).cannot("make", parent))
}

fn write_project(folder: &Path, project: &ProjectKind, placeholders: &[(&str, &str)]) -> Result<()> {
    let write = |path: PathBuf, contents: &str| {
        make_parents(&path)?;
        fs::write(&path, contents).cannot("write", &path)
    };
    for (path, template) in COMMON.iter().chain(project.templates) {
        let filled =
            placeholders.iter().fold((*template).to_owned(), |text, (from, to)| text.replace(from, to));
        write(folder.join(path), &filled)?;
    }
    project
        .vendored
        .iter()
        .try_for_each(|(path, contents)| write(folder.join("partita").join(path), contents))
}
