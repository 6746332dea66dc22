//! A Kite whose plugins can reach nothing but loopback.

use std::fs;

use kite_harness::{BRIDGE_CONFIG, Kite, question};
use kite_standins::model::Reply;
use kite_standins::{Proxy, http_client};
use serde_json::{Value, json};

use crate::servers::free_port;

const FENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/channels/fixtures/fence.cjs");

pub struct Stage {
    pub kite: Kite,
    pub proxy: Proxy,
    /// Where Kite listens for webhooks.
    pub listener: String,
}

impl Stage {
    /// Set up, with the proxy as its way out.
    pub async fn new() -> Self {
        let (mut kite, proxy) = (Kite::new().await, Proxy::start().await);
        kite.env.extend(proxy.env());
        kite.model.answer_with(|request| Reply::text(format!("echo: {}", question(request))));
        let listener = format!("127.0.0.1:{}", free_port());
        kite_home::edit_json(&kite.path("kite.json"), |root| {
            root.object("webhooks").set("listen", json!(listener));
        })
        .unwrap();
        Self { kite, proxy, listener }
    }

    /// With Clawdbot in the cache, since this Kite cannot fetch it.
    pub async fn for_clawdbot() -> Self {
        kite_harness::host_of(kite_plugin_host::Dialect::Clawdbot).await;
        Self::new().await
    }

    /// The `kite.env` that keeps a plugin on loopback.
    pub fn fence(&self) -> Value {
        json!({ "NODE_OPTIONS": format!("--require {FENCE:?}"), "ESCAPES": self.kite.path("escapes") })
    }

    /// Writes each channel's block to `config.json`.
    pub fn configure(&self, mut channels: Value) {
        for block in channels.as_object_mut().unwrap().values_mut() {
            block["kite"]["env"] = self.fence();
        }
        self.kite.write(BRIDGE_CONFIG, format!("{:#}", json!({ "channels": channels })));
    }

    pub async fn start(&mut self) {
        self.kite.start().await;
        self.kite.wait_until_connected().await;
    }

    /// The address that `kite status` tells the operator to give the platform.
    pub async fn webhook(&self, channel: &str) -> String {
        let account = self.kite.wait_for_account(channel, "default", "connected").await;
        let notes = account["notes"].as_array().into_iter().flatten();
        let mut words = notes.flat_map(|note| note.as_str().unwrap().split_whitespace());
        let address = words.find(|word| word.contains(&self.listener));
        address.unwrap_or_else(|| panic!("no webhook in {account}")).into()
    }

    pub async fn assert_listener_serves_nothing_else(&self) {
        let client = http_client().build().unwrap();
        for path in ["/", "/ws", "/tools", "/nobody/webhook"] {
            let url = format!("http://{}{path}", self.listener);
            for request in [client.get(&url), client.post(&url).json(&json!({}))] {
                assert_eq!(request.send().await.unwrap().status(), 404, "{path}");
            }
        }
    }

    /// How often the model was asked something that holds `text`.
    pub fn times_asked(&self, text: &str) -> usize {
        self.kite.model.requests().all().iter().filter(|it| question(it).contains(text)).count()
    }

    /// Waits until the model is shown a picture of this size.
    pub async fn wait_for_picture(&self, width: u32, height: u32) {
        self.kite.model.requests().find(|it| it.pictures().contains(&(width, height))).await;
    }

    /// Nothing went past the proxy, and the proxy was asked for nothing but the platforms.
    pub fn assert_nothing_escaped(&self) {
        let escapes = fs::read_to_string(self.kite.path("escapes")).unwrap_or_default();
        assert!(escapes.is_empty(), "{escapes}");
        let passages = self.proxy.passages();
        assert!(passages.all().iter().all(|it| !it.refused), "{}", passages.latest());
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let escapes = fs::read_to_string(self.kite.path("escapes")).unwrap_or_default();
            eprintln!("{}\n{escapes:.3000}", self.proxy.passages().latest());
        }
    }
}
