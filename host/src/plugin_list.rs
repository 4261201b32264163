//! Lists the plugins on the search path. Each is loaded in a worker process of its own, so a broken one is
//! listed as broken and harms no other.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use partita_loader::{BUILT_IN, ComponentInfo, Library, PluginInfo, SearchPath, is_python, outline};
use partita_runtime::console;
use partita_runtime::error::{Error, Kind, Result};
use partita_runtime::{supervisor, text};
use serde::Serialize;

/// A library that takes longer to load is listed as broken.
const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Serialize)]
struct Listing {
    folders: Vec<String>,
    plugins: Vec<ListedPlugin>,
}

#[derive(Serialize)]
struct ListedPlugin {
    name: String,
    /// `None` for the built-in plugin.
    path: Option<String>,
    #[serde(flatten)]
    status: LoadStatus,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum LoadStatus {
    Ok(PluginInfo),
    Broken {
        reason: String,
        help: Option<String>,
    },
    /// Another plugin of this name comes first, so this one is not loaded. `by` is that plugin's file, or
    /// `None` for the built-in plugin.
    Shadowed {
        by: Option<String>,
    },
}

/// Prints every plugin, or the plugin or component with this `name`. `folders` are searched first.
pub fn print(name: Option<&str>, folders: &[PathBuf], as_json: bool) -> Result<()> {
    let search = SearchPath::new(folders);
    let wanted = name.map(|name| match name.split_once('.') {
        Some((plugin, component)) => (plugin, Some(component)),
        None => (name, None),
    });
    let mut plugins = Vec::new();
    for (name, path) in files(&search, wanted.map(|(plugin, _)| plugin))? {
        // Python runs only if it is named.
        let status = match path.as_deref().filter(|path| wanted.is_none() && is_python(path)).map(outline) {
            Some(Ok(None)) => continue,
            Some(Ok(Some(info))) if search.find(&name).ok() == path => LoadStatus::Ok(info),
            Some(Err(error)) => LoadStatus::Broken { reason: error.message.clone(), help: None },
            _ => inspect(&search, &name, path.as_deref())?,
        };
        plugins.push(ListedPlugin {
            name: text::printable(name),
            path: path.as_deref().map(text::path),
            status,
        });
    }
    if let (Some((_, Some(component))), LoadStatus::Ok(info)) = (wanted, &mut plugins[0].status) {
        info.component(component)?;
        info.components.retain(|one| one.name == component);
    }
    let listing =
        Listing { folders: search.folders().iter().map(|path| text::path(path)).collect(), plugins };
    console::print(match as_json {
        true => serde_json::to_string_pretty(&listing).expect("a listing is plain data") + "\n",
        false => listing.render(wanted.is_some()),
    })?;
    match &listing.plugins[0] {
        ListedPlugin { name, status: LoadStatus::Broken { .. }, .. } => {
            Err(Error::failed(format!("`{name}` is broken")))
        }
        _ => Ok(()),
    }
}

/// The name and file of every plugin, or of every one called `name`. The first is the built-in plugin, or
/// the one that a job would get for `name`.
fn files(search: &SearchPath, name: Option<&str>) -> Result<Vec<(String, Option<PathBuf>)>> {
    let first = match name {
        None | Some(BUILT_IN) => (BUILT_IN.to_owned(), None),
        Some(name) => (name.to_owned(), Some(search.find(name)?)),
    };
    let paths = match name {
        Some(name) => search.files_named(name).map(|path| (name.to_owned(), path)).collect(),
        None => search.candidates(),
    };
    let rest = paths.into_iter().map(|(name, path)| (name, Some(path))).filter(|(_, path)| *path != first.1);
    Ok([first.clone()].into_iter().chain(rest).collect())
}

/// Loads a plugin, unless it is shadowed. Only an interruption is an error.
fn inspect(search: &SearchPath, name: &str, path: Option<&Path>) -> Result<LoadStatus> {
    let used = match (name != BUILT_IN).then(|| search.find(name)).transpose() {
        Ok(used) => used,
        Err(error) => {
            return Ok(LoadStatus::Broken { reason: error.message.clone(), help: error.help.clone() });
        }
    };
    if used.as_deref() != path {
        return Ok(LoadStatus::Shadowed { by: used.as_deref().map(text::path) });
    }
    let options = supervisor::Options { time_limit: Some(TIME_LIMIT), ..Default::default() };
    let load = || Ok(path.map_or_else(Library::built_in, Library::load).map(|library| library.info.clone()));
    match supervisor::supervise(options, load) {
        Ok(Ok(info)) => Ok(LoadStatus::Ok(info)),
        Ok(Err(error)) => Ok(LoadStatus::Broken { reason: error.message.clone(), help: error.help.clone() }),
        Err(error) if matches!(error.kind, Kind::Interrupted(_)) => Err(error),
        Err(crash) => Ok(LoadStatus::Broken { reason: crash.message.clone(), help: None }),
    }
}

impl Listing {
    fn render(&self, in_full: bool) -> String {
        let mut blocks: Vec<_> = self.plugins.iter().map(|plugin| plugin.render(in_full)).collect();
        if !in_full {
            let folders = self.folders.join("\n  ");
            blocks.push(format!("Looked in:\n  {folders}\n`partita plugins NAME` explains the options.\n"));
        }
        blocks.join("\n")
    }
}

impl ListedPlugin {
    fn render(&self, in_full: bool) -> String {
        let (name, path) = (&self.name, self.path.as_deref().unwrap_or("built in"));
        let info = match &self.status {
            LoadStatus::Ok(info) => info,
            LoadStatus::Shadowed { by } => {
                let by = by.as_deref().unwrap_or("the built-in plugin");
                return format!("{name} ({path})\n  shadowed by {by}\n");
            }
            LoadStatus::Broken { reason, help } => {
                let help = help.as_ref().map(|help| format!("  help: {help}\n")).unwrap_or_default();
                let reason = reason.replace(&format!("cannot load plugin {path}: "), "").replace('\n', "; ");
                return format!("{name} ({path})\n  broken: {reason}\n{help}");
            }
        };
        let mut shown = format!("{} ({path})\n", format!("{name} {}", info.version).trim_end());
        if !info.about.is_empty() {
            let _ = writeln!(shown, "  {}", info.about);
        }
        let width = info.components.iter().map(|component| component.name.chars().count()).max().unwrap_or(0);
        for component in &info.components {
            let ComponentInfo { name: short_name, role, about, .. } = component;
            let _ =
                writeln!(shown, "{}", format!("  {role:11}  {name}.{short_name:width$}  {about}").trim_end());
            for line in option_lines(component, in_full) {
                let indent = if in_full { 17 } else { 18 + name.chars().count() + width };
                let _ = writeln!(shown, "{:indent$}{}", "", line.trim_end());
            }
        }
        shown
    }
}

fn option_lines(component: &ComponentInfo, in_full: bool) -> Vec<String> {
    let options = &component.options;
    if !in_full {
        let names: Vec<_> = options.iter().map(|option| option.name.as_str()).collect();
        return (!names.is_empty()).then(|| format!("with: {}", names.join(", "))).into_iter().collect();
    }
    let heads = options.iter().map(|option| {
        format!("{} ({}{})", option.name, option.kind, if option.required { ", required" } else { "" })
    });
    let width = heads.clone().map(|head| head.chars().count()).max().unwrap_or(0);
    heads.zip(options).map(|(head, option)| format!("{head:width$}  {}", option.about)).collect()
}
