//! Loads a plugin's library, once in each process, and checks its layout and its tables.
#![allow(unsafe_code)]

use std::error::Error as _;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use abi_stable::abi_stability::check_layout_compatibility;
use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};
use partita_abi::{ENTRY_SYMBOL, Entry, LAYOUT_SYMBOL, LayoutEntry};
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::monitor::{Activity, Call, monitor, thread_monitor};
use partita_runtime::text;

use super::catalog::{self, Tables};
use super::host::{self, PluginHost};
use super::image::{self, IN_PLACE_VARIABLE, Refusal};
use super::names::{BUILT_IN, plugin_name};
use super::{PluginInfo, barrier, python};

/// How the refusal of a plugin with another layout starts.
pub const LAYOUT_DIFFERS: &str = "its layout differs from that of the plugin ABI";

/// A loaded plugin. It is never unloaded, which would leave its threads and hooks dangling.
pub struct Library {
    /// What jobs call it, printable.
    pub name: String,
    /// Its file, absolute; `None` for the built-in one.
    pub path: Option<PathBuf>,
    /// The plugin's description of itself.
    pub info: PluginInfo,
    /// Whether it exports a Rust layout. If it does, that layout has passed the check.
    pub has_layout: bool,
    /// The hash of its file, in hexadecimal; empty for the built-in one.
    pub sha256: String,
    /// Whether it is linked with a C++ runtime.
    pub(super) throws: bool,
    pub(super) tables: Tables,
    pub(super) host: &'static PluginHost,
    /// It is set for a plugin in Python, which has no tables.
    pub(super) python: Option<python::Module>,
}

/// A library that the linker has loaded, before its entry function is called.
struct Opened {
    entry: Entry,
    has_layout: bool,
    throws: bool,
    sha256: String,
}

impl Library {
    /// The plugin that is linked in.
    pub fn built_in() -> Result<&'static Self> {
        let opened =
            Opened { entry: partita_std::ENTRY, has_layout: false, throws: false, sha256: String::new() };
        Self::once(BUILT_IN, None, None, || Self::enter(BUILT_IN, None, opened))
    }

    /// The plugin in this file.
    pub fn load(path: &Path) -> Result<&'static Self> {
        Self::load_pinned(path, None)
    }

    /// Loads the plugin in this file, and refuses it if its SHA-256 is not the `pinned` one.
    pub fn load_pinned(path: &Path, pinned: Option<&str>) -> Result<&'static Self> {
        // Standard output is for records, reports and answers, which nothing that a plugin prints may join.
        rustix::stdio::dup2_stdout(std::io::stderr()).cannot("redirect", Path::new("standard output"))?;
        let path = std::path::absolute(path).cannot("find", path)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = text::printable(plugin_name(&path).unwrap_or(&stem));
        Self::once(&name, Some(&path), pinned, || match python::is_python(&path) {
            true => Self::of_python(&name, &path, pinned),
            false => Self::enter(&name, Some(&path), image::with_checked_copy(&path, pinned, open)??),
        })
    }

    fn of_python(name: &str, path: &Path, pinned: Option<&str>) -> Result<Self, Refusal> {
        let (module, info, sha256) = python::Module::load(name, path, pinned)?;
        let (host, name, path, tables) =
            (PluginHost::leak(name), name.into(), Some(path.into()), Tables(&[]));
        Ok(Self {
            name,
            path,
            info,
            has_layout: false,
            sha256,
            throws: false,
            tables,
            host,
            python: Some(module),
        })
    }

    fn once(
        name: &str,
        path: Option<&Path>,
        pinned: Option<&str>,
        load: impl FnOnce() -> Result<Self, Refusal>,
    ) -> Result<&'static Self> {
        static LOADED: Mutex<Vec<&'static Library>> = Mutex::new(Vec::new());
        let label = format!("plugin {}", path.map_or_else(|| name.to_owned(), text::path));
        let refuse = |no: Refusal| Error::failed(format!("cannot load {label}: {}", no.cause)).help(no.help);
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&library) = loaded.iter().find(|library| library.path.as_deref() == path) {
            return image::check_pin(&library.sha256, pinned).map(|()| library).map_err(refuse);
        }
        let load = || barrier::behind(load);
        let library = thread_monitor()
            .during(Activity::new(monitor().label(&label), Call::Load), load)
            .map_err(refuse)?;
        log::debug!("loaded {label}, version {}", library.info.version);
        let library = &*Box::leak(Box::new(library));
        loaded.push(library);
        Ok(library)
    }

    fn enter(
        name: &str,
        path: Option<&Path>,
        Opened { entry, has_layout, throws, sha256 }: Opened,
    ) -> Result<Self, Refusal> {
        let host = PluginHost::leak(name);
        // SAFETY: the ABI gives the entry symbol this type, and the host lives as long as the process.
        let table = unsafe { entry(host.table()) };
        if table.is_null() {
            let cause = format!("it refused to start: {}", host::take_failure());
            return Err(Refusal::new(cause, "see the plugin's own documentation"));
        }
        // SAFETY: the table is what an entry function returned.
        let (info, tables) = unsafe { catalog::read(table) }?;
        let (name, path) = (name.to_owned(), path.map(Path::to_path_buf));
        Ok(Self { name, path, info, has_layout, sha256, throws, tables, host, python: None })
    }
}

fn open(file: &Path, sha256: String) -> Result<Opened, Refusal> {
    // SAFETY: this runs the library's initialisers. A plugin is native code that the user chose to
    // trust. Binding now finds an undefined symbol here, where lazy binding dies at its first call.
    let opened = unsafe { unix::Library::open(Some(file), RTLD_NOW | RTLD_LOCAL) };
    let library = ManuallyDrop::new(opened.map_err(|error| linker_refusal(file, &error))?);
    // SAFETY: the ABI gives these symbols these types.
    let (entry, layout) =
        unsafe { (library.get::<Entry>(ENTRY_SYMBOL), library.get::<LayoutEntry>(LAYOUT_SYMBOL).ok()) };
    let entry = *entry.map_err(|_| Refusal::no_entry())?;
    if let Some(layout) = &layout {
        // SAFETY: the symbol's name says that its result is a static of this version of abi_stable.
        let theirs = unsafe { layout().as_ref() }.ok_or_else(|| layout_refusal("its layout is null"))?;
        check_layout_compatibility(partita_abi::layout(), theirs).into_result().map_err(|report| {
            let report = report.to_string();
            report.lines().for_each(|line| log::debug!("{}", text::printable(line)));
            layout_refusal(&first_difference(&report))
        })?;
    }
    // SAFETY: the symbol is only looked for.
    let throws = unsafe { library.get::<*const ()>("__cxa_throw") }.is_ok();
    Ok(Opened { entry, has_layout: layout.is_some(), throws, sha256 })
}

fn linker_refusal(file: &Path, error: &libloading::Error) -> Refusal {
    // The error itself says only that `dlopen` failed, and its source names the private copy.
    let message = error.source().map_or_else(|| error.to_string(), ToString::to_string);
    let cause = text::printable(message.replace(&format!("{}: ", file.display()), ""));
    let help = if cause.contains("cannot open shared object") {
        format!("put that library's folder in LD_LIBRARY_PATH ($ORIGIN works with {IN_PLACE_VARIABLE}=1)")
    } else {
        "build it again on this machine, linked with every library that it calls".to_owned()
    };
    Refusal::new(cause, help)
}

fn layout_refusal(difference: &str) -> Refusal {
    Refusal::new(
        format!("{LAYOUT_DIFFERS}: {difference}"),
        "build it again with an unchanged partita-abi; -v shows the whole comparison",
    )
}

/// The first `Error:` block of abi_stable's report, which runs to hundreds of lines, on one line.
fn first_difference(report: &str) -> String {
    let block = report.split_once("\nError:").map_or(report, |(_, rest)| rest);
    let block = block.split("\nError:").next().unwrap_or(block);
    let first_line = |text: &str| text::excerpt(text.trim().lines().next().unwrap_or_default().as_bytes());
    let side = |title| block.split_once(title).map(|(_, rest)| first_line(rest));
    match (side("\nExpected:"), side("\nFound:")) {
        (Some(expected), Some(found)) => {
            format!("{} (expected {expected}, found {found})", first_line(block))
        }
        _ => first_line(block),
    }
}
