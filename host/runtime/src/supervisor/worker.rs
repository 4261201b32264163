//! What runs in the worker process: it does the work, sends one result, and exits.

use std::io::{PipeWriter, Write};
use std::sync::{Mutex, OnceLock};

use serde::Serialize;
use signal_hook::low_level::exit;

use super::check_failures;
use super::{Message, crash, process, signals};
use crate::error::{Error, Result};
use crate::monitor;
use crate::text;

static PIPE: OnceLock<PipeWriter> = OnceLock::new();

pub(super) fn serve<T: Serialize>(pipe: PipeWriter, work: impl FnOnce() -> Result<T>) {
    let _ = PIPE.set(pipe);
    signals::make_fatal();
    crash::install_hooks();
    // A loaded library has a panic hook of its own, so this one sees only code that is linked into the
    // host.
    std::panic::set_hook(Box::new(|panic| {
        if partita_parquet::is_catching_panics() {
            return;
        }
        monitor::note_crash();
        let place = panic.location().map(|place| format!(" (at {place})")).unwrap_or_default();
        let why = text::printable(panic.payload_as_str().unwrap_or("no message")) + &place;
        send_and_exit(&Message::<()>::Panicked(why))
    }));
    match work().and_then(|result| check_failures().map(|()| result)) {
        Ok(result) => {
            process::flush_plugin_output();
            send_and_exit(&Message::Done(result))
        }
        Err(error) => fail_now(&error),
    }
}

/// Ends the worker process with this error. Any thread may call it, even while others are stuck.
/// Without a worker process it returns, and the error takes its usual way.
pub fn fail_now(error: &Error) {
    if PIPE.get().is_some() {
        send_and_exit(&Message::<()>::Failed(error.clone()))
    }
}

fn send_and_exit<T: Serialize>(message: &Message<T>) -> ! {
    let line = serde_json::to_string(message).or_else(|cause| {
        serde_json::to_string(&Message::<()>::Failed(Error::failed(format!("cannot send a result: {cause}"))))
    });
    // The lock is never released, so only the first thread to get here sends its message.
    static SENDING: Mutex<()> = Mutex::new(());
    let _first = SENDING.lock();
    send((line.unwrap_or_default() + "\n").as_bytes());
    exit(0)
}

/// Writes a line to the supervisor. It is safe to call in a signal handler.
pub(super) fn send(line: &[u8]) {
    if let Some(mut pipe) = PIPE.get() {
        let _ = pipe.write_all(line);
    }
}
