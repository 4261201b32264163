//! Says which run holds a lock that the kernel does not release, so that another can tell whether it still lives.

use std::fs;

use partita_runtime::text;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    /// A random number that no other run has.
    run: u64,
    host: String,
    /// Process ids mean the same wherever this is equal: it names the boot, and the namespace of a container.
    machine: Option<String>,
    process: u32,
}

impl Holder {
    /// A new run of this process.
    pub fn new() -> Self {
        let (boot, namespace) =
            (fs::read_to_string("/proc/sys/kernel/random/boot_id"), fs::read_link("/proc/self/ns/pid"));
        Self {
            run: std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id()),
            host: rustix::system::uname().nodename().to_string_lossy().into(),
            machine: boot
                .ok()
                .zip(namespace.ok())
                .map(|(boot, namespace)| format!("{} {}", boot.trim(), namespace.display())),
            process: std::process::id(),
        }
    }

    /// A name for what belongs to this run alone.
    pub fn name(&self) -> String {
        format!("{:016x}", self.run)
    }

    /// Whether this run is sure that the `other` has ended.
    pub fn knows_dead(&self, other: &Self) -> bool {
        let process = i32::try_from(other.process).ok().and_then(Pid::from_raw);
        let is_zombie = || {
            fs::read_to_string(format!("/proc/{}/stat", other.process))
                .is_ok_and(|stat| stat.contains(") Z "))
        };
        self.machine.is_some()
            && self.machine == other.machine
            && process.is_some_and(|process| test_kill_process(process) == Err(Errno::SRCH) || is_zombie())
    }

    /// Where it runs, for a message.
    pub fn describe(&self) -> String {
        format!(" (process {} on {})", self.process, text::printable(&self.host))
    }
}
