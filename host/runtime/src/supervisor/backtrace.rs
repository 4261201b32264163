//! The backtrace of a plugin's crash. The dying process only notes addresses, since its heap may be damaged, and its
//! supervisor looks them up.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::path::Path;

use addr2line::Loader;

use crate::monitor::{FRAMES, monitor};
use crate::text;

/// The stack's return addresses, and how many there are. The first call loads the unwinder.
pub(super) fn addresses() -> ([*mut c_void; FRAMES], usize) {
    let mut addresses = [std::ptr::null_mut(); FRAMES];
    // SAFETY: the array has room for this many.
    let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), FRAMES as _) };
    (addresses, count as usize)
}

/// The base address and the file of the library that has this code.
fn library_of(address: *const c_void) -> Option<(usize, &'static CStr)> {
    // SAFETY: zeros are a valid `Dl_info`, and the name lives as long as its library, which is never unloaded.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null())
            .then(|| (info.dli_fbase as usize, CStr::from_ptr(info.dli_fname)))
    }
}

/// Notes the frames from the fault up to the host's own. It is called in a signal handler, and allocates nothing.
pub(super) fn note() {
    let (addresses, count) = addresses();
    let host = library_of(note as *const c_void).map(|(base, _)| base);
    let frames =
        addresses[..count].iter().filter_map(|address| Some((*address as usize, library_of(*address)?)));
    // The handler's own frames come first, and then the kernel's way back from it.
    let frames = frames.skip_while(|(_, (base, _))| Some(*base) == host).skip(1);
    for (depth, (address, (base, file))) in
        frames.take_while(|(_, (base, _))| Some(*base) != host).enumerate()
    {
        let mut target = [0; 256];
        let len = rustix::fs::readlinkat_raw(rustix::fs::CWD, file, &mut target[..]).unwrap_or(0);
        let original =
            target[..len].strip_prefix(b"/memfd:").and_then(|name| name.strip_suffix(b" (deleted)"));
        // A return address lies just after its call.
        let offset = address - base - usize::from(depth > 0);
        monitor().note_frame(
            str::from_utf8(original.unwrap_or(file.to_bytes())).unwrap_or_default(),
            offset as u64,
        );
    }
}

/// A line for each frame that was noted, each after a line end.
pub(super) fn lines() -> String {
    let (mut lines, mut frames) = (String::new(), monitor().backtrace());
    // The system's frames through which the plugin was reached say nothing about it.
    while frames.pop_if(|(file, _)| file.contains("/libc.so") || file.contains("/ld-")).is_some() {}
    for frames in frames.chunk_by(|one, other| one.0 == other.0) {
        let library = Path::new(&frames[0].0);
        let (symbols, name) = (Loader::new(library).ok(), library.file_name().unwrap_or_default().display());
        for (_, offset) in frames {
            let mut calls = symbols.as_ref().map(|symbols| calls_at(symbols, *offset)).unwrap_or_default();
            if calls.is_empty() {
                let symbol = symbols.as_ref().and_then(|symbols| symbols.find_symbol(*offset));
                let function =
                    symbol.map_or("?".into(), |symbol| addr2line::demangle_auto(symbol.into(), None));
                calls.push(format!("{function} ({name}+{offset:#x})"));
            }
            lines.extend(calls.iter().map(|call| format!("\n  at {}", text::printable(call))));
        }
    }
    lines
}

/// The function and the source line at an offset, and those of the calls that it was inlined into.
fn calls_at(symbols: &Loader, offset: u64) -> Vec<String> {
    let mut frames = symbols.find_frames(offset).ok();
    let frames = std::iter::from_fn(|| frames.as_mut()?.next().ok()?);
    let calls = frames.filter_map(|frame| {
        let (function, place) = (frame.function?, frame.location?);
        Some(format!("{} ({}:{})", function.demangle().ok()?, place.file?, place.line?))
    });
    calls.collect()
}
