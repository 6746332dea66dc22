//! Keeps one bot account connected, and its state true.

use std::convert::Infallible;
use std::time::Duration;

use kite_home::Home;
use kite_plugin_host::Secrets;
use kite_protocol::RpcError;
use kite_protocol::channel::AccountState;
use kite_sdk::{Backoff, Client};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use crate::board::Board;
use crate::config::AccountPlan;
use crate::platform::Platform;
use crate::trouble::Trouble;
use crate::wire::{Failure, Halt, Link, Obstacle, Probe, Run};

/// At its ceiling this stays under Discord's limit of 1,000 connections a day.
const RETRY: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(120));
/// An attempt that lasted this long was a success, and the next delay is short again.
pub const STEADY: Duration = Duration::from_secs(60);
/// Discord has every bot reconnect now and then. A lapse this short loses nothing, and is no news.
const ROUTINE_LAPSE: Duration = Duration::from_secs(5);
/// Within the time that the launcher gives a module to stop.
const LEAVING_TIME: Duration = Duration::from_secs(4);

pub struct Account {
    pub plan: AccountPlan,
    /// The latest word from the plugin.
    pub link: watch::Sender<Link>,
    home: Home,
    board: Board,
    secrets: Secrets,
}

impl Account {
    pub fn new(plan: AccountPlan, home: Home, board: Board, secrets: Secrets) -> Self {
        board.describe(&plan.id, None, plan.notes.clone());
        Self { plan, link: watch::Sender::default(), home, board, secrets }
    }

    /// Returns only when the process is gone.
    pub async fn keep_connected(&self, node: &Client) -> Result<Infallible, RpcError> {
        let mut retry = RETRY;
        loop {
            let started = Instant::now();
            let trouble = match self.check(node).await? {
                Some(trouble) => trouble,
                None => self.connect(node).await?,
            };
            self.show(&trouble);
            if trouble.is_final() {
                self.board.until_retried(&self.plan.id).await;
                continue;
            }
            if started.elapsed() > STEADY {
                retry.reset();
            }
            retry.wait().await;
        }
    }

    /// What keeps the account from connecting. Other plugins' probes may fail until it has, since
    /// some ask a daemon that the plugin has yet to start.
    pub async fn check(&self, node: &Client) -> Result<Option<Trouble>, RpcError> {
        if self.platform() != Platform::Other {
            return self.probe(node).await;
        }
        Ok(node.call(&Obstacle(self.plan.id.clone())).await?.map(Trouble::of_obstacle))
    }

    /// Learns who the bot is, and whether the platform finds fault with it.
    async fn probe(&self, node: &Client) -> Result<Option<Trouble>, RpcError> {
        let bot = match node.call(&Probe(self.plan.id.clone())).await? {
            Ok(bot) => bot,
            Err(failure) => return Ok(Some(self.trouble(failure))),
        };
        let notes = [self.platform().notes(&bot), self.plan.notes.clone()].concat();
        self.board.describe(&self.plan.id, bot.name, notes);
        // Discord closes a connection that asks for an intent which the bot lacks.
        let asks_for_intent = self.platform() == Platform::Discord && self.plan.wants_content;
        Ok((asks_for_intent && bot.reads_groups == Some(false)).then_some(Trouble::MissingIntent))
    }

    /// Lets the plugin save its place before the process ends. Without that, Matrix's drops what is
    /// sent until it is back. Telegram's and Discord's have nothing to save.
    pub async fn leave(&self, node: &Client) {
        if self.platform() == Platform::Other {
            let _ = timeout(LEAVING_TIME, node.call(&Halt(self.plan.id.clone()))).await;
        }
    }

    /// The name that people mention.
    pub fn bot(&self) -> Option<String> {
        self.board.status(&self.plan.id)?.bot
    }

    pub fn show(&self, trouble: &Trouble) {
        self.set_state(trouble.state(), Some(&trouble.detail(&self.plan.id, &self.home)));
    }

    pub fn set_state(&self, state: AccountState, detail: Option<&str>) {
        self.board.set_state(&self.plan.id, state, detail.map(|it| self.secrets.mask(it)));
    }

    /// Runs the account in its plugin until that gives up.
    async fn connect(&self, node: &Client) -> Result<Trouble, RpcError> {
        let mut links = self.link.subscribe();
        let request = Run(self.plan.id.clone());
        let mut running = std::pin::pin!(node.call(&request));
        let mut has_connected = false;
        let mut lapse: Option<(Instant, Trouble)> = None;
        let trouble = loop {
            tokio::select! {
                ended = &mut running => {
                    let failure = ended?.unwrap_or_else(|| Failure::new("the plugin stopped"));
                    return Ok(self.trouble(failure));
                }
                _ = links.changed() => {}
                trouble = when_due(&mut lapse) => {
                    self.show(&trouble);
                    continue;
                }
            }
            let Link { connected, error } = links.borrow_and_update().clone();
            if connected {
                // A webhook's plugin is ready whatever its token, which only a probe puts to the test.
                let is_unprobed = !has_connected && self.platform() == Platform::Other;
                (has_connected, lapse) = (true, None);
                self.set_state(AccountState::Connected, None);
                if is_unprobed && self.probe(node).await? == Some(Trouble::BadToken) {
                    break Trouble::BadToken;
                }
            } else if let Some(error) =
                error.or(has_connected.then(|| "lost the connection".into()))
            {
                let trouble = self.trouble(Failure::new(error));
                if has_connected && trouble.may_be_routine() {
                    let due = lapse.map_or_else(|| Instant::now() + ROUTINE_LAPSE, |it| it.0);
                    lapse = Some((due, trouble));
                    continue;
                }
                lapse = None;
                self.show(&trouble);
                // The plugin mends passing faults itself, but after a conflict it waits minutes.
                if trouble == Trouble::Conflict || trouble.is_final() {
                    break trouble;
                }
            }
        };
        self.show(&trouble);
        node.call(&Halt(self.plan.id.clone())).await?;
        running.await.map(|_| trouble)
    }

    fn trouble(&self, failure: Failure) -> Trouble {
        Trouble::of(failure, self.platform())
    }

    fn platform(&self) -> Platform {
        Platform::of(&self.plan.id.channel)
    }
}

/// Takes the trouble out once its time has come.
async fn when_due(lapse: &mut Option<(Instant, Trouble)>) -> Trouble {
    if let Some((due, _)) = lapse {
        sleep_until(*due).await;
    }
    match lapse.take() {
        Some((_, trouble)) => trouble,
        None => std::future::pending().await,
    }
}
