//! Follows `config.json` and `package.json`, and keeps running the processes that they call for.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kite_home::{FileError, Home, Watched};
use kite_plugin_host::{Dialect, Fleet};
use kite_sdk::Backoff;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::board::{Board, State};
use crate::config::Config;
use crate::node::Ground;
use crate::plan::{Found, Plan, Verdict};
use crate::process::{Group, Keeper, split};

const SAVE_CHECK: Duration = Duration::from_millis(250);
const PROVISION_RETRY: Backoff = Backoff::new(Duration::from_secs(5), Duration::from_secs(300));

pub struct Bridge {
    home: Home,
    data: PathBuf,
    board: Board,
    config: Watched<Config>,
    /// Prepared when the first plugin needs it.
    ground: Option<Arc<Ground>>,
    running: Fleet<Group>,
}

/// Why a config is not in force.
enum Setback {
    Refused(FileError),
    NoHost(anyhow::Error),
}

impl Bridge {
    pub fn new(home: Home, data: &Path, board: Board) -> Self {
        // npm writes the last of these when it has installed anything.
        let installed = ["package.json", "node_modules/.package-lock.json"];
        let installed = installed.map(|file| home.skills_bridge().join(file));
        let files = [[home.skills_config(), home.env_file()], installed].concat();
        let config = Watched::new(files, {
            let home = home.clone();
            move || Config::load(&home)
        });
        Self { home, data: data.to_owned(), board, config, ground: None, running: Fleet::default() }
    }

    pub async fn run(mut self, stop: &CancellationToken) {
        stop.run_until_cancelled(self.follow_config()).await;
        self.running.keep_only(&[]).await;
    }

    async fn follow_config(&mut self) {
        let mut seen: Option<Arc<Config>> = None;
        let (mut setback, mut retry, mut retry_at) = (None, PROVISION_RETRY, Instant::now());
        loop {
            let loaded = self.config.current();
            let is_due = matches!(setback, Some(Setback::NoHost(_))) && retry_at < Instant::now();
            if let Ok(config) = loaded.value
                && (is_due || !seen.as_ref().is_some_and(|seen| Arc::ptr_eq(seen, &config)))
            {
                setback = self.apply(&config).await.err();
                retry_at = Instant::now() + retry.next_delay();
                seen = Some(config);
            }
            let in_force =
                if self.running.is_empty() { "" } else { " (the last settings still hold)" };
            self.board.set_problem(match (&loaded.error, &setback) {
                (Some(fault), _) | (_, Some(Setback::Refused(fault))) => {
                    Some(format!("{fault}{in_force}"))
                }
                (_, Some(Setback::NoHost(error))) => {
                    Some(format!("tool plugins cannot start, and Kite keeps trying: {error:#}"))
                }
                (None, None) => None,
            });
            self.board.note_config_read();
            sleep(SAVE_CHECK).await;
        }
    }

    /// Restarts the processes whose plugins changed. A save that would break a running plugin is
    /// refused whole.
    async fn apply(&mut self, config: &Config) -> Result<(), Setback> {
        let mut found = Found::installed(&self.home).map_err(Setback::Refused)?;
        let wanted = found.wanted_from_host(config);
        if !wanted.is_empty() {
            found.add_bundled(&wanted, config, &self.ground(&Group::new()).await?.host);
        }
        let plan = found.plan(config);
        for plugin in self.running.plans().flatten() {
            if let Some(Verdict::Misconfigured(fault)) = plan.get(plugin.id())
                && found.has(plugin.id())
                && self.board.is_running(plugin.id())
            {
                return Err(Setback::Refused(fault.clone()));
            }
        }

        let groups = groups(&plan);
        self.running.keep_only(&groups).await;
        self.board.list(&plan);
        for group in groups {
            if !self.running.runs(&group) {
                let ground = self.ground(&group).await?;
                let (variables, board) = (config.variables.clone(), self.board.clone());
                board.set_states(&group, &State::Starting(String::new()));
                self.running.start(group.clone(), |stop| async move {
                    Keeper { ground, variables, board, stop }.keep_alive(group).await;
                });
            }
        }
        Ok(())
    }

    /// Fetches Node and the host if need be, and shows the progress on the plugins that wait.
    async fn ground(&mut self, waiting: &Group) -> Result<Arc<Ground>, Setback> {
        if let Some(ground) = &self.ground {
            return Ok(ground.clone());
        }
        let prepare = async {
            let cache = kite_home::cache_dir()?;
            let host = kite_plugin_host::provision(&cache, Dialect::OpenClaw, |progress| {
                self.board.set_states(waiting, &State::Starting(progress.to_string()));
            });
            Ground::new(host.await?, &self.data)
        };
        let ground = prepare.await.map_err(|error| {
            self.board.set_states(waiting, &State::Failed("there is no plugin host".into()));
            Setback::NoHost(error)
        })?;
        Ok(self.ground.insert(Arc::new(ground)).clone())
    }
}

fn groups(plan: &Plan) -> Vec<Group> {
    let plugins = plan.values().filter_map(|verdict| match verdict {
        Verdict::Runs(plugin) => Some(plugin.clone()),
        _ => None,
    });
    split(plugins.collect(), |plugin| plugin.runs_alone())
}
