//! Follows `config.json` and `package.json`, and keeps running the processes that they call for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kite_home::{FileError, Home, Watched};
use kite_plugin_host::{Dialect, Fleet, Progress};
use kite_sdk::Backoff;
use kite_skills::Skills;
use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::board::{Board, State};
use crate::config::Config;
use crate::node::Ground;
use crate::plan::{Found, Plan, Plugin, Verdict};
use crate::process::{Group, Keeper, split};

const SAVE_CHECK: Duration = Duration::from_millis(250);
const PROVISION_RETRY: Backoff = Backoff::new(Duration::from_secs(5), Duration::from_secs(300));

pub struct Bridge {
    home: Home,
    data: PathBuf,
    cache: PathBuf,
    board: Board,
    skills: Skills,
    config: Watched<Config>,
    /// Each is prepared when the first plugin or skill needs it.
    grounds: BTreeMap<Dialect, Arc<Ground>>,
    movers: Movers,
    running: Fleet<Group>,
}

/// The plugins that OpenClaw could not load.
struct Movers {
    known: Group,
    reporter: mpsc::UnboundedSender<Arc<Plugin>>,
    reports: mpsc::UnboundedReceiver<Arc<Plugin>>,
}

impl Movers {
    fn new() -> Self {
        let (reporter, reports) = mpsc::unbounded_channel();
        Self { known: Group::new(), reporter, reports }
    }

    /// Returns whether there are any new ones.
    fn catch_up(&mut self) -> bool {
        let before = self.known.len();
        self.known.extend(std::iter::from_fn(|| self.reports.try_recv().ok()));
        self.known.len() > before
    }
}

/// Why a config is not in force.
enum Setback {
    Refused(FileError),
    NoHost(anyhow::Error),
}

impl Bridge {
    pub fn new(home: Home, data: &Path, board: Board, skills: Skills) -> anyhow::Result<Self> {
        // npm writes the last of these when it has installed anything.
        let installed = ["package.json", "node_modules/.package-lock.json"];
        let installed = installed.map(|file| home.skills_bridge().join(file));
        let files = [[home.skills_config(), home.env_file()], installed].concat();
        let config = Watched::new(files, {
            let home = home.clone();
            move || Config::load(&home)
        });
        Ok(Self {
            home,
            data: data.to_owned(),
            cache: kite_home::cache_dir()?,
            board,
            skills,
            config,
            grounds: BTreeMap::new(),
            movers: Movers::new(),
            running: Fleet::default(),
        })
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
            let is_due = self.movers.catch_up()
                || match setback {
                    Some(Setback::NoHost(_)) => retry_at < Instant::now(),
                    Some(Setback::Refused(_)) => false,
                    None => self.host_for_skills().is_some(),
                };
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
                    Some(format!("a plugin host is missing, and Kite keeps trying: {error:#}"))
                }
                (None, None) => None,
            });
            self.board.note_config_read();
            sleep(SAVE_CHECK).await;
        }
    }

    /// What can run at once does not wait for the host of anything else.
    async fn apply(&mut self, config: &Config) -> Result<(), Setback> {
        loop {
            let plan = self.plan(config).map_err(Setback::Refused)?;
            self.follow(&plan, config).await;
            let hosts = plan.values().filter_map(Verdict::host).chain(self.host_for_skills());
            let Some(lacking) = hosts.filter(|it| !self.grounds.contains_key(it)).min() else {
                return Ok(());
            };
            self.prepare(lacking, &plan).await.map_err(Setback::NoHost)?;
        }
    }

    /// A save that would break a running plugin is refused whole.
    fn plan(&self, config: &Config) -> Result<Plan, FileError> {
        let mut found = Found::installed(&self.home)?;
        found.add_bundled(config, &self.cache);
        let mut plan = found.plan(config);
        for plugin in self.running.plans().flatten() {
            if let Some(Verdict::Misconfigured(fault)) = plan.get(plugin.id())
                && found.has(plugin.id())
                && self.board.is_running(plugin.id())
            {
                return Err(fault.clone());
            }
        }
        for (id, verdict) in &mut plan {
            if let Verdict::Runs(plugin) = verdict
                && plugin.may_move
                && (self.movers.known.contains(plugin)
                    || self.board.last_host(id) == Some(Dialect::Clawdbot))
            {
                *plugin = Arc::new(plugin.moved());
            }
        }
        Ok(plan)
    }

    /// Restarts the processes whose plugins changed, as far as their hosts are prepared.
    async fn follow(&mut self, plan: &Plan, config: &Config) {
        let groups = groups(plan);
        self.running.keep_only(&groups).await;
        self.board.list(plan);
        for group in groups {
            if !self.running.runs(&group)
                && let Some(ground) = self.grounds.get(&group[0].host).cloned()
            {
                let (variables, board) = (config.variables.clone(), self.board.clone());
                let (home, movers) = (self.home.clone(), self.movers.reporter.clone());
                board.set_states(&group, &State::Starting(String::new()));
                self.running.start(group.clone(), |stop| async move {
                    Keeper { home, ground, variables, board, movers, stop }.keep_alive(group).await;
                });
            }
        }
    }

    fn host_for_skills(&self) -> Option<Dialect> {
        self.skills.awaited_host().filter(|host| !self.grounds.contains_key(host))
    }

    /// Fetches Node and the host if need be, and shows the progress on the plugins that wait.
    async fn prepare(&mut self, dialect: Dialect, plan: &Plan) -> anyhow::Result<()> {
        let show = |state: State| {
            let waiting = plan.iter().filter(|(_, verdict)| verdict.host() == Some(dialect));
            waiting.for_each(|(id, _)| self.board.set_state(id, state.clone()));
        };
        let progress = |progress: Progress| show(State::Starting(progress.to_string()));
        let host = kite_plugin_host::provision(&self.cache, dialect, progress).await;
        let ground = (host.and_then(|host| Ground::new(host, &self.data)))
            .inspect_err(|_| show(State::Failed(format!("{dialect} is not there"))))?;
        self.grounds.insert(dialect, Arc::new(ground));
        Ok(())
    }
}

fn groups(plan: &Plan) -> Vec<Group> {
    let on = |host| {
        let plugins = plan.values().filter_map(|verdict| match verdict {
            Verdict::Runs(plugin) if plugin.host == host => Some(plugin.clone()),
            _ => None,
        });
        split(plugins.collect(), |plugin| plugin.runs_alone())
    };
    Dialect::ALL.into_iter().flat_map(on).collect()
}
