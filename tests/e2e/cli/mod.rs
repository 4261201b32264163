//! The command line, its messages, and the supervisor.

mod usage;
