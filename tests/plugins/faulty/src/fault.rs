//! The ways to fail.
#![allow(unsafe_code)]

use std::hint::black_box;

use partita_sdk::prelude::*;

/// Text that would clear the screen, ring the bell and retitle the window.
const STEERING: &str = "\x1b[2J\x07\x1b]0;title\x07\r\u{9b}1m";

#[derive(Clone, Copy)]
pub enum Fault {
    Error,
    Panic,
    Abort,
    Segfault,
    Overflow,
    Exit,
    /// Leaves without running exit hooks.
    Vanish,
    Hang,
    /// Logs at every level, and carries on.
    Log,
}

impl Fault {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "error" => Self::Error,
            "panic" => Self::Panic,
            "abort" => Self::Abort,
            "segfault" => Self::Segfault,
            "overflow" => Self::Overflow,
            "exit" => Self::Exit,
            "vanish" => Self::Vanish,
            "hang" => Self::Hang,
            "log" => Self::Log,
            _ => return Err(Error::option("fault", "there is no such fault")),
        })
    }

    pub fn strike(self) -> Result {
        match self {
            Self::Error => return Err(Error::new(format!("refused on request{STEERING}"))),
            Self::Panic => panic!("panicked on request{STEERING}"),
            Self::Abort => std::process::abort(),
            // SAFETY: none; nothing is mapped at this address, and the crash is the point.
            Self::Segfault => unsafe { std::ptr::without_provenance_mut::<u8>(16).write_volatile(1) },
            Self::Overflow => recurse(&[0; 512]),
            Self::Exit => std::process::exit(0),
            // SAFETY: it does not return.
            Self::Vanish => unsafe { libc::_exit(0) },
            Self::Hang => {
                log::info!("hanging in process {}", std::process::id());
                loop {
                    std::thread::park();
                }
            }
            Self::Log => log::Level::iter().for_each(|level| log::log!(level, "a line at {level}{STEERING}")),
        }
        Ok(())
    }
}

fn recurse(above: &[u8; 512]) {
    let frame = black_box(*above);
    if black_box(true) {
        recurse(&frame);
    }
    black_box(frame);
}
