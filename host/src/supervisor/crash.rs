//! Marks the thread that crashes or exits a worker process, so that the right plugin is blamed.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::mem;
use std::sync::OnceLock;

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};

use crate::monitor;

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// The Rust runtime's SIGSEGV handler. It knows where each thread's stack ends, and aborts if the bad
/// access was a stack overflow.
static STACK_CHECK: OnceLock<Handler> = OnceLock::new();

pub(super) fn install_hooks() {
    for signal in [SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP, SIGSYS] {
        // SAFETY: zeros are a valid `sigaction`, the handler is safe in a signal, and an earlier
        // handler with `SA_SIGINFO` has the type `Handler`.
        unsafe {
            let (mut action, mut earlier): (libc::sigaction, libc::sigaction) = mem::zeroed();
            action.sa_sigaction = on_fatal_signal as Handler as usize;
            // The runtime gives each of its threads the alternate stack.
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(signal, &action, &mut earlier);
            if signal == SIGSEGV
                && earlier.sa_flags & libc::SA_SIGINFO != 0
                && earlier.sa_sigaction > libc::SIG_IGN
            {
                let _ = STACK_CHECK.set(mem::transmute::<usize, Handler>(earlier.sa_sigaction));
            }
        }
    }
    // SAFETY: the hook is a plain function of this executable.
    unsafe { libc::atexit(on_exit) };
}

extern "C" fn on_exit() {
    monitor::note_crash();
}

extern "C" fn on_fatal_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    monitor::note_crash();
    // SAFETY: each call is safe in a signal handler, and the process is about to die.
    unsafe {
        libc::signal(SIGABRT, libc::SIG_DFL);
        if let (SIGSEGV | SIGBUS, Some(check_stack)) = (signal, STACK_CHECK.get()) {
            super::worker::send(b"\"BadAccess\"\n");
            // The runtime would print a message that blames a thread rather than a plugin.
            libc::close(libc::STDERR_FILENO);
            check_stack(signal, info, context);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
