//! The inbox and outbox, between a channel module and an agent module that use no SDK.

use kite_harness::{Kite, assert_has};
use serde_json::{Value, json};

use crate::socket::{Kernel, Socket};

const RECEIVED: &str = "channel.message.received";

struct Rig {
    kernel: Kernel,
    channel: Socket,
    agent: Socket,
}

impl Rig {
    async fn start(kite: &Kite) -> Self {
        let mut kernel = Kernel::start(kite).await;
        let (mut channel, mut agent) =
            (kernel.module("sms").await, kernel.module("conversation").await);
        channel.call("registry.register", json!({ "channels": ["sms"] })).await;
        agent.call("registry.register", json!({})).await;
        Self { kernel, channel, agent }
    }

    async fn crash(mut self, kite: &Kite) -> Self {
        self.kernel.process.kill().await.unwrap();
        Self::start(kite).await
    }

    async fn receive(&mut self, sender: &str, content: &str) -> Value {
        let message = json!({ "channel": "sms", "sender": sender, "content": content });
        self.channel.publish(content, RECEIVED, message).await
    }

    async fn queue(&mut self, content: &str) -> Value {
        let letter = json!({ "channel": "sms", "to": "1", "content": content, "key": content });
        self.agent.call("channel.send", letter).await
    }

    async fn refuse_send(&mut self, data: Value) -> Value {
        let send = self.channel.next().await;
        let error = json!({ "code": -32000, "message": "no luck", "data": data });
        self.channel.send(json!({ "jsonrpc": "2.0", "id": send["id"], "error": error })).await;
        send["params"].clone()
    }
}

async fn home() -> Kite {
    let kite = Kite::new().await;
    kite.add_peer("sms:1", "alice", "member").await;
    kite
}

#[tokio::test]
async fn subscribers_hear_only_those_who_may_talk_on_a_registered_channel() {
    let kite = home().await;
    let mut rig = Rig::start(&kite).await;
    let mut watcher = rig.kernel.module("watcher").await;
    watcher.call("event.subscribe", json!({ "events": [RECEIVED, "session.started"] })).await;

    let forged =
        json!({ "event": RECEIVED, "data": { "channel": "sms", "sender": "1", "content": "x" } });
    assert_has(&watcher.refusal("event.publish", forged).await, "has not registered");
    assert_has(
        &watcher.refusal("registry.register", json!({ "channels": ["cli"] })).await,
        "terminal",
    );
    rig.receive("2", "from a stranger").await;
    rig.receive("1", "hello").await;

    let (started, received) = (watcher.next().await, watcher.next().await);
    assert_eq!(started["params"]["event"], "session.started");
    let data = &received["params"]["data"];
    assert_eq!((&data["content"], &data["peer_identity"]), (&json!("hello"), &json!("alice")));
    assert_eq!(data["session_id"], started["params"]["data"]["session_id"]);
}

#[tokio::test]
async fn turns_come_in_order_and_again_until_they_are_answered() {
    let kite = home().await;
    let mut rig = Rig::start(&kite).await;
    rig.receive("1", "first").await;
    rig.receive("1", "second").await;
    let turn = rig.agent.next().await;
    let error = json!({ "code": -32000, "message": "not now" });
    rig.agent.send(json!({ "jsonrpc": "2.0", "id": turn["id"], "error": error })).await;
    assert_eq!(rig.agent.next().await["params"], turn["params"]);

    let mut rig = rig.crash(&kite).await;
    assert_eq!(rig.receive("1", "first").await["duplicate"], true);
    for content in ["first", "second"] {
        let turn = rig.agent.next().await;
        assert_eq!(turn["params"]["message"]["content"], content);
        rig.agent.answer(&turn, json!({ "content": format!("re: {content}") })).await;
        let send = rig.channel.next().await;
        assert_eq!(send["params"]["content"], format!("re: {content}"));
        rig.channel.answer(&send, json!({})).await;
    }
}

#[tokio::test]
async fn a_part_that_was_sent_is_not_sent_again_after_a_crash() {
    let kite = home().await;
    let mut rig = Rig::start(&kite).await;
    let queued = rig.queue("long").await;
    let first = rig.channel.next().await;
    rig.channel.answer(&first, json!({ "more": true })).await;
    assert_eq!(rig.channel.next().await["params"]["parts_sent"], 1);

    let mut rig = rig.crash(&kite).await;
    rig.agent.call("event.subscribe", json!({ "events": ["channel.message.sent"] })).await;
    assert_eq!(rig.queue("long").await, queued);
    let second = rig.channel.next().await;
    assert_eq!(second["params"]["parts_sent"], 1);
    rig.channel.answer(&second, json!({})).await;
    assert_eq!(rig.agent.next().await["params"]["data"]["id"], queued["id"]);
    assert_eq!(rig.agent.call("kernel.status", json!({})).await["outbox"], 0);
}

#[tokio::test]
async fn a_send_is_retried_as_its_error_says() {
    let kite = home().await;
    let mut rig = Rig::start(&kite).await;
    rig.agent.call("event.subscribe", json!({ "events": ["channel.message.failed"] })).await;
    rig.queue("doomed").await;
    rig.queue("next").await;
    for data in [
        json!({ "retry": true }),
        json!({ "retry": true, "retry_after_ms": 20 }),
        json!({ "retry": false }),
    ] {
        assert_eq!(rig.refuse_send(data).await["content"], "doomed");
    }
    assert_eq!(rig.agent.next().await["params"]["data"]["error"], "no luck");
    assert_eq!(rig.channel.next().await["params"]["content"], "next");
}
