//! Finds a plugin's file from its name.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::is_unrelated_library;
use super::names::{BUILT_IN, plugin_name};
use crate::error::{Error, Result};
use crate::text;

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
        if name.contains('/') {
            let message = format!("`{}` is a path, not a plugin's name", text::printable(name));
            return Err(Error::usage(message).help("put its folder in `plugins = [...]` or `--plugins`"));
        }
        self.files_named(name).next().ok_or_else(|| self.missing(name))
    }

    /// Every file with this plugin name, in the order of the search.
    pub fn files_named(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let files = file_names(name);
        let paths = self
            .folders
            .iter()
            .flat_map(move |folder| files.clone().into_iter().map(|file| folder.join(file)));
        // A dangling link is found and then refused, so that an older copy is never loaded in its place.
        paths.filter(|path| path.symlink_metadata().is_ok())
    }

    /// Every file that is or may be a plugin, with its name: by folder, then by file name.
    pub fn candidates(&self) -> Vec<(String, PathBuf)> {
        let mut found = Vec::new();
        for entries in self.folders.iter().filter_map(|folder| fs::read_dir(folder).ok()) {
            let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
            paths.sort();
            let named = paths.into_iter().filter_map(|path| Some((plugin_name(&path)?.to_owned(), path)));
            found.extend(named.filter(|(_, path)| !is_unrelated_library(path)));
        }
        found
    }

    fn missing(&self, name: &str) -> Error {
        let shown = text::printable(name);
        let file = format!("{DLL_PREFIX}{}{DLL_SUFFIX}", shown.replace('-', "_"));
        let mut message = format!("there is no plugin `{shown}`: {file} is in none of these folders");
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

/// Cargo writes a package's hyphens as underscores in its library's name.
fn file_names(name: &str) -> Vec<String> {
    let mut files = vec![format!("{DLL_PREFIX}{name}{DLL_SUFFIX}"), format!("{name}{DLL_SUFFIX}")];
    files.extend(name.contains('-').then(|| format!("{DLL_PREFIX}{}{DLL_SUFFIX}", name.replace('-', "_"))));
    files
}

fn user_folder() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let data = chosen.or_else(|| Some(env::home_dir()?.join(".local/share")))?;
    Some(data.join("partita/plugins"))
}
