//! Holds a program to its limits on memory, processes, processor time and disk. Most users may not make a control group,
//! so the warden counts for itself, and the kernel's own limits stop what would be too quick for that.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use rustix::process::{Resource, Rlimit, getpid, getpriority_process, getrlimit, setpriority_process, setrlimit};
use toolkeep_config::ProgramLimits;

use super::members::{Member, members, processor_ticks};

const CHECK_EVERY: Duration = Duration::from_millis(200);
const MOST_DEFAULT_MEMORY_MB: u64 = 8192;
/// The kernel counts threads where the setting counts processes.
const THREADS_PER_PROCESS: u64 = 16;
/// Linux reports times in this unit, whatever its own clock does.
const TICKS_PER_SECOND: u64 = 100;
const NICENESS: i32 = 10;

/// The limit on memory, which by default follows the machine's.
#[expect(unsafe_code)]
pub(super) fn memory_mb(limits: &ProgramLimits) -> u64 {
    if limits.memory_mb > 0 {
        return limits.memory_mb.into();
    }
    // SAFETY: this takes a number only.
    let (pages, page_bytes) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    let machine_mb = (pages as u64).saturating_mul(page_bytes as u64) >> 20;
    MOST_DEFAULT_MEMORY_MB.min(machine_mb / 2)
}

/// Sets the kernel's limits on this process, from which the program inherits them.
pub(super) fn set_kernel_limits(limits: &ProgramLimits) -> Result<()> {
    // Should the machine run out of memory all the same, the kernel ends this program first.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    // Outside namespaces the kernel counts all the user's threads, so the limit starts from those that run now.
    let load = fs::read_to_string("/proc/loadavg")?;
    let running: u64 = load.split(['/', ' ']).nth(4).unwrap_or_default().parse()?;
    lower(Resource::Nproc, running + THREADS_PER_PROCESS * u64::from(limits.processes))?;
    lower(Resource::Fsize, u64::from(limits.disk_mb) << 20)?;
    lower(Resource::Nice, 0)?;
    lower(Resource::Rtprio, 0)?;
    lower(Resource::Core, 0)
}

/// Makes the calling thread, and what it starts, give way to toolkeep and to the warden's own threads.
pub(super) fn lower_priority() -> Result<()> {
    Ok(setpriority_process(None, getpriority_process(None)?.max(NICENESS))?)
}

fn lower(resource: Resource, wanted: u64) -> Result<()> {
    let value = getrlimit(resource).current.map_or(wanted, |current| current.min(wanted));
    Ok(setrlimit(resource, Rlimit { current: Some(value), maximum: Some(value) })?)
}

/// Counts what a program uses.
pub(super) struct Watchdog {
    limits: ProgramLimits,
    writable: Vec<PathBuf>,
    started_secs: i64,
    /// The program cannot be past its limit until the disks have less than this free.
    suspicious_below: u64,
    disk_bytes: u64,
}

impl Watchdog {
    pub(super) fn new(limits: ProgramLimits, writable: Vec<PathBuf>) -> Self {
        let free = free_bytes(&writable);
        let disk_bytes = (u64::from(limits.disk_mb) << 20).min(free / 10 * 9);
        // A file's times come from a coarser clock, which may lag behind this one.
        let started_secs = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64 - 1;
        Self { limits, writable, started_secs, suspicious_below: free - disk_bytes, disk_bytes }
    }

    /// Returns once the program is past a limit, and says which.
    pub(super) fn wait_for_excess(mut self) -> String {
        let memory_mb = memory_mb(&self.limits);
        let ProgramLimits { processes, cpu_secs, .. } = self.limits;
        loop {
            std::thread::sleep(CHECK_EVERY);
            let members = members();
            if members.len() > processes as usize {
                return format!("it ran more than {processes} processes (confinement.processes)");
            }
            if members.iter().map(Member::memory_bytes).sum::<u64>() >> 20 > memory_mb {
                return format!("it used more than {memory_mb} MB of memory (confinement.memory_mb)");
            }
            // The warden's count holds the time of the processes that it has collected.
            let ticks: u64 = members.iter().map(|member| processor_ticks(member.pid).with_children()).sum();
            if (ticks + processor_ticks(getpid()).children) / TICKS_PER_SECOND >= cpu_secs.into() {
                return format!("it used {cpu_secs} s of processor time (confinement.cpu_secs)");
            }
            if self.has_written_too_much(&members) {
                let megabytes = self.disk_bytes >> 20;
                return format!("it wrote more than {megabytes} MB (confinement.disk_mb, or most of what was free)");
            }
        }
    }

    /// Going through the folders is slow, so it is done only when the disks have filled enough.
    fn has_written_too_much(&mut self, members: &[Member]) -> bool {
        let free = free_bytes(&self.writable);
        if free >= self.suspicious_below {
            self.suspicious_below = self.suspicious_below.max(free.saturating_sub(self.disk_bytes));
            return false;
        }
        let written = self.written_bytes(members);
        self.suspicious_below = free.saturating_sub(self.disk_bytes.saturating_sub(written));
        written > self.disk_bytes
    }

    /// The size of the files that have changed since the start, with those that are deleted and still open.
    fn written_bytes(&self, members: &[Member]) -> u64 {
        let mut sizes = BTreeMap::new();
        let mut count = |file: Metadata| {
            if file.ctime() >= self.started_secs {
                sizes.insert((file.dev(), file.ino()), file.blocks() * 512);
            }
        };
        for member in members {
            let open = fs::read_dir(format!("/proc/{}/fd", member.pid)).into_iter().flatten().flatten();
            open.filter_map(|entry| entry.path().metadata().ok()).filter(|file| file.nlink() == 0).for_each(&mut count);
        }
        let mut pending = self.writable.clone();
        while let Some(path) = pending.pop() {
            let Ok(file) = path.symlink_metadata() else { continue };
            if file.is_dir() {
                match path.read_dir() {
                    Ok(entries) => pending.extend(entries.flatten().map(|entry| entry.path())),
                    // A folder that the program has closed could hold anything.
                    Err(error) if error.kind() == ErrorKind::PermissionDenied && file.ctime() >= self.started_secs => {
                        return u64::MAX;
                    }
                    Err(_) => {}
                }
            }
            count(file);
        }
        sizes.values().sum()
    }
}

/// The free space on the disks that hold `folders`, each counted once.
fn free_bytes(folders: &[PathBuf]) -> u64 {
    let mut disks = BTreeMap::new();
    for folder in folders {
        if let Ok((file, disk)) = folder.metadata().and_then(|file| Ok((file, rustix::fs::statvfs(folder)?))) {
            disks.insert(file.dev(), disk.f_bavail.saturating_mul(disk.f_frsize));
        }
    }
    disks.values().fold(0, |sum, free| sum.saturating_add(*free))
}
