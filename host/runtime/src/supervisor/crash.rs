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

/// The runtime's own stack for signals is too small to take a backtrace on.
const SIGNAL_STACK_SIZE: usize = 128 << 10;

/// A thread's stack for signal handlers.
struct SignalStack(Vec<u8>);

impl SignalStack {
    fn install(&mut self, flags: c_int) {
        let stack =
            libc::stack_t { ss_sp: self.0.as_mut_ptr().cast(), ss_flags: flags, ss_size: SIGNAL_STACK_SIZE };
        // SAFETY: the memory has this size, and is taken out of use again before it is freed.
        unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) };
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        self.install(libc::SS_DISABLE);
    }
}

/// Call it on each thread before that calls a plugin.
pub fn prepare_thread_for_crashes() {
    thread_local! {
        static STACK: SignalStack = {
            let mut stack = SignalStack(Vec::with_capacity(SIGNAL_STACK_SIZE));
            stack.install(0);
            stack
        };
    }
    STACK.with(|_| ());
}

pub(super) fn install_hooks() {
    prepare_thread_for_crashes();
    super::backtrace::addresses();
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
    if monitor::note_crash() {
        super::backtrace::note();
    }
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
