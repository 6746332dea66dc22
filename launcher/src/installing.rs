//! Installs what a module needs, through a spell without network.

use std::time::Duration;

use anyhow::Result;
use kite_sdk::Backoff;

use crate::Launcher;
use crate::command::{self, Prepared};
use crate::plan::Module;

const RETRY: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(300));

/// Fails only for a fault that will not pass. `say` hears the first attempt's progress, and
/// `complain` the cause of each failure that is tried again.
pub async fn patiently<Complaint: Future<Output = ()>>(
    launcher: &Launcher,
    module: &Module,
    say: impl Fn(String) + Send + Sync,
    complain: impl Fn(String) -> Complaint,
) -> Result<Prepared> {
    let (mut attempt, mut retry) = (command::prepare(launcher, module, say).await, RETRY);
    loop {
        match attempt {
            Err(error) if command::may_pass(&error) => complain(format!("{error:#}")).await,
            ended => return ended,
        }
        retry.wait().await;
        attempt = command::prepare(launcher, module, drop).await;
    }
}
