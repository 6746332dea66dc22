//! A Kite with a bot on each platform.

use futures_util::future::join_all;
pub use kite_harness::question;
use kite_harness::{BRIDGE_CONFIG, Kite};
use kite_standins::model::{Reply, Request};
use kite_standins::{Discord, Telegram, discord, telegram};
use serde_json::{Value, json};

use crate::chat::{Bot, Person};

pub struct Stage {
    pub kite: Kite,
    pub telegram: Telegram,
    pub discord: Discord,
    pub telegram_bot: telegram::Bot,
    pub discord_bot: discord::Bot,
}

impl Stage {
    /// Set up, with no channel in `config.json` yet.
    pub async fn new() -> Self {
        Self::around(Kite::new().await).await
    }

    pub async fn around(mut kite: Kite) -> Self {
        let (telegram, discord) = (Telegram::start().await, Discord::start().await);
        kite.env.insert("DISCORD_API_URL".into(), discord.api_url());
        kite.model.answer_with(|request| Reply::text(format!("echo: {}", question(request))));
        let (telegram_bot, discord_bot) = (telegram.add_bot("kite_bot"), discord.add_bot("kite"));
        Self { kite, telegram, discord, telegram_bot, discord_bot }
    }

    /// Running, with both bots connected.
    pub async fn running() -> Self {
        let mut stage = Self::new().await;
        stage.configure(stage.both_channels());
        stage.start().await;
        stage
    }

    pub async fn running_telegram() -> Self {
        let mut stage = Self::new().await;
        stage.configure(json!({ "telegram": stage.both_channels()["telegram"] }));
        stage.start().await;
        stage
    }

    pub fn both_channels(&self) -> Value {
        json!({
            "telegram": { "botToken": self.telegram_bot.token(), "apiRoot": self.telegram.url() },
            "discord": { "token": self.discord_bot.token() },
        })
    }

    pub fn configure(&self, channels: Value) {
        self.kite.write(BRIDGE_CONFIG, format!("{:#}", json!({ "channels": channels })));
    }

    pub async fn start(&mut self) {
        self.kite.start().await;
        self.wait_until_connected().await;
    }

    pub async fn wait_until_connected(&self) {
        self.kite.wait_until_connected().await;
    }

    /// Telegram's, then Discord's.
    pub fn bots(&self) -> [Bot; 2] {
        [Bot::Telegram(self.telegram_bot.clone()), Bot::Discord(self.discord_bot.clone())]
    }

    /// Runs a check on both platforms at once.
    pub async fn on_both(&self, check: impl AsyncFn(&Self, &Bot)) {
        join_all(self.bots().iter().map(|bot| check(self, bot))).await;
    }

    /// Someone new, whose account on this bot's platform has the role.
    pub async fn person(&self, bot: &Bot, role: &str) -> Person {
        let person = Person::new(role);
        self.kite.run(&["peers", "add", &bot.account_of(&person), "--role", role]).await;
        person
    }

    /// The requests to the model that hold `text` anywhere.
    pub fn requests_with(&self, text: &str) -> Vec<Request> {
        self.kite.model.requests().all().into_iter().filter(|it| it.raw.contains(text)).collect()
    }

    /// The one request in which the model was asked this.
    pub fn request_for(&self, text: &str) -> Request {
        let mut requests = self.requests_with(text);
        requests.retain(|request| question(request) == text);
        assert_eq!(requests.len(), 1, "{text}: {requests:#?}");
        requests.remove(0)
    }
}

/// Codes end the texts that give them.
pub fn last_word(text: &str) -> &str {
    text.split_whitespace().last().unwrap()
}
