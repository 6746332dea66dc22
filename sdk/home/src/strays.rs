//! Ends processes by a variable that they have inherited. That takes Linux's `/proc`.

use std::fs;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// The launcher's mark on a module's processes.
pub const VARIABLE: &str = "KITE_STARTED_FOR";
const CHECKS: u32 = 200;
const CHECK_PERIOD: Duration = Duration::from_millis(10);

/// Blocks, and looks again until none is left, since one may fork before it dies.
pub fn kill_where(variable: &str, is_wanted: impl Fn(&[u8]) -> bool) {
    for _ in 0..CHECKS {
        let marked =
            others().filter(|&pid| value_in(pid, variable).is_some_and(|it| is_wanted(&it)));
        if marked.filter(|&pid| kill(pid, Signal::SIGKILL).is_ok()).count() == 0 {
            return;
        }
        std::thread::sleep(CHECK_PERIOD);
    }
}

fn others() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.map(Pid::from_raw).filter(|&pid| pid != Pid::this())
}

fn value_in(pid: Pid, variable: &str) -> Option<Vec<u8>> {
    let environment = fs::read(format!("/proc/{pid}/environ")).ok()?;
    let mut entries = environment.split(|&byte| byte == 0);
    entries
        .find_map(|entry| Some(entry.strip_prefix(variable.as_bytes())?.strip_prefix(b"=")?.into()))
}
