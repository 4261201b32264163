//! Checks a library's file before the dynamic linker sees it.
//!
//! The linker maps a file and trusts it: one that is cut short, or is overwritten later, kills the
//! process. So the bytes are read once, checked, and loaded from a copy that nobody else can reach.

use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::IntoRawFd;
use std::path::{Path, PathBuf};

use object::{Architecture, FileKind, NameOrOrdinal, Object, ObjectKind, ObjectSegment, ReadCache, ReadRef};
use partita_abi::{ENTRY_SYMBOL, VERSION};
use partita_runtime::supervisor;
use rustix::fs::{MemfdFlags, memfd_create};
use sha2::{Digest, Sha256};

/// Set to 1, it loads libraries from their own files, where debuggers and profilers can find their symbols.
pub(super) const IN_PLACE_VARIABLE: &str = "PARTITA_LOAD_IN_PLACE";

/// What the entry symbol of every version of the ABI starts with.
const ENTRY_PREFIX: &str = "partita_plugin_v";

/// Why a library cannot be used, and what to do about it.
pub(super) struct Refusal {
    pub cause: String,
    pub help: String,
}

impl Refusal {
    pub fn new(cause: impl Into<String>, help: impl Into<String>) -> Self {
        Self { cause: cause.into(), help: help.into() }
    }

    pub fn other_version(version: u32) -> Self {
        let cause =
            format!("it uses version {version} of the plugin ABI, and this Partita has version {VERSION}");
        Self::new(cause, format!("upgrade Partita, or build the plugin for version {VERSION}"))
    }

    pub fn no_entry() -> Self {
        Self::new(
            format!("it is not a Partita plugin, as it does not export `{ENTRY_SYMBOL}`"),
            "in Rust, use the SDK's export macro; in C, define that function as partita.h declares it",
        )
    }
}

/// Checks the library at `path`, and gives `load` the path of a private copy of it, with its SHA-256. No code of a
/// file that has another hash than the `pinned` one runs.
pub(super) fn with_checked_copy<T>(
    path: &Path,
    pinned: Option<&str>,
    load: impl FnOnce(&Path, String) -> T,
) -> Result<T, Refusal> {
    let (bytes, sha256) = read_pinned(path, pinned)?;
    if let Some(versions) = entry_versions(&parse(&bytes)?)
        && !versions.contains(&VERSION)
    {
        return Err(versions.first().map_or_else(Refusal::no_entry, |&other| Refusal::other_version(other)));
    }
    if supervisor::is_debugging() || std::env::var_os(IN_PLACE_VARIABLE).is_some_and(|value| value == "1") {
        return Ok(load(path, sha256));
    }
    with_copy(path, &bytes, |copy| load(copy, sha256)).map_err(|cause| {
        let help = format!("with {IN_PLACE_VARIABLE}=1 the file itself is loaded");
        Refusal::new(format!("cannot make a private copy of it: {cause}"), help)
    })
}

/// The bytes of a plugin's file and their SHA-256, unless that is not the `pinned` one.
pub(super) fn read_pinned(path: &Path, pinned: Option<&str>) -> Result<(Vec<u8>, String), Refusal> {
    let mut bytes = Vec::new();
    open(path)
        .and_then(|mut file| file.read_to_end(&mut bytes))
        .map_err(|cause| Refusal::new(cause.to_string(), "check that it is a file that you may read"))?;
    let sha256: String = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    check_pin(&sha256, pinned).map(|()| (bytes, sha256))
}

pub(super) fn check_pin(sha256: &str, pinned: Option<&str>) -> Result<(), Refusal> {
    match pinned.filter(|pinned| *pinned != sha256) {
        Some(pinned) => Err(Refusal::new(
            format!("its SHA-256 is {sha256}, but the job pins {pinned}"),
            "put the right file first with --plugins, or change `sha256`",
        )),
        None => Ok(()),
    }
}

/// Whether `path` is a sound library that has nothing to do with Partita, or the linker script that
/// stands for one. None of its code runs.
pub fn is_unrelated_library(path: &Path) -> bool {
    let Ok(file) = open(path) else { return path.is_dir() };
    // A folder may hold gigabytes of libraries, of which only the tables are needed.
    let pieces = ReadCache::new(file);
    let starts_with = |start: &str| pieces.read_bytes_at(0, start.len() as u64) == Ok(start.as_bytes());
    match object::File::parse(&pieces) {
        Ok(file) => {
            file.kind() == ObjectKind::Dynamic && entry_versions(&file).is_some_and(|all| all.is_empty())
        }
        Err(_) => ["/* GNU ld script", "INPUT(", "GROUP("].into_iter().any(starts_with),
    }
}

fn open(path: &Path) -> io::Result<fs::File> {
    // Opening a pipe or reading a device might never end.
    if fs::metadata(path)?.is_file() {
        fs::File::open(path)
    } else {
        Err(io::Error::other("it is not a file"))
    }
}

fn parse(bytes: &[u8]) -> Result<object::File<'_>, Refusal> {
    let cut_short = || {
        let cause = format!("it is truncated or damaged: its tables do not fit its {} bytes", bytes.len());
        Refusal::new(cause, "build or copy it again, and let that finish first")
    };
    let not_a_library = || {
        let help = "build it with `crate-type = [\"cdylib\"]` in Rust, or with `-shared -fPIC` in C";
        Refusal::new("it is not a shared library", help)
    };
    if FileKind::parse(bytes).is_err() && !bytes.is_empty() && !bytes.starts_with(b"\x7fELF") {
        return Err(not_a_library());
    }
    let file = object::File::parse(bytes).map_err(|_| cut_short())?;
    if file.kind() != ObjectKind::Dynamic {
        return Err(not_a_library());
    }
    let fits = |(start, len): (u64, u64)| start.saturating_add(len) <= bytes.len() as u64;
    if !file.segments().all(|segment| fits(segment.file_range())) {
        return Err(cut_short());
    }
    // The linker would call a library for another processor a missing file.
    let ours = match std::env::consts::ARCH {
        "x86_64" => Architecture::X86_64,
        "aarch64" => Architecture::Aarch64,
        _ => file.architecture(),
    };
    if file.architecture() != ours {
        let cause = format!("it is built for {:?}, and this machine is {ours:?}", file.architecture());
        return Err(Refusal::new(cause, "build it again on this machine"));
    }
    Ok(file)
}

/// The ABI versions whose entry symbols the file exports, or `None` if only the linker can tell, as in a file
/// without sections.
fn entry_versions<'a>(file: &object::File<'a, impl ReadRef<'a>>) -> Option<Vec<u32>> {
    file.sections().next()?;
    let version = |export: object::Export<'_>| {
        let NameOrOrdinal::Name(name) = export.name() else { return None };
        str::from_utf8(name).ok()?.strip_prefix(ENTRY_PREFIX)?.parse().ok()
    };
    Some(file.exports().ok()?.map_while(Result::ok).filter_map(version).collect())
}

/// Gives `load` the path of a copy in memory, which needs no folder that allows both writing and running.
/// The copy is named after the `original`, so that a backtrace can find its symbols.
fn with_copy<T>(original: &Path, bytes: &[u8], load: impl FnOnce(&Path) -> T) -> io::Result<T> {
    const LONGEST_NAME: usize = 240;
    let name = original.as_os_str().as_encoded_bytes();
    let name = &name[name.len().saturating_sub(LONGEST_NAME)..];
    let mut copy = fs::File::from(memfd_create(name, MemfdFlags::CLOEXEC)?);
    copy.write_all(bytes)?;
    // The copy is never closed. The linker knows libraries by path, and would mistake a later copy with the
    // same descriptor number for this one.
    Ok(load(&PathBuf::from(format!("/proc/self/fd/{}", copy.into_raw_fd()))))
}
