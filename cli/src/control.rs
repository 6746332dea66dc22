//! `kite stop` and `kite restart`. Each returns once its work is done.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kite_home::{Home, Lock};
use kite_protocol::ModuleId;
use kite_protocol::launcher::{GetLauncherStatus, Restart, Stop};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::time::{sleep, timeout};

use crate::connection::{Connection, POLL_PERIOD, call_launcher, not_running};
use crate::output::say;

const PATIENCE: Duration = Duration::from_secs(120);

pub async fn stop(home: &Home, module: Option<ModuleId>) -> Result<()> {
    if let Some(id) = module {
        call_launcher(home, &Stop { module: Some(id.clone()) }).await?;
        say(format_args!("Stopped {id}."));
        return Ok(());
    }
    let Some(launcher) = Lock::holder(&home.launcher_lock()) else {
        say("Kite is not running.");
        return Ok(());
    };
    // A signal gets through even when the kernel hangs. To process 0 it would reach the wrong ones.
    ensure!(launcher != Pid::from_raw(0), "Kite runs in another container; stop it there");
    kill(launcher, Signal::SIGTERM).with_context(|| format!("cannot signal process {launcher}"))?;
    let stopped = async {
        while Lock::holder(&home.launcher_lock()) == Some(launcher) {
            sleep(POLL_PERIOD).await;
        }
    };
    let stuck = || format!("Kite has not stopped; force it with: kill -9 {launcher}");
    timeout(PATIENCE, stopped).await.with_context(stuck)?;
    say("Kite has stopped.");
    Ok(())
}

pub async fn restart(home: &Home, module: Option<ModuleId>) -> Result<()> {
    if let Some(id) = module {
        call_launcher(home, &Restart { module: Some(id.clone()) }).await?;
        say(format_args!("{id} is running."));
        return Ok(());
    }
    let launcher = Lock::holder(&home.launcher_lock()).with_context(|| not_running(home))?;
    let old = Connection::open(home).await?;
    call_launcher(home, &Restart { module: None }).await?;
    let restarted = async {
        old.disconnected().await;
        // The launcher keeps its process, but lets go of its lock for a moment.
        while !call_launcher(home, &GetLauncherStatus {}).await.is_ok_and(|it| it.settled) {
            kill(launcher, None).ok()?;
            sleep(POLL_PERIOD).await;
        }
        Some(())
    };
    let restarted = timeout(PATIENCE, restarted).await.ok().flatten();
    restarted.with_context(|| format!("Kite did not come back; see: {}", home.command("logs")))?;
    say("Kite has restarted.");
    Ok(())
}
