//! Makes a plugin project that builds and runs as it is, with no checkout of Partita, and keeps its copy of the
//! plugin interface current.

use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::ValueEnum;
use partita_loader::BUILT_IN;
use partita_runtime::console;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;

/// The language of a new plugin.
#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    Rust,
    C,
    Python,
}

/// Each file's path in the project, and its contents.
type Templates = &'static [(&'static str, &'static str)];

macro_rules! templates {
    ($($path:literal from $source:literal,)*) => {
        &[$(($path, include_str!(concat!("../templates/", $source))),)*]
    };
}

const COMMON: Templates = templates! {
    "data/orders.csv" from "common/orders.csv",
    ".gitignore" from "common/gitignore",
};

const COMPILED: Templates = templates! {
    "README.md" from "common/README.md",
    "job.toml" from "common/job.toml",
    "data/visits.txt" from "common/visits.txt",
    "rows.toml" from "common/rows.toml",
};

const PYTHON: Templates = templates! {
    "README.md" from "python/README.md",
    "job.toml" from "python/job.toml",
    "@NAME@.py" from "python/plugin.py",
};

const RUST: Templates = templates! {
    // The template has another name, or `cargo install --git` would take it for one of our packages.
    "Cargo.toml" from "rust/manifest.toml",
    ".cargo/config.toml" from "rust/config.toml",
    "src/lib.rs" from "rust/lib.rs",
    "src/by_column.rs" from "rust/by_column.rs",
};

const C: Templates = templates! {
    "Makefile" from "c/Makefile",
    "plugin.c" from "c/plugin.c",
    "by_column.c" from "c/by_column.c",
    "test.c" from "c/test.c",
};

/// The folder of a project that holds one of the next two.
const VENDORED: &str = "partita";
const SDK: Templates = include!(concat!(env!("OUT_DIR"), "/plugin_api.rs"));
const HEADER: Templates = &[("partita.h", include_str!("../../plugin-api/abi/include/partita.h"))];

/// The files of a project in one language, and the commands that build and test it.
struct ProjectKind {
    templates: Templates,
    /// The SDK or the header, which is copied unchanged into the project's `partita` folder.
    vendored: Templates,
    source: &'static str,
    /// The source of the partitioner that reads rows.
    row_source: &'static str,
    /// A line of the first partitioner.
    breakpoint: &'static str,
    build: &'static str,
    test: &'static str,
    /// Where the build leaves the library.
    library_folder: &'static str,
}

const RUST_PROJECT: ProjectKind = ProjectKind {
    templates: RUST,
    vendored: SDK,
    source: "src/lib.rs",
    row_source: "src/by_column.rs",
    breakpoint: "src/lib.rs:16",
    build: "cargo build --release",
    test: "cargo test",
    library_folder: "target/release",
};

const C_PROJECT: ProjectKind = ProjectKind {
    templates: C,
    vendored: HEADER,
    source: "plugin.c",
    row_source: "by_column.c",
    breakpoint: "plugin.c:46",
    build: "make",
    test: "make test",
    library_folder: "build",
};

/// Makes the project in `folder`, which must be new. After an error, the folder is gone.
pub fn create(folder: PathBuf, language: Language) -> Result<()> {
    let name = plugin_name(&folder)?;
    make_folder(&folder)?;
    let written = match language {
        Language::Rust => write_compiled(&folder, name, &RUST_PROJECT, shared_target_folder()),
        Language::C => write_compiled(&folder, name, &C_PROJECT, None),
        Language::Python => write_templates(&folder, &[COMMON, PYTHON], &[("@NAME@", name)]).map(|()| None),
    };
    let build = written.inspect_err(|_| drop(fs::remove_dir_all(&folder)))?;
    if log::log_enabled!(log::Level::Info) {
        let commands = String::from_iter(
            build.iter().chain(&["partita run job.toml"]).map(|line| format!("    {line}\n")),
        );
        console::tell(&format!(
            "Made the plugin `{name}`. In the folder {}, run:\n\n{commands}",
            text::path(&folder)
        ));
    }
    Ok(())
}

/// Writes a project in Rust or C, and gives the command that builds it.
fn write_compiled(
    folder: &Path,
    name: &str,
    project: &ProjectKind,
    shared_target: Option<String>,
) -> Result<Option<&'static str>> {
    let library_folder =
        if shared_target.is_some() { r#""$CARGO_TARGET_DIR/release""# } else { project.library_folder };
    let plugin_folders = toml::Value::from(
        shared_target.into_iter().chain([project.library_folder.into()]).collect::<Vec<_>>(),
    );
    let placeholders = [
        ("@NAME@", name),
        ("@SOURCE@", project.source),
        ("@ROW_SOURCE@", project.row_source),
        ("@BREAKPOINT@", project.breakpoint),
        ("@FOLDER@", library_folder),
        ("@BUILD@", project.build),
        ("@TEST@", project.test),
        ("@PLUGINS@", &plugin_folders.to_string()),
    ];
    write_templates(folder, &[COMMON, COMPILED, project.templates], &placeholders)?;
    write_vendored(&folder.join(VENDORED), project.vendored).map(|()| Some(project.build))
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

fn write(path: &Path, contents: &str) -> Result<()> {
    make_parents(path)?;
    fs::write(path, contents).cannot("write", path)
}

fn write_templates(folder: &Path, templates: &[Templates], placeholders: &[(&str, &str)]) -> Result<()> {
    let fill = |template: &str| {
        placeholders.iter().fold(template.to_owned(), |text, (from, to)| text.replace(from, to))
    };
    templates
        .iter()
        .copied()
        .flatten()
        .try_for_each(|(path, template)| write(&folder.join(fill(path)), &fill(template)))
}

fn write_vendored(folder: &Path, files: Templates) -> Result<()> {
    files.iter().try_for_each(|(path, contents)| write(&folder.join(path), contents))
}

/// Replaces the copy of the SDK or of the header in `project`. The old one is kept, since it may have been edited.
pub fn upgrade(project: &Path) -> Result<()> {
    let (folder, shown) = (project.join(VENDORED), text::path(&project.join(VENDORED)));
    let files =
        [SDK, HEADER].into_iter().find(|files| folder.join(files[0].0).is_file()).ok_or_else(|| {
            Error::usage(format!("{shown} is no copy of the SDK or of partita.h"))
                .help("name the folder that `partita new` made")
        })?;
    if files
        .iter()
        .all(|(path, contents)| fs::read(folder.join(path)).is_ok_and(|found| found == contents.as_bytes()))
    {
        log::info!("{shown} is up to date");
        return Ok(());
    }
    let new = tempfile::Builder::new()
        .prefix(".partita-")
        .permissions(PermissionsExt::from_mode(0o777))
        .tempdir_in(project);
    let new = new.cannot("create a folder in", project)?;
    write_vendored(new.path(), files)?;
    let mut names = (1..).map(|number| project.join(format!("{VENDORED}.old{number}")));
    let old = names.find(|name| name.symlink_metadata().is_err()).expect("some number is free");
    fs::rename(&folder, &old).cannot("rename", &folder)?;
    fs::rename(new.path(), &folder)
        .inspect_err(|_| drop(fs::rename(&old, &folder)))
        .cannot("replace", &folder)?;
    log::info!("upgraded {shown}: build the plugin again; the old copy is in {}", text::path(&old));
    Ok(())
}
