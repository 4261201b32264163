//! Builds a plugin's table of contents, and exports the symbols by which the host finds it.

use std::sync::OnceLock;

use partita_abi::{self as abi, Bytes};

use super::failure::panic_hook;
use crate::Entry;

/// Makes this `cdylib` a plugin of the given [`Entry`] values. Use it once.
///
/// The plugin's version and description come from `Cargo.toml`. Its [`log`] lines go to
/// the host, and its panics become the job's error.
#[macro_export]
macro_rules! export {
    ($($entry:expr),+ $(,)?) => {
        const _: () = {
            #[unsafe(no_mangle)]
            unsafe extern "C" fn partita_plugin_v1(host: *const $crate::abi::Host) -> *const $crate::abi::Plugin {
                // SAFETY: `host` is this entry function's argument, and lives as long as the process.
                unsafe {
                    $crate::Table::install_logger_and_panic_hook(host);
                    $crate::linked!($($entry),+)(host)
                }
            }

            #[unsafe(no_mangle)]
            extern "C" fn partita_layout_v1_abi_stable_0_11() -> *const ::core::ffi::c_void {
                ::core::ptr::from_ref($crate::abi::layout()).cast()
            }
        };
    };
}

/// The [entry function](crate::abi::Entry) of a plugin that is linked into a host. Unlike
/// [`export!`] it exports no symbol, and leaves the host's panic hook and logger alone.
#[macro_export]
macro_rules! linked {
    ($($entry:expr),+ $(,)?) => {{
        extern "C" fn partita_entry(_: *const $crate::abi::Host) -> *const $crate::abi::Plugin {
            static PARTITA_TABLE: $crate::Table =
                $crate::Table::new(env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"), &[$($entry),+]);
            PARTITA_TABLE.as_raw()
        }
        partita_entry as $crate::abi::Entry
    }};
}

/// A plugin's table of contents. It is public only because [`export!`] and [`linked!`] expand to it.
pub struct Table(abi::Plugin);

// SAFETY: its pointers lead only to `'static` data that never changes.
unsafe impl Sync for Table {}

impl Table {
    /// Builds the table at compile time, so that it can be a `static`.
    pub const fn new(version: &'static str, about: &'static str, entries: &'static [Entry]) -> Self {
        Self(abi::Plugin {
            abi_version: abi::VERSION,
            version: Bytes::new(version.as_bytes()),
            about: Bytes::new(about.as_bytes()),
            // An `Entry` is a transparent `Component`.
            components: entries.as_ptr().cast(),
            component_count: entries.len(),
            needs: const { &Bytes::new(abi::batch::NAME.as_bytes()) },
            need_count: Entry::any_takes_batches(entries) as usize,
        })
    }

    /// The table as the host reads it.
    pub const fn as_raw(&'static self) -> *const abi::Plugin {
        &raw const self.0
    }

    /// Installs the panic hook and the logger. A `cdylib` has its own of each, apart from the host's.
    ///
    /// # Safety
    /// `host` is what the entry function was given.
    pub unsafe fn install_logger_and_panic_hook(host: *const abi::Host) {
        static LOGGER: OnceLock<HostLogger> = OnceLock::new();
        // SAFETY: the caller promises the entry function's host, which lives as long as the process.
        let level = unsafe { (*host).log_level };
        if log::set_logger(LOGGER.get_or_init(|| HostLogger(host))).is_ok() {
            // Both sides number the levels from 1 for errors.
            log::set_max_level(
                log::LevelFilter::iter().nth(level as usize).unwrap_or(log::LevelFilter::Trace),
            );
        }
        std::panic::set_hook(Box::new(panic_hook));
    }
}

/// Sends the `log` crate's lines to the host.
struct HostLogger(*const abi::Host);

// SAFETY: the host lives as long as the process, and its `log` may be called from any thread.
unsafe impl Send for HostLogger {}
// SAFETY: the host's `log` may be called from several threads at once.
unsafe impl Sync for HostLogger {}

impl log::Log for HostLogger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &log::Record) {
        let line = record.args().to_string();
        // SAFETY: the host is live, and the line outlasts the call.
        unsafe { ((*self.0).log)(self.0, record.level() as u32, Bytes::new(line.as_bytes())) };
    }

    fn flush(&self) {}
}
