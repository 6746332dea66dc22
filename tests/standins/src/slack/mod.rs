//! Slack's Web API and Socket Mode, for one app in one workspace.
//!
//! ```no_run
//! # use kite_standins::slack::{Incoming, Slack, User};
//! # async fn example(proxy: kite_standins::Proxy) {
//! let slack = Slack::start(&proxy).await;
//! // Start the client under test with `proxy.env()` and the two tokens, then:
//! slack.receive(Incoming::private(&User::new("UALICE", "alice"), "hi"));
//! assert_eq!(slack.sent().next().await.text, "echo: hi");
//! # }
//! ```

mod buttons;
mod files;
mod history;
mod http;
mod incoming;
mod marks;
mod methods;
mod socket;
mod workspace;

use std::sync::Arc;

use serde_json::Value;

pub use self::incoming::{Incoming, User};
pub use self::workspace::Sent;
use self::workspace::Workspace;
use crate::observed::Observed;
use crate::server::Server;
use crate::{Call, Fault, Log, Proxy};

const APP: &str = "AKITE000001";
const BOT_ID: &str = "BKITE000001";

/// A result's members, or the code of an error.
type Answer<T = Value> = Result<T, &'static str>;
type Shared = Arc<Observed<Workspace>>;

pub struct Slack {
    workspace: Shared,
    _server: Server,
}

impl Slack {
    pub const BOT_TOKEN: &str = "xoxb-stand-in";
    pub const APP_TOKEN: &str = "xapp-1-AKITE000001-stand-in";
    pub const TEAM: &str = "TKITE000001";
    /// The bot's user id.
    pub const BOT: &str = "UKITE000001";
    /// A public channel that the bot is in.
    pub const GENERAL: &str = "CGENERAL001";

    /// Starts it behind the proxy, under Slack's own host names.
    pub async fn start(proxy: &Proxy) -> Self {
        let workspace = Arc::new(Observed::new(Workspace::new()));
        let server = Server::start(http::routes(workspace.clone())).await;
        for host in ["slack.com", files::HOST, socket::HOST] {
            proxy.serve(host, &server.url());
        }
        Self { workspace, _server: server }
    }

    pub fn mention() -> String {
        format!("<@{}>", Self::BOT)
    }

    /// Adds someone who has not written yet.
    pub fn add_user(&self, user: &User) {
        self.workspace.update(|workspace| workspace.users.insert(user.id.clone(), user.clone()));
    }

    /// Returns the message's `ts`. If no socket is open, the next one is offered its events.
    pub fn receive(&self, message: Incoming) -> String {
        self.workspace.update(|workspace| workspace.receive(message))
    }

    pub fn press_button(&self, from: &User, on: &Sent, label: &str) {
        self.workspace.update(|workspace| workspace.press_button(from, on, label));
    }

    /// A message as it is now, with its edits, `reactions` and `pinned_to`.
    pub fn message(&self, channel: &str, ts: &str) -> Option<Value> {
        self.workspace.update(|workspace| workspace.message(channel, ts).ok().cloned())
    }

    /// Offers every event again, as when the acknowledgements were lost.
    pub fn offer_again(&self) {
        self.workspace.update(|workspace| workspace.events.forget_acknowledgements());
    }

    pub async fn wait_until_acknowledged(&self) {
        let all = |workspace: &mut Workspace| (workspace.events.waiting() == 0).then_some(());
        let complaint = |workspace: &Workspace| {
            format!("{} of Slack's events are not acknowledged", workspace.events.waiting())
        };
        self.workspace.expect(all, complaint).await;
    }

    /// Asks the client to connect anew, as Slack does every few hours.
    pub fn refresh_connections(&self) {
        self.workspace.update(|workspace| workspace.events.refresh());
    }

    pub fn fail(&self, fault: Fault) {
        self.workspace.update(|workspace| workspace.faults.0.push(fault));
    }

    pub fn sent(&self) -> Log<Sent> {
        self.workspace.read(|workspace| workspace.sent.clone())
    }

    pub fn calls(&self) -> Log<Call> {
        self.workspace.read(|workspace| workspace.calls.clone())
    }

    /// Calls of methods that the stand-in does not have. Each got `unknown_method`.
    pub fn unknown_calls(&self) -> Log<Call> {
        self.workspace.read(|workspace| workspace.unknown.clone())
    }
}
