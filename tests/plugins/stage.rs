//! A Kite with a bot on each platform.

use futures_util::future::join_all;
pub use kite_harness::question;
use kite_harness::{BRIDGE_CONFIG, Kite, host_of};
use kite_plugin_host::Dialect;
use kite_standins::model::{Reply, Request};
use kite_standins::{Discord, Proxy, Telegram, discord, telegram};
use serde_json::{Value, json};

use crate::chat::{Bot, Person};

/// Makes a test for each host out of a scenario that takes the host.
macro_rules! on_both_hosts {
    ($scenario:ident) => {
        mod $scenario {
            #[tokio::test]
            async fn on_openclaw() {
                super::$scenario(super::Dialect::OpenClaw).await;
            }

            #[tokio::test]
            async fn on_clawdbot() {
                super::$scenario(super::Dialect::Clawdbot).await;
            }
        }
    };
}
pub(crate) use on_both_hosts;

pub struct Stage {
    pub kite: Kite,
    pub telegram: Telegram,
    pub discord: Discord,
    pub telegram_bot: telegram::Bot,
    pub discord_bot: discord::Bot,
    /// Clawdbot's way to the stand-ins, since it has no setting for the platforms' addresses.
    clawdbots_proxy: Option<Proxy>,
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
        Self { kite, telegram, discord, telegram_bot, discord_bot, clawdbots_proxy: None }
    }

    /// As [`Self::new`], for channels on this host.
    pub async fn on(host: Dialect) -> Self {
        let (mut stage, _) = tokio::join!(Self::new(), host_of(host));
        if host == Dialect::Clawdbot {
            let proxy = Proxy::start().await;
            proxy.serve("api.telegram.org", &stage.telegram.url());
            stage.discord_bot = stage.discord.add_bot_behind(&proxy, "kite");
            stage.kite.env.extend(proxy.env());
            stage.clawdbots_proxy = Some(proxy);
        }
        stage
    }

    /// Running, with both bots connected.
    pub async fn running() -> Self {
        Self::running_on(Dialect::OpenClaw).await
    }

    pub async fn running_on(host: Dialect) -> Self {
        let mut stage = Self::on(host).await;
        stage.configure(stage.both_channels());
        stage.start().await;
        stage
    }

    pub async fn running_telegram() -> Self {
        Self::running_telegram_on(Dialect::OpenClaw).await
    }

    pub async fn running_telegram_on(host: Dialect) -> Self {
        let mut stage = Self::on(host).await;
        stage.configure(json!({ "telegram": stage.both_channels()["telegram"] }));
        stage.start().await;
        stage
    }

    pub fn both_channels(&self) -> Value {
        let (telegram, discord) = (self.telegram_bot.token(), self.discord_bot.token());
        match self.clawdbots_proxy {
            None => json!({
                "telegram": { "botToken": telegram, "apiRoot": self.telegram.url() },
                "discord": { "token": discord },
            }),
            Some(_) => json!({
                "telegram": { "botToken": telegram, "kite": { "host": "clawdbot" } },
                "discord": { "token": discord, "kite": { "host": "clawdbot" } },
            }),
        }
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
