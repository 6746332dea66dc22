//! A running Kite with two people, a channel, and a module whose tools echo their calls.

use kite_harness::{Channel, Kite, Provider};
use kite_protocol::RpcError;
use kite_sdk::Client;
use kite_standins::Model;
use kite_standins::model::{self, Request};
use serde_json::{Value, json};

pub const SKILLS_CONFIG: &str = "extensions/services/clawdbot-skills/config.json";

pub struct Rig {
    pub kite: Kite,
    pub sms: Channel,
    pub shop: Provider,
}

impl Rig {
    /// Alice, `sms:1`, is the owner, and Bob, `sms:2`, a member.
    pub async fn start() -> Self {
        Self::around(Kite::new().await).await
    }

    pub async fn around(mut kite: Kite) -> Self {
        kite.model.answer_with(crate::script::follow);
        kite.start().await;
        kite.add_peer("sms:1", "alice", "owner").await;
        kite.add_peer("sms:2", "bob", "member").await;
        let tools = json!({
            "order": { "description": "Orders an item.", "parameters": { "item": "string" } },
            "refund": {},
            "rpc": { "stock": { "method": "stock" } },
        });
        let shop = Provider::echo(&kite, "shop", json!({ "tools": tools })).await;
        Self { sms: Channel::open(&kite, "sms").await, shop, kite }
    }

    pub async fn rpc(&self, method: &str, params: Value) -> Result<Value, RpcError> {
        self.shop.client.call_method(method, &params).await
    }

    pub async fn order(&self, context: Value) -> Result<Value, RpcError> {
        order(&self.shop.client, context).await
    }

    pub fn last_request(&self) -> Request {
        self.kite.model.requests().all().pop().unwrap()
    }

    /// For `models` in `kite.json`.
    pub fn models(&self) -> Value {
        let url = self.kite.model.base_url(model::Provider::OpenAi);
        json!({ "default": { "provider": "openai", "model": Model::NAME, "api_key": Model::KEY, "base_url": url } })
    }

    /// The id of the session that was begun last.
    pub async fn newest_session(&self) -> Value {
        self.rpc("session.list", json!({})).await.unwrap()["sessions"][0]["id"].clone()
    }
}

pub async fn order(client: &Client, context: Value) -> Result<Value, RpcError> {
    client
        .call_method("shop.order", &json!({ "args": { "item": "tea" }, "context": context }))
        .await
}

pub fn acting_for(peer: &str) -> Value {
    json!({ "peer_identity": peer })
}

#[track_caller]
pub fn assert_refused(outcome: Result<Value, RpcError>, cause: &str) {
    kite_harness::assert_has(&outcome.unwrap_err().message, cause);
}
