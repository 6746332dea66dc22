//! Processes that have left their module's process group, or outlived a launcher that was killed.
//!
//! They are known by a variable that they inherit. That takes `/proc`, so elsewhere than on Linux
//! only process groups are ended.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use kite_home::Home;
use kite_protocol::ModuleId;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::task::spawn_blocking;

pub const VARIABLE: &str = "KITE_STARTED_FOR";
const CHECKS: u32 = 200;
const CHECK_PERIOD: Duration = Duration::from_millis(10);

/// The variable's value for one module's processes.
pub fn mark(home: &Home, module: &ModuleId) -> OsString {
    let mut mark = prefix(home);
    mark.push(module.as_str());
    mark
}

pub async fn kill_marked(mark: OsString) {
    kill_where(move |value| value == mark.as_bytes()).await;
}

pub async fn kill_all(home: &Home) {
    let prefix = prefix(home);
    kill_where(move |value| value.starts_with(prefix.as_bytes())).await;
}

/// Ends in `//`, which no other home's path can continue.
fn prefix(home: &Home) -> OsString {
    let mut prefix =
        home.root().canonicalize().unwrap_or_else(|_| home.root().into()).into_os_string();
    prefix.push("//");
    prefix
}

/// Looks again until none is left, since one may fork before it dies.
async fn kill_where(is_wanted: impl Fn(&[u8]) -> bool + Send + 'static) {
    let sweep = move || {
        for _ in 0..CHECKS {
            let marked = others().filter(|&pid| mark_of(pid).is_some_and(|mark| is_wanted(&mark)));
            if marked.filter(|&pid| kill(pid, Signal::SIGKILL).is_ok()).count() == 0 {
                return;
            }
            std::thread::sleep(CHECK_PERIOD);
        }
    };
    let _ = spawn_blocking(sweep).await;
}

fn others() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.map(Pid::from_raw).filter(|&pid| pid != Pid::this())
}

fn mark_of(pid: Pid) -> Option<Vec<u8>> {
    let environment = fs::read(format!("/proc/{pid}/environ")).ok()?;
    let mut entries = environment.split(|&byte| byte == 0);
    entries
        .find_map(|entry| Some(entry.strip_prefix(VARIABLE.as_bytes())?.strip_prefix(b"=")?.into()))
}
