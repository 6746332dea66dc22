//! The memory and processor time of a process tree, from `/proc`.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use nix::unistd::Pid;

/// The unit of the times in `/proc/PID/stat`.
const TICK: Duration = Duration::from_millis(10);

pub struct Usage {
    pub processes: usize,
    /// Proportional set size, which counts a shared page once.
    pub megabytes: f64,
    pub processor: Duration,
}

impl Usage {
    pub fn of_tree(root: Pid) -> Result<Self> {
        let tree = tree(root)?;
        let kibibytes: u64 = tree.iter().filter_map(Process::pss_kibibytes).sum();
        ensure!(kibibytes > 0, "process {root} has ended, or /proc does not give its memory");
        Ok(Self {
            processes: tree.len(),
            megabytes: kibibytes as f64 * 1024.0 / 1e6,
            processor: tree.iter().map(|process| process.processor).sum(),
        })
    }
}

pub struct Process {
    pub pid: Pid,
    parent: Pid,
    /// User and system time, with that of the children that it has reaped.
    processor: Duration,
}

impl Process {
    fn read(pid: &str) -> Option<Self> {
        let pid = Pid::from_raw(pid.parse().ok()?);
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        // The name, in brackets, can hold spaces and brackets of its own.
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let parent = Pid::from_raw(fields.get(1)?.parse().ok()?);
        let ticks = fields.get(11..15)?.iter().map(|field| field.parse::<u32>().ok());
        Some(Self { pid, parent, processor: TICK * ticks.sum::<Option<u32>>()? })
    }

    fn pss_kibibytes(&self) -> Option<u64> {
        let rollup = fs::read_to_string(format!("/proc/{}/smaps_rollup", self.pid)).ok()?;
        rollup.split_once("\nPss:")?.1.split_whitespace().next()?.parse().ok()
    }
}

/// `root` and its descendants.
pub fn tree(root: Pid) -> Result<Vec<Process>> {
    let all =
        fs::read_dir("/proc")?.filter_map(|entry| Process::read(entry.ok()?.file_name().to_str()?));
    let (mut tree, mut others): (Vec<_>, Vec<_>) = all.partition(|process| process.pid == root);
    let mut searched = 0;
    while let Some(parent) = tree.get(searched).map(|process| process.pid) {
        tree.extend(others.extract_if(.., |process| process.parent == parent));
        searched += 1;
    }
    Ok(tree)
}
