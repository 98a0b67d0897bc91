//! How much memory and how many CPUs this process may use.
//!
//! Controllers are found through the mount table, never `/proc/cgroups`, which newer kernels
//! leave without the cgroup v2 controllers.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, getrlimit};

use crate::Environment;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Machine {
    pub memory: usize,
    pub cpus: usize,
    /// `ulimit -v`.
    pub address_space: Option<usize>,
}

impl Machine {
    pub fn detect(environment: &Environment, follow_container: bool) -> Machine {
        let info = rustix::system::sysinfo();
        let mut machine = Machine {
            memory: info.totalram as usize * info.mem_unit as usize,
            cpus: rustix::thread::sched_getaffinity(None).map_or(1, |set| set.count() as usize),
            address_space: getrlimit(Resource::As).current.map(|limit| limit as usize),
        };
        if let Some(cgroups) = follow_container.then(|| Cgroups::read(&environment.system_root)).flatten() {
            machine.memory = machine.memory.min(cgroups.memory_limit().unwrap_or(usize::MAX));
            machine.cpus = machine.cpus.min(cgroups.cpu_limit().unwrap_or(usize::MAX));
        }
        machine
    }
}

struct Cgroups<'a> {
    system_root: &'a Path,
    memberships: String,
    mounts: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Version {
    One,
    Two,
}

impl Cgroups<'_> {
    fn read(system_root: &Path) -> Option<Cgroups<'_>> {
        let read = |name| fs::read_to_string(system_root.join(name)).ok();
        Some(Cgroups {
            system_root,
            memberships: read("proc/self/cgroup")?,
            mounts: read("proc/self/mountinfo")?,
        })
    }

    fn memory_limit(&self) -> Option<usize> {
        self.tightest("memory", |folder, version| match version {
            Version::One => number(folder, "memory.limit_in_bytes"),
            Version::Two => number(folder, "memory.max"),
        })
    }

    fn cpu_limit(&self) -> Option<usize> {
        self.tightest("cpu", |folder, version| {
            let (quota, period) = match version {
                Version::One => (number(folder, "cpu.cfs_quota_us")?, number(folder, "cpu.cfs_period_us")?),
                Version::Two => {
                    let text = fs::read_to_string(folder.join("cpu.max")).ok()?;
                    let (quota, period) = text.trim().split_once(' ')?;
                    (quota.parse().ok()?, period.parse().ok()?)
                }
            };
            (period > 0).then(|| usize::div_ceil(quota, period).max(1))
        })
    }

    /// The least limit on the way from this process's group up to the visible root.
    fn tightest(&self, controller: &str, limit: impl Fn(&Path, Version) -> Option<usize>) -> Option<usize> {
        let (version, (mount, group)) =
            [Version::One, Version::Two].into_iter().find_map(|v| Some((v, self.locate(controller, v)?)))?;
        group.ancestors().filter_map(|group| limit(&mount.join(group), version)).min()
    }

    /// The folder where the controller is mounted, and this process's group relative to it.
    fn locate(&self, controller: &str, version: Version) -> Option<(PathBuf, &Path)> {
        let lists = |names: &str| names.split(',').any(|name| name == controller);
        let group = self.memberships.lines().find_map(|line| {
            let (names, group) = line.split_once(':')?.1.split_once(':')?;
            (if version == Version::One { lists(names) } else { names.is_empty() })
                .then_some(Path::new(group))
        })?;
        self.mounts.lines().find_map(|line| {
            let (mount, source) = line.split_once(" - ")?;
            let fits = match version {
                Version::One => source.starts_with("cgroup ") && lists(source.rsplit(' ').next()?),
                Version::Two => source.starts_with("cgroup2 "),
            };
            let mut fields = mount.split(' ').skip(3);
            let (root, point) = (fields.next()?, fields.next().filter(|_| fits)?);
            let group = group.strip_prefix(root).unwrap_or(Path::new(""));
            Some((self.system_root.join(point.trim_start_matches('/')), group))
        })
    }
}

fn number(folder: &Path, file: &str) -> Option<usize> {
    fs::read_to_string(folder.join(file)).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(files: &[(&str, &str)]) -> (Option<usize>, Option<usize>) {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let cgroups = Cgroups::read(root.path()).unwrap();
        (cgroups.memory_limit(), cgroups.cpu_limit())
    }

    #[test]
    fn version_two_takes_the_tightest_limit_among_the_ancestors() {
        let found = limits(&[
            ("proc/self/cgroup", "0::/pods/app\n"),
            ("proc/self/mountinfo", "30 25 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"),
            ("sys/fs/cgroup/pods/memory.max", "536870912\n"),
            ("sys/fs/cgroup/pods/cpu.max", "max 100000\n"),
            ("sys/fs/cgroup/pods/app/memory.max", "max\n"),
            ("sys/fs/cgroup/pods/app/cpu.max", "150000 100000\n"),
        ]);
        assert_eq!(found, (Some(512 << 20), Some(2)));
    }

    #[test]
    fn version_one_follows_a_container_whose_group_is_the_mount_root() {
        let found = limits(&[
            ("proc/self/cgroup", "5:cpuset:/\n4:memory:/docker/ab\n3:cpu,cpuacct:/docker/ab\n0::/\n"),
            (
                "proc/self/mountinfo",
                "39 36 0:35 / /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n\
                 40 36 0:36 /docker/ab /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n\
                 41 36 0:37 /docker/ab /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n",
            ),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "268435456\n"),
            ("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n"),
            ("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
        ]);
        assert_eq!(found, (Some(256 << 20), None));
    }
}
