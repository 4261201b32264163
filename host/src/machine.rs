//! Decides how much of the machine a run may use: its cores, its memory, and a folder for temporary files.
//! The defaults respect a container's limits, and none of it changes the output.

use std::fs;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::limits::{MAX_THREADS, MIN_MEMORY};

use crate::engine::Settings;

/// What the user allows a run to use. `None` means the default for this machine.
#[derive(Debug, Default, Clone)]
pub struct Resources {
    pub threads: Option<usize>,
    /// The memory budget, in bytes.
    pub memory: Option<u64>,
    /// The folder for temporary files.
    pub temp: Option<PathBuf>,
    /// Whether values are folded only at the reducer.
    pub no_combine: bool,
}

impl Resources {
    /// Fails if the user has chosen a folder for temporary files, and no file can be made in it.
    pub fn check_temp(&self) -> Result<()> {
        let Some(temp) = &self.temp else { return Ok(()) };
        let probe = tempfile::tempfile_in(temp).map_err(|cause| cause.kind());
        probe.map(drop).cannot("make temporary files in", temp).map_err(|error| {
            Error::usage(&error.message).help("--temp needs a folder that exists and can be written")
        })
    }

    /// Fills in the defaults. Temporary files go in `scratch` unless the user has chosen a folder.
    pub fn settings(&self, scratch: &Path) -> Settings {
        let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
        let settings = Settings {
            threads: self.threads.unwrap_or_else(cores),
            memory: within_address_limit(self.memory.unwrap_or_else(default_memory)),
            temp: self.temp.clone().unwrap_or_else(|| scratch.into()),
            combine: !self.no_combine,
        };
        log::debug!("threads: {}, memory budget: {}", settings.threads, ByteSize(settings.memory));
        settings
    }
}

/// The default budget is half of the memory. The rest is for plugins, the file cache and other programs.
fn default_memory() -> u64 {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limit = cgroup_limit(&groups, Path::new("/sys/fs/cgroup")).unwrap_or(u64::MAX);
    (physical_memory().min(limit) / 2).max(MIN_MEMORY)
}

/// Lowers a budget to what fits in `ulimit -v`. That also counts stacks, libraries and room that is only reserved.
pub fn within_address_limit(memory: u64) -> u64 {
    let limit = rustix::process::getrlimit(rustix::process::Resource::As).current;
    limit.map_or(memory, |limit| memory.min((limit / 4).max(MIN_MEMORY)))
}

fn physical_memory() -> u64 {
    let system = rustix::system::sysinfo();
    system.totalram * u64::from(system.mem_unit)
}

/// The tightest memory limit on any cgroup in `groups`, the text of `/proc/self/cgroup`, or on an ancestor.
/// A container may show its own cgroup as the root, so that only the top of the path exists.
fn cgroup_limit(groups: &str, mount: &Path) -> Option<u64> {
    let mut files = Vec::new();
    for (controllers, group) in groups.lines().filter_map(|line| line.split_once(':')?.1.split_once(":/")) {
        let (root, names) = match controllers {
            "" => (mount.into(), &["memory.max", "memory.high"][..]),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join(controllers), &["memory.limit_in_bytes"][..])
            }
            _ => continue,
        };
        for folder in Path::new(group).ancestors() {
            files.extend(names.iter().map(|name| root.join(folder).join(name)));
        }
    }
    files.into_iter().filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(groups: &str, files: &[(&str, &str)]) -> Option<u64> {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = mount.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        cgroup_limit(groups, mount.path())
    }

    #[test]
    fn the_tightest_limit_of_a_group_or_its_parents_counts() {
        let files = [("a/b/memory.max", "max\n"), ("a/memory.max", "700\n"), ("other/memory.max", "5\n")];
        assert_eq!(limit("0::/a/b\n", &files), Some(700));
        assert_eq!(limit("0::/\n", &[("memory.max", "900\n"), ("memory.high", "800\n")]), Some(800));
        assert_eq!(limit("0::/\n", &[("memory.max", "max\n")]), None);
    }

    #[test]
    fn version_1_is_read_even_where_a_container_hides_the_path() {
        let groups = "5:cpu,cpuacct:/x\n4:memory:/docker/1f\n0::/\n";
        assert_eq!(limit(groups, &[("memory/memory.limit_in_bytes", "600\n")]), Some(600));
        assert_eq!(limit(groups, &[("memory/docker/1f/memory.limit_in_bytes", "500\n")]), Some(500));
    }
}
