//! Keeps a C++ exception that a plugin does not catch out of the host.
//!
//! An exception first searches the stack for a handler. It would find one of Rust's, which aborts without a word of
//! the exception. A frame with no unwinding tables ends that search instead, so the C++ runtime prints the
//! exception's type and `what()`, and aborts where it was thrown.
#![allow(unsafe_code)]

use std::ffi::c_void;

/// Runs `work` behind such a frame.
#[cold]
#[inline(never)]
pub(super) fn behind<T>(work: impl FnOnce() -> T) -> T {
    unsafe extern "C-unwind" fn run(work: *mut c_void) {
        // SAFETY: `work` is the reference below, which outlasts this call.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() }
    }
    let (mut work, mut result) = (Some(work), None);
    let mut once: &mut dyn FnMut() = &mut || result = work.take().map(|work| work());
    // SAFETY: `call` only hands its first argument to its second.
    unsafe { call((&raw mut once).cast(), run) };
    result.expect("the work has run")
}

/// On other processors there is no such frame, and an exception is reported as an abort.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
unsafe fn call(argument: *mut c_void, function: unsafe extern "C-unwind" fn(*mut c_void)) {
    // SAFETY: the caller pairs the function with its argument.
    unsafe { function(argument) }
}

// SAFETY: each body calls `function` with `argument` on an aligned stack, and keeps every register that it must.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[unsafe(naked)]
unsafe extern "C" fn call(argument: *mut c_void, function: unsafe extern "C-unwind" fn(*mut c_void)) {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("push rax", "call rsi", "pop rax", "ret");
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!("stp x29, x30, [sp, #-16]!", "blr x1", "ldp x29, x30, [sp], #16", "ret");
}
