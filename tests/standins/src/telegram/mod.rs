//! The Telegram Bot API.
//!
//! ```no_run
//! # use kite_standins::telegram::{Incoming, Telegram, User};
//! # async fn example() {
//! let telegram = Telegram::start().await;
//! let bot = telegram.add_bot("kite_bot");
//! // Start the client under test with `telegram.url()` and `bot.token()`, then:
//! bot.receive(Incoming::private(&User::new(1001, "Alice"), "hi"));
//! assert_eq!(bot.sent_to(1001).next().await.text, "echo: hi");
//! # }
//! ```

mod bot;
mod chat;
mod files;
mod html;
mod http;
mod incoming;
mod methods;
mod refusal;
mod send;
mod updates;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

pub use self::bot::Bot;
pub use self::incoming::{Incoming, User};
pub use self::send::Sent;
use crate::server::Server;
use crate::{Call, Log};

const FIRST_BOT_ID: i64 = 7_000_000_001;

pub struct Telegram {
    server: Server,
    service: Arc<Service>,
}

struct Service {
    bots_by_token: Mutex<HashMap<String, Bot>>,
    unknown: Log<Call>,
}

impl Telegram {
    pub async fn start() -> Self {
        let unknown = Log::new("Telegram's unknown methods");
        let service = Arc::new(Service { bots_by_token: Mutex::default(), unknown });
        Self { server: Server::start(http::routes(service.clone())).await, service }
    }

    /// The plugin's `apiRoot`.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Adds a bot, with privacy mode off.
    pub fn add_bot(&self, username: &str) -> Bot {
        let mut bots = self.service.bots_by_token.lock();
        let bot = Bot::new(FIRST_BOT_ID + bots.len() as i64, username);
        bots.insert(bot.token(), bot.clone());
        bot
    }

    /// Calls of methods that the stand-in does not have. Each got a 404.
    pub fn unknown_calls(&self) -> Log<Call> {
        self.service.unknown.clone()
    }
}
