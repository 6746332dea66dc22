//! Discord's REST API and gateway, version 10.
//!
//! ```no_run
//! # use kite_standins::discord::{Channel, Discord, Incoming, User};
//! # async fn example() {
//! let discord = Discord::start().await;
//! let bot = discord.add_bot("kite");
//! // Start the client under test with `discord.api_url()` and `bot.token()`, then:
//! bot.wait_for_sessions(1).await;
//! let (alice, general) = (User::new("alice"), Channel::in_new_guild());
//! bot.receive(Incoming::new(&general, &alice, format!("{} hi", bot.mention())));
//! assert_eq!(bot.sent_to(&general).next().await.text, "echo: hi");
//! # }
//! ```

mod actions;
mod bot;
mod channel;
mod commands;
mod components;
mod gateway;
mod http;
mod incoming;
mod interactions;
mod messages;
mod refusal;
mod rest;
mod sessions;
mod user;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

pub use self::bot::Bot;
pub use self::channel::Channel;
pub use self::incoming::Incoming;
pub use self::messages::Sent;
pub use self::user::User;
use crate::server::Server;
use crate::{Call, Log, Proxy};

const DISCORD_EPOCH_MS: i64 = 1_420_070_400_000;

pub struct Discord {
    server: Server,
    service: Arc<Service>,
}

struct Service {
    bots: Mutex<HashMap<u64, Bot>>,
    unknown: Log<Call>,
}

impl Discord {
    pub async fn start() -> Self {
        let unknown = Log::new("Discord's unknown routes");
        let service = Arc::new(Service { bots: Mutex::default(), unknown });
        Self { server: Server::start(http::routes(service.clone())).await, service }
    }

    /// The plugin's `DISCORD_API_URL`.
    pub fn api_url(&self) -> String {
        format!("http://{}/api/v10", self.server.address)
    }

    /// Adds a bot whose Message Content intent is enabled.
    pub fn add_bot(&self, name: &str) -> Bot {
        self.add(Bot::new(
            User::bot(name),
            format!("ws://{}", self.server.address),
            self.server.url(),
        ))
    }

    /// Adds a bot that reaches Discord through the proxy, under its real host names.
    pub fn add_bot_behind(&self, proxy: &Proxy, name: &str) -> Bot {
        let (gateway, cdn) = ("gateway.discord.gg", "cdn.discordapp.com");
        for host in ["discord.com", gateway, cdn] {
            proxy.serve(host, &self.server.url());
        }
        self.add(Bot::new(User::bot(name), format!("wss://{gateway}"), format!("https://{cdn}")))
    }

    fn add(&self, bot: Bot) -> Bot {
        self.service.bots.lock().insert(bot.id(), bot.clone());
        bot
    }

    /// Calls of routes that the stand-in does not have. Each got a 404.
    pub fn unknown_calls(&self) -> Log<Call> {
        self.service.unknown.clone()
    }
}

impl Service {
    fn bot(&self, id: &str) -> Option<Bot> {
        self.bots.lock().get(&id.parse().ok()?).cloned()
    }

    fn authorize(&self, token: &str) -> Option<Bot> {
        let bot = self.bots.lock().values().find(|bot| bot.token() == token).cloned();
        bot.filter(|bot| !bot.0.read(|bot| bot.revoked))
    }
}

/// A new id that holds the time. It is odd and above 2^53, so a float always spoils it.
pub fn snowflake() -> u64 {
    static SEQUENCE: AtomicU64 = AtomicU64::new(1);
    let millis = (jiff::Timestamp::now().as_millisecond() - DISCORD_EPOCH_MS) as u64;
    (millis << 22) | (SEQUENCE.fetch_add(2, Ordering::Relaxed) % (1 << 22))
}

fn now() -> String {
    format!("{:.6}", jiff::Timestamp::now())
}
