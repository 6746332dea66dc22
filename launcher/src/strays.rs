//! Processes that have left their module's process group, or outlived a launcher that was killed.
//!
//! They are known by a variable that they inherit. That takes `/proc`, so elsewhere than on Linux
//! only process groups are ended.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use kite_home::Home;
pub use kite_home::strays::VARIABLE;
use kite_protocol::ModuleId;
use tokio::task::spawn_blocking;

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

async fn kill_where(is_wanted: impl Fn(&[u8]) -> bool + Send + 'static) {
    let _ = spawn_blocking(|| kite_home::strays::kill_where(VARIABLE, is_wanted)).await;
}
