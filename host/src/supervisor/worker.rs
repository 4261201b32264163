//! The worker's side: do the work, send one message, and leave.

use std::io::{PipeWriter, Write};
use std::sync::{Mutex, OnceLock};

use serde::Serialize;
use signal_hook::low_level::exit;

use super::{Message, crash, process, signals};
use crate::error::{Error, Result};
use crate::monitor;
use crate::text;

static PIPE: OnceLock<PipeWriter> = OnceLock::new();

pub(super) fn serve<T: Serialize>(pipe: PipeWriter, work: impl FnOnce() -> Result<T>) {
    let _ = PIPE.set(pipe);
    signals::leave_to_parent();
    crash::install_hooks();
    // A library has a panic hook of its own, so this one sees only code that is linked in.
    std::panic::set_hook(Box::new(|panic| {
        monitor::note_crash();
        let place = panic.location().map(|place| format!(" (at {place})")).unwrap_or_default();
        let why = text::printable(panic.payload_as_str().unwrap_or("no message")) + &place;
        leave(&Message::<()>::Panicked(why))
    }));
    match work() {
        Ok(result) => {
            process::flush_plugin_output();
            leave(&Message::Done(result))
        }
        Err(error) => fail_now(&error),
    }
}

/// Ends a worker with this error, from any thread, whatever its other threads are stuck in.
pub fn fail_now(error: &Error) -> ! {
    leave(&Message::<()>::Failed(error.clone()))
}

fn leave<T: Serialize>(message: &Message<T>) -> ! {
    let line = serde_json::to_string(message).or_else(|cause| {
        serde_json::to_string(&Message::<()>::Failed(Error::failed(format!("cannot send a result: {cause}"))))
    });
    // Never released: the first message is the only one.
    static SPEAKING: Mutex<()> = Mutex::new(());
    let _first = SPEAKING.lock();
    send((line.unwrap_or_default() + "\n").as_bytes());
    exit(0)
}

/// Safe in a signal handler.
pub(super) fn send(line: &[u8]) {
    if let Some(mut pipe) = PIPE.get() {
        let _ = pipe.write_all(line);
    }
}
