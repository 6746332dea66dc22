//! `kite start`.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::sync::mpsc;
use std::{env, io, process, thread};

use anyhow::{Context, Result};
use kite_home::{Home, Lock};
use kite_launcher::{Ending, Launcher, News};
use kite_plugin_host::{Dialect, Host};

use crate::output::plain;
use crate::{processes, setup, status};

/// Past this, news is only logged: a terminal that has stopped reading must not stop Kite.
const MAX_UNPRINTED_NEWS: usize = 1000;

pub async fn run(home: Home) -> Result<()> {
    home.create()?;
    let lock = Lock::take(&home.launcher_lock())?.with_context(|| {
        let (home, stop) = (home.root().display(), home.command("stop"));
        format!("Kite is already running on {home}; stop it first with: {stop}")
    })?;
    setup::before_start(&home).await?;

    let (news, printer) = spawn_printer(home.clone());
    let launcher = launcher(home)?;
    let program = launcher.program.clone();
    let ending = launcher.run(&lock, move |it| drop(news.try_send(it))).await?;
    let _ = tokio::time::timeout(std::time::Duration::from_millis(200), printer).await;

    match ending {
        // Exiting with the lock held lets `kite stop` wait for the very end.
        Ending::Stop => process::exit(0),
        // A binary that was upgraded meanwhile takes over in this process.
        Ending::Restart => {
            Err(process::Command::new(program).arg("start").exec()).context("cannot restart")
        }
    }
}

pub fn launcher(home: Home) -> Result<Launcher> {
    let program = env::current_exe().context("cannot find the kite binary")?;
    let built_ins = processes::MANIFESTS.into();
    Ok(Launcher { home, program, built_ins, has_work: processes::has_work, spare_node })
}

fn spare_node() -> Option<PathBuf> {
    Some(Host::cached(&kite_home::cache_dir().ok()?, Dialect::OpenClaw)?.node().to_owned())
}

/// The receiver is answered once the last news is out.
fn spawn_printer(home: Home) -> (mpsc::SyncSender<News>, tokio::sync::oneshot::Receiver<()>) {
    let (sender, queue) = mpsc::sync_channel(MAX_UNPRINTED_NEWS);
    let (finished, printer) = tokio::sync::oneshot::channel();
    thread::spawn(move || {
        for news in queue {
            let steps =
                if matches!(news, News::Running) { status::next_steps(&home) } else { Vec::new() };
            for line in [news.to_string()].into_iter().chain(steps) {
                let _ = writeln!(io::stdout(), "{}", plain(line));
            }
            if matches!(news, News::Stopping) {
                break;
            }
        }
        finished.send(())
    });
    (sender, printer)
}
