//! End-to-end tests: the real binary, with real plugin libraries.

mod authoring;
mod cli;
mod cookbook;
mod datasets;
mod engine;
mod expressions;
mod input;
mod loading;
mod output;
mod rows;
mod saved_files;
mod scripts;
mod spark;
mod support;
