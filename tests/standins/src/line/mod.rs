//! LINE's Messaging API and webhooks, for one bot.
//!
//! ```no_run
//! # use kite_standins::line::{Incoming, Line, User};
//! # async fn example(proxy: kite_standins::Proxy) {
//! let line = Line::start(&proxy).await;
//! // Start the bot under test with `proxy.env()`, `Line::TOKEN` and `Line::SECRET`, then:
//! line.set_webhook("http://127.0.0.1:8080/line/webhook");
//! line.receive(Incoming::private(&User::new(1, "Alice"), "hi")).await;
//! assert_eq!(line.sent().next().await.text, "echo: hi");
//! # }
//! ```

mod account;
mod http;
mod incoming;
mod send;

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use ring::hmac;
use serde_json::{Value, json};

use self::account::Account;
pub use self::incoming::{Incoming, User};
pub use self::send::Sent;
use crate::server::Server;
use crate::{Call, Fault, Log, Proxy, http_client};

const API_HOST: &str = "api.line.me";
const DATA_HOST: &str = "api-data.line.me";

pub struct Line {
    account: Arc<Mutex<Account>>,
    _server: Server,
}

impl Line {
    pub const TOKEN: &str = "stand-in-channel-access-token";
    pub const SECRET: &str = "stand-in-channel-secret";
    /// The bot's user id.
    pub const BOT: &str = "Ub07b07b07b07b07b07b07b07b07b07b0";
    /// A group that the bot is in.
    pub const GROUP: &str = "Cfeedfeedfeedfeedfeedfeedfeedfeed";
    /// In a text, this is a mention of the bot.
    pub const MENTION: &str = "@Kite";

    /// Starts it behind the proxy, under LINE's own host names.
    pub async fn start(proxy: &Proxy) -> Self {
        let account = Arc::new(Mutex::new(Account::new()));
        let server = Server::start(http::routes(account.clone())).await;
        for host in [API_HOST, DATA_HOST] {
            proxy.serve(host, &server.url());
        }
        Self { account, _server: server }
    }

    /// What the operator enters in LINE's console.
    pub fn set_webhook(&self, url: &str) {
        self.account.lock().webhook = Some(url.into());
    }

    /// Lets the bot push to someone who has not written to it yet.
    pub fn befriend(&self, user: &User) {
        self.account.lock().users.insert(user.id.clone(), user.clone());
    }

    /// Calls the webhook, and returns its status if it answered.
    pub async fn receive(&self, message: Incoming) -> Option<u16> {
        self.receive_signed_with(Self::SECRET, message).await
    }

    /// As if the message were for another bot, which has this secret.
    pub async fn receive_signed_with(&self, secret: &str, message: Incoming) -> Option<u16> {
        let event = self.account.lock().receive(message);
        self.deliver(secret, event).await
    }

    /// Sends the latest event again, as LINE does after a failure if redelivery is switched on.
    pub async fn redeliver(&self) -> Option<u16> {
        let mut event = self.account.lock().latest_event.clone()?;
        event["deliveryContext"]["isRedelivery"] = true.into();
        self.deliver(Self::SECRET, event).await
    }

    /// Ends the reply tokens, which last a minute on LINE.
    pub fn expire_reply_tokens(&self) {
        self.account.lock().reply_tokens.clear();
    }

    pub fn fail(&self, fault: Fault) {
        self.account.lock().faults.0.push(fault);
    }

    pub fn sent(&self) -> Log<Sent> {
        self.account.lock().sent.clone()
    }

    pub fn calls(&self) -> Log<Call> {
        self.account.lock().calls.clone()
    }

    /// Calls of routes that the stand-in does not have. Each got a 404.
    pub fn unknown_calls(&self) -> Log<Call> {
        self.account.lock().unknown.clone()
    }

    async fn deliver(&self, secret: &str, event: Value) -> Option<u16> {
        let url = self.account.lock().webhook.clone()?;
        let body = json!({"destination": Self::BOT, "events": [event]}).to_string();
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let request = (http_client().build().expect("an HTTP client").post(url))
            .header("content-type", "application/json; charset=utf-8")
            .header("x-line-signature", BASE64_STANDARD.encode(hmac::sign(&key, body.as_bytes())));
        Some(request.body(body).send().await.ok()?.status().as_u16())
    }
}
