//! The functions that a plugin can call on the host: to log, to report a failure and to find an extension.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ffi::c_void;
use std::sync::{Mutex, PoisonError};

use log::Level;
use partita_abi::{Bytes, Host, log_level};
use partita_runtime::error::Error;
use partita_runtime::text;

/// Stands for the message of a plugin that failed without one.
pub const NO_REASON: &str = "it gave no reason";

/// How a plugin that was built before `partita.task/1` logs a panic in its `Drop`, which must fail the job too.
const DROP_PANIC: &[u8] = b"while an instance was dropped, it ";

/// A plugin's message is truncated to this many bytes, since it may quote a whole record.
const MESSAGE_BYTES: usize = 2000;

/// The host as one plugin sees it. The table comes first, so that a callback can find the rest.
#[repr(C)]
pub(super) struct PluginHost {
    table: Host,
    log_target: String,
    logged_in_setup: Mutex<HashSet<Vec<u8>>>,
}

/// The failure that a plugin last reported on a thread.
#[derive(Default)]
pub(super) struct ReportedFailure {
    message: Option<Vec<u8>>,
    /// Whether the job file is at fault.
    pub of_options: bool,
    /// The option that is at fault.
    pub option: Option<Vec<u8>>,
}

thread_local! {
    static FAILURE: RefCell<ReportedFailure> = RefCell::default();
    /// Why a plugin could not be set up, while a built-in component that calls it was.
    static INNER_FAILURE: Cell<Option<Error>> = const { Cell::new(None) };
    static IN_SETUP: Cell<bool> = const { Cell::new(false) };
}

impl PluginHost {
    pub fn leak(plugin: &str) -> &'static Self {
        let table = Host { log_level: log::max_level() as u32, extension, log, fail, fail_option };
        let log_target = format!("plugin::{plugin}");
        Box::leak(Box::new(Self { table, log_target, logged_in_setup: Mutex::default() }))
    }

    pub fn table(&'static self) -> *const Host {
        std::ptr::from_ref(self).cast()
    }
}

impl ReportedFailure {
    /// The failure of a component that is called directly, without the ABI.
    pub fn of(error: &partita_sdk::Error) -> Self {
        Self {
            message: Some(error.message().into()),
            of_options: error.is_usage(),
            option: error.option_name().map(Vec::from),
        }
    }

    /// Returns this thread's last failure, and clears it.
    pub fn take() -> Self {
        FAILURE.take()
    }

    pub fn is_reported(&self) -> bool {
        self.message.is_some()
    }

    /// The message, printable, with its line ends kept.
    pub fn lines(&self) -> String {
        text::printable_lines(self.message_bytes())
    }

    /// The message, printable, on one line.
    pub fn line(&self) -> String {
        text::printable(self.message_bytes())
    }

    fn message_bytes(&self) -> &[u8] {
        self.message.as_deref().map_or(NO_REASON.as_bytes(), <[u8]>::trim_ascii_end)
    }
}

/// This thread's last `Host::fail` message, printable and on one line.
pub(super) fn take_failure() -> String {
    ReportedFailure::take().line()
}

/// A plugin's message, printable and on one line.
pub(super) fn printable_message(message: Option<&[u8]>) -> String {
    ReportedFailure { message: message.map(shortened), ..ReportedFailure::default() }.line()
}

pub(super) fn note_inner_failure(error: Error) {
    INNER_FAILURE.set(Some(error));
}

pub(super) fn take_inner_failure() -> Option<Error> {
    INNER_FAILURE.take()
}

/// Runs a call that sets a component up. A line that is logged during such calls is shown only once, since
/// every instance would repeat it.
pub(super) fn in_setup<T>(create: impl FnOnce() -> T) -> T {
    ReportedFailure::take();
    let before = IN_SETUP.replace(true);
    let result = create();
    IN_SETUP.set(before);
    result
}

/// The struct of a host extension, or null.
pub(super) fn find_extension(name: &[u8]) -> *const c_void {
    partita_sdk::raw_schema::extension(name)
}

unsafe extern "C" fn extension(_host: *const Host, name: Bytes) -> *const c_void {
    // SAFETY: an argument lives until the function returns.
    find_extension(unsafe { name.get() }.unwrap_or_default())
}

unsafe extern "C" fn log(host: *const Host, level: u32, message: Bytes) {
    // SAFETY: a plugin passes back the pointer that `table` gave it, and a message that lives for the call.
    let (host, message) = unsafe { (host.cast::<PluginHost>().as_ref(), message.get().unwrap_or_default()) };
    let level = match level {
        ..=log_level::ERROR => Level::Error,
        log_level::WARN => Level::Warn,
        log_level::INFO => Level::Info,
        log_level::DEBUG => Level::Debug,
        _ => Level::Trace,
    };
    if let Some(panic) = message.strip_prefix(DROP_PANIC).filter(|_| level == Level::Error) {
        return record(ReportedFailure { message: Some(shortened(panic)), ..ReportedFailure::default() });
    }
    let Some(host) = host.filter(|_| level <= log::max_level()) else { return };
    let message = shortened(message);
    if IN_SETUP.get()
        && !host.logged_in_setup.lock().unwrap_or_else(PoisonError::into_inner).insert(message.clone())
    {
        return;
    }
    log::log!(target: &host.log_target, level, "{}", text::printable(message.trim_ascii_end()));
}

unsafe extern "C" fn fail(_host: *const Host, message: Bytes) {
    // SAFETY: an argument lives until the function returns.
    let message = unsafe { message.get() };
    record(ReportedFailure { message: message.map(shortened), ..ReportedFailure::default() });
}

unsafe extern "C" fn fail_option(_host: *const Host, name: Bytes, message: Bytes) {
    // SAFETY: an argument lives until the function returns.
    let (name, message) = unsafe { (name.get(), message.get()) };
    record(ReportedFailure {
        message: message.map(shortened),
        of_options: true,
        option: name.map(<[u8]>::to_vec),
    });
}

fn record(failure: ReportedFailure) {
    // A plugin's own thread-local destructor may call this after ours has run.
    let _ = FAILURE.try_with(|last| last.replace(failure));
}

fn shortened(message: &[u8]) -> Vec<u8> {
    if message.len() <= MESSAGE_BYTES {
        message.to_vec()
    } else {
        [&message[..MESSAGE_BYTES], b"..."].concat()
    }
}
