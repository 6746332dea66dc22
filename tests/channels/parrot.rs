//! A third party's channel, with Telegram beside it.

use kite_standins::{Telegram, http_client, telegram};
use reqwest::StatusCode;
use serde_json::{Value, json};

use crate::stage::Stage;

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/channels/fixtures");

pub struct Aviary {
    pub stage: Stage,
    pub bot: telegram::Bot,
    alice: telegram::User,
    telegram: Telegram,
}

impl Aviary {
    /// With these fixtures installed, and Alice an owner on both channels.
    pub async fn new(fixtures: &[&str]) -> Self {
        let (stage, telegram) = tokio::join!(Stage::new(), Telegram::start());
        let bridge = stage.kite.home().channel_bridge();
        let project =
            kite_plugin_host::Project { host: kite_harness::host().await, folder: &bridge };
        stage.kite.write("extensions/channels/clawdbot-bridge/package.json", "{}");
        for name in fixtures {
            let source = kite_plugin_host::Source::Local(format!("{FIXTURES}/{name}").into());
            project.install(&source).await.unwrap();
        }
        let alice = telegram::User::new(1001, "Alice");
        stage.kite.add_peer("telegram:1001", "alice", "owner").await;
        stage.kite.add_peer("parrot:polly", "polly", "member").await;
        Self { stage, bot: telegram.add_bot("kite_bot"), alice, telegram }
    }

    /// Adds Telegram's block to these.
    pub fn configure(&self, mut channels: Value) {
        channels["telegram"] =
            json!({ "botToken": self.bot.token(), "apiRoot": self.telegram.url() });
        self.stage.configure(channels);
    }

    pub async fn post(&self, path: &str, body: String) -> (StatusCode, String) {
        let url = format!("http://{}{path}", self.stage.listener);
        let response = http_client().build().unwrap().post(url).body(body).send().await.unwrap();
        (response.status(), response.text().await.unwrap())
    }

    pub async fn tell_parrot(&self, text: &str) -> String {
        self.post("/parrot", json!({ "sender": "polly", "text": text }).to_string()).await.1
    }

    pub async fn expect_echo_on_telegram(&self, text: &str) {
        self.bot.receive(telegram::Incoming::private(&self.alice, text));
        self.bot.sent().find(|sent| sent.text == format!("echo: {text}")).await;
    }

    /// The notes of each channel's account, once every one is connected and `holds`.
    pub async fn wait_for_notes(&self, holds: impl Fn(&str, &str) -> bool) {
        let is_so = |status: &Value| {
            let [parrot, telegram] = status["channels"].as_array().unwrap().as_slice() else {
                return false;
            };
            [parrot, telegram].iter().all(|it| it["state"] == "connected")
                && holds(&parrot["notes"].to_string(), &telegram["notes"].to_string())
        };
        self.stage.kite.wait_for_status(is_so).await;
    }

    pub fn node_processes(&self) -> usize {
        let is_node = |pid: &_| {
            std::fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|it| it.ends_with("node"))
        };
        self.stage.kite.processes().into_iter().filter(is_node).count()
    }
}
