//! Finds a plugin's file from its name.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use partita_runtime::error::{Error, Result};
use partita_runtime::{disk, text};

use super::names::{BUILT_IN, has_version, name_and_version, plugin_name};
use super::{is_unrelated_library, python};

/// The folders that plugins are looked for in. The first that has a name wins.
pub struct SearchPath {
    folders: Vec<PathBuf>,
}

impl SearchPath {
    /// Searches `first`, then `PARTITA_PLUGIN_PATH`, the executable's folder and the user's data folder.
    pub fn new(first: &[PathBuf]) -> Self {
        let listed = env::var_os("PARTITA_PLUGIN_PATH").unwrap_or_default();
        let beside = env::current_exe().ok().and_then(|exe| exe.parent().map(Path::to_path_buf));
        let all = first.iter().cloned().chain(env::split_paths(&listed)).chain(beside).chain(user_folder());
        let mut folders = Vec::new();
        // An empty entry has no absolute form, so a stray colon does not add the working folder.
        for folder in all.filter_map(|folder| folder.canonicalize().or(std::path::absolute(&folder)).ok()) {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        Self { folders }
    }

    /// The folders, absolute and in order.
    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }

    /// The file that a job gets for this plugin name.
    pub fn find(&self, name: &str) -> Result<PathBuf> {
        self.find_version(name, None)
    }

    /// Finds a plugin's file. A pinned `version` picks among files with versions in their names.
    pub fn find_version(&self, name: &str, version: Option<&str>) -> Result<PathBuf> {
        if name.contains('/') {
            let message = format!("`{}` is a path, not a plugin's name", text::printable(name));
            return Err(Error::usage(message).help("put its folder in `plugins = [...]` or `--plugins`"));
        }
        let version_of = |path: &Path| Some(name_and_version(path)?.1?.to_owned());
        let mut files = Vec::from_iter(self.files_named(name));
        if let Some(pinned) = version {
            let is_pinned = |path: &PathBuf| version_of(path).is_some_and(|own| has_version(&own, pinned));
            if let Some(exact) = files.iter().find(|path| version_of(path).as_deref() == version) {
                return Ok(exact.clone());
            } else if files.iter().any(is_pinned) {
                files.retain(is_pinned);
            } else if files.iter().any(|path| version_of(path).is_none()) {
                files.retain(|path| version_of(path).is_none());
            }
        }
        let first = files.first().ok_or_else(|| self.missing(name))?;
        let is_rival = |other: &&PathBuf| {
            other.parent() == first.parent() && version_of(other).is_some() && !is_same_file(other, first)
        };
        match files.iter().find(is_rival) {
            Some(other) => Err(Error::usage(format!(
                "the plugin `{}` may be {} or {}",
                text::printable(name),
                text::path(first),
                text::path(other)
            ))
            .help("choose one with `version` beside `use`, or remove the others")),
            None => Ok(first.clone()),
        }
    }

    /// Tells the user of each other file with this plugin name, since the one that is `used` may be stale.
    pub fn note_shadowed(&self, name: &str, used: &Path) {
        let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
        for other in self.files_named(name).filter(|other| !is_same_file(other, used)) {
            let age = if modified(&other) > modified(used) { ", which is newer" } else { "" };
            let (name, used, other) = (text::printable(name), text::path(used), text::path(&other));
            log::info!("the plugin `{name}` is {used}; it shadows {other}{age}");
        }
    }

    /// Every file with this plugin name, in the order of the search. Those with a version in their name come last.
    pub fn files_named(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let spellings = [name.to_owned(), name.replace('-', "_")];
        let versioned = self.folders.iter().flat_map(|folder| sorted_files(folder)).filter(move |path| {
            name_and_version(path).is_some_and(|(found, version)| {
                version.is_some() && spellings.iter().any(|name| name == found)
            })
        });
        let files = file_names(name);
        let paths = self
            .folders
            .iter()
            .flat_map(move |folder| files.clone().into_iter().map(|file| folder.join(file)));
        // A dangling link is found and then refused, so that an older copy is never loaded in its place.
        paths.filter(|path| path.symlink_metadata().is_ok()).chain(versioned)
    }

    /// Every file that is or may be a plugin, with its name: by folder, then by file name.
    pub fn candidates(&self) -> Vec<(String, PathBuf)> {
        let paths = self.folders.iter().flat_map(|folder| sorted_files(folder));
        let named = paths.filter_map(|path| Some((plugin_name(&path)?.to_owned(), path)));
        named.filter(|(_, path)| !is_unrelated_library(path)).collect()
    }

    fn missing(&self, name: &str) -> Error {
        let shown = text::printable(name);
        let file = format!("{DLL_PREFIX}{}{DLL_SUFFIX}", shown.replace('-', "_"));
        let mut message = format!(
            "there is no plugin `{shown}`: {file} is in none of these folders, nor is {shown}{}",
            python::SUFFIX
        );
        for folder in &self.folders {
            let note = fs::read_dir(folder).err().map(|cause| match cause.kind() {
                io::ErrorKind::NotFound => " (no such folder)".to_owned(),
                other => format!(" ({other})"),
            });
            message += &format!("\n  {}{}", text::path(folder), note.unwrap_or_default());
        }
        let candidates = self.candidates();
        let names = candidates.iter().map(|(name, _)| name.as_str()).chain([BUILT_IN]);
        Error::usage(message).help(match text::nearest(name, names) {
            Some(near) => format!("did you mean `{}`? `partita plugins` lists them", text::printable(near)),
            None => "build it, and name its folder in `plugins = [...]` or with `--plugins`".to_owned(),
        })
    }
}

/// The entries of a folder that are named as a plugin is.
fn sorted_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = paths.filter(|path| plugin_name(path).is_some()).collect();
    paths.sort();
    paths
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one == other
        || matches!([one, other].map(fs::metadata), [Ok(one), Ok(other)] if disk::is_same_file(&one, &other))
}

/// Cargo writes a package's hyphens as underscores in its library's name.
fn file_names(name: &str) -> Vec<String> {
    let mut files = vec![format!("{DLL_PREFIX}{name}{DLL_SUFFIX}"), format!("{name}{DLL_SUFFIX}")];
    files.extend(name.contains('-').then(|| format!("{DLL_PREFIX}{}{DLL_SUFFIX}", name.replace('-', "_"))));
    files.push(format!("{name}{}", python::SUFFIX));
    files
}

fn user_folder() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let data = chosen.or_else(|| Some(env::home_dir()?.join(".local/share")))?;
    Some(data.join("partita/plugins"))
}
