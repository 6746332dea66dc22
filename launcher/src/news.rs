//! What the operator is told while Kite runs.

use std::collections::HashSet;
use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use kite_home::Home;
use kite_protocol::channel::AccountState;
use kite_protocol::event::OperatorNotice;
use kite_protocol::launcher::{GetKernelStatus, ModuleState, ModuleStatus};
use kite_protocol::{AccountStatus, ModuleId};
use kite_sdk::Router;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::Context;
use crate::log::Log;
use crate::roster::Roster;

const PROBLEM_CHECK_PERIOD: Duration = Duration::from_secs(5);

pub enum News {
    /// Every module has come as far as it can by itself.
    Running,
    /// There is no owner yet.
    ClaimCode(String),
    /// A module's trouble has begun, changed or ended.
    Module(ModuleStatus),
    Account(AccountStatus),
    Notice(String),
    Stopping,
}

impl fmt::Display for News {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let because = |detail: &Option<String>| {
            detail.as_ref().map(|it| format!(": {it}")).unwrap_or_default()
        };
        match self {
            Self::Running => f.write_str("Kite is running."),
            Self::ClaimCode(code) => {
                write!(f, "To become its owner, send your bot this in private: /claim {code}")
            }
            Self::Module(ModuleStatus { id, state, detail, .. }) => {
                write!(f, "Module {id} ({state}){}", because(detail))
            }
            Self::Account(AccountStatus { channel, account, state, bot, detail, notes }) => {
                let bot = bot.as_ref().map(|bot| format!(" (@{bot})")).unwrap_or_default();
                write!(f, "Channel {channel}/{account}{bot} is {state}{}", because(detail))?;
                notes.iter().try_for_each(|note| write!(f, "\n  {note}"))
            }
            Self::Notice(text) => f.write_str(text),
            Self::Stopping => f.write_str("Stopping."),
        }
    }
}

/// Passes news on, and keeps it in the launcher's log.
pub struct Desk {
    listener: Box<dyn Fn(News) + Send + Sync>,
    log: Mutex<Log>,
    /// The notices since the last check, and the problems that stood at it. None is told twice.
    told: Mutex<HashSet<String>>,
    channel_connected: Notify,
}

impl Desk {
    pub fn new(home: &Home, listener: impl Fn(News) + Send + Sync + 'static) -> Self {
        let log = Mutex::new(Log::new(home.log_file(&ModuleId::launcher())));
        Self {
            listener: Box::new(listener),
            log,
            told: Mutex::default(),
            channel_connected: Notify::new(),
        }
    }

    pub fn tell(&self, news: News) {
        // Whoever reads the claim code can become the owner.
        if !matches!(news, News::ClaimCode(_)) {
            let mut log = self.log.lock();
            news.to_string().lines().for_each(|line| log.write(line));
        }
        (self.listener)(news);
    }

    /// Hears the news that comes as events.
    pub fn listen(self: &Arc<Self>, router: Router) -> Router {
        let (notices, accounts) = (self.clone(), self.clone());
        router.event(move |OperatorNotice { text }, _| notices.tell_once(text)).event(
            move |account: AccountStatus, _| {
                if account.state == AccountState::Connected {
                    accounts.channel_connected.notify_one();
                }
                // A plain start is not worth a line, and a module that goes is news by itself.
                let is_routine = match account.state {
                    AccountState::Starting => account.detail.is_none(),
                    state => state == AccountState::Stopped,
                };
                if !is_routine {
                    accounts.tell(News::Account(account));
                }
            },
        )
    }

    /// Tells the news that has to be asked for.
    pub async fn follow(&self, context: &Context, roster: &Roster) -> Infallible {
        let start = async {
            context.board.wait_until(|entries| entries.are_settled()).await;
            let modules = roster.status().modules.into_iter();
            modules
                .filter(|it| it.state == ModuleState::Waiting)
                .for_each(|it| self.tell(News::Module(it)));
            self.tell(News::Running);
        };
        let checks = async {
            // One slow module must not hold back the code for a bot that is already up.
            tokio::select! {
                () = context.board.wait_until(|entries| entries.are_settled()) => {}
                () = self.channel_connected.notified() => {}
            }
            let mut claim_code = None;
            loop {
                self.check(context, roster, &mut claim_code).await;
                let _ = timeout(PROBLEM_CHECK_PERIOD, self.channel_connected.notified()).await;
            }
        };
        tokio::join!(biased; start, checks).1
    }

    async fn check(&self, context: &Context, roster: &Roster, claim_code: &mut Option<String>) {
        let Some(session) = context.session() else { return };
        let Ok(kernel) = session.client.call(&GetKernelStatus {}).await else { return };
        let problems = [roster.status().problems, kernel.problems].concat();
        problems.iter().for_each(|problem| self.tell_once(problem.clone()));
        *self.told.lock() = problems.into_iter().collect();

        if !kernel.channels.is_empty() && kernel.claim_code != *claim_code {
            claim_code.clone_from(&kernel.claim_code);
            kernel.claim_code.into_iter().for_each(|code| self.tell(News::ClaimCode(code)));
        }
    }

    pub fn tell_once(&self, text: String) {
        if self.told.lock().insert(text.clone()) {
            self.tell(News::Notice(text));
        }
    }
}
