//! Whether commands are confined, and the confining.

use std::io;

use kite_home::Home;

use super::grants::Grants;
use crate::tool::{Result, failed};

#[cfg(target_os = "linux")]
mod linux;

/// Chosen once, at start, together with whether the kernel asks an owner before each call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Confinement {
    #[cfg(target_os = "linux")]
    Landlock(landlock::ABI),
    Unavailable,
    SwitchedOff,
}

impl Confinement {
    pub fn choose(is_wanted: bool) -> Self {
        if !is_wanted {
            return Self::SwitchedOff;
        }
        #[cfg(target_os = "linux")]
        if let Some(abi) = linux::best_abi() {
            return Self::Landlock(abi);
        }
        tracing::warn!("there is no Landlock of Linux 6.2 or later, so each `exec` asks an owner");
        Self::Unavailable
    }

    pub fn reason_to_ask(self) -> Option<String> {
        let cause = match self {
            #[cfg(target_os = "linux")]
            Self::Landlock(_) => return None,
            Self::Unavailable => "this system has no Landlock (Linux 6.2 or later)",
            Self::SwitchedOff => "`exec.confine` is off",
        };
        Some(format!("{cause}, so the command can reach all that Kite can"))
    }

    pub fn check_unchanged(self, is_wanted: bool, home: &Home) -> Result<()> {
        if is_wanted == (self == Self::SwitchedOff) {
            let restart = home.command("restart tools");
            return Err(failed(format!(
                "`exec.confine` has changed; the operator must run: {restart}"
            )));
        }
        Ok(())
    }

    /// Restricts this thread for good, and all that it starts.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub(super) fn restrict_thread(self, grants: impl FnOnce() -> Grants) -> io::Result<()> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Landlock(abi) => linux::restrict_thread(abi, &grants()).map_err(io::Error::other),
            Self::Unavailable | Self::SwitchedOff => Ok(()),
        }
    }
}
