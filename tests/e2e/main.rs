//! End-to-end tests: the real binary, with real plugin libraries.

mod cli;
mod engine;
#[allow(dead_code, unused_imports)]
mod support;
