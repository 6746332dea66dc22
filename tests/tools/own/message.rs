//! `message` with files, buttons and a channel's actions.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kite_harness::{Channel, Provider, assert_has, eventually};
use kite_protocol::channel::Retry;
use serde_json::{Value, json};

use super::sessions::in_newest;
use super::web::{allow, site};
use super::{Caller, Stage, put};

/// A channel that can do everything. `set-profile` answers with the text of its file.
struct Rich {
    module: Provider,
    is_down: Arc<AtomicBool>,
}

impl Rich {
    async fn open(stage: &Stage) -> Self {
        let is_down = Arc::new(AtomicBool::new(false));
        let down = is_down.clone();
        let answer = move |method: &str, params: &Value| {
            let actions = ["react", "read", "delete", "ban", "search", "set-profile"];
            let avatar = params["params"]["avatar"].as_str();
            Some(match method {
                "channel.abilities" => Ok(json!({
                    "files": true, "buttons": true, "actions": actions, "file_params": ["avatar"],
                })),
                "channel.act" => Ok(json!(avatar.map_or("done".into(), text_at))),
                _ if down.load(Ordering::Relaxed) => Err(Retry::LATER.because("down")),
                _ => Ok(json!({})),
            })
        };
        let module = Provider::open(&stage.kite, "rich", json!({ "channels": ["sms"] }), answer);
        Self { module: module.await, is_down }
    }

    /// Has `peer` write, and returns them in that session.
    async fn meet<'a>(&self, stage: &'a Stage, peer: &str, group: Option<&str>) -> Caller<'a> {
        let sender = if peer == "alice" { "1" } else { "2" };
        let chat = group.map(|id| json!({ "id": id, "type": "group" }));
        let data = json!({ "channel": "sms", "sender": sender, "chat": chat, "content": "hi" });
        let event = json!({ "event": "channel.message.received", "data": data });
        let _: Value = self.module.client.call_method("event.publish", &event).await.unwrap();
        stage.kite.wait_until_idle().await;
        in_newest(stage, peer).await
    }

    async fn next_with(&self, member: &str) -> Value {
        self.module.calls.next_where(|(_, params)| !params[member].is_null()).await.1
    }

    async fn next_file(&self) -> Value {
        self.next_with("media").await["media"][0].take()
    }
}

fn text_at(path: &str) -> String {
    fs::read_to_string(path).unwrap()
}

fn is_empty(folder: &Path) -> bool {
    fs::read_dir(folder).unwrap().next().is_none()
}

#[tokio::test]
async fn a_queued_file_outlasts_a_change_and_a_crash_and_is_then_removed() {
    let mut stage = Stage::start().await;
    let rich = Rich::open(&stage).await;
    let (bob, report) =
        (rich.meet(&stage, "bob", None).await, stage.workspace("bob").join("r.ogg"));
    put(&report, "first");
    rich.is_down.store(true, Ordering::Relaxed);
    let args =
        json!({ "filePath": "r.ogg", "asVoice": true, "buttons": ["Yes"], "message": "hear" });
    let call = json!({ "name": "message", "args": args, "context": bob.context, "call_id": "1" });
    for _ in 0..2 {
        stage.kite.call("tool.call", call.clone()).await;
        put(&report, "changed");
    }

    stage.kite.crash().await;
    put(&stage.kite.path("data/outbox/orphan/file"), "of a send that was never queued");
    stage.kite.start().await;
    let copies: Vec<_> = fs::read_dir(stage.kite.path("data/outbox")).unwrap().flatten().collect();
    let copy = copies[0].path().join("r.ogg");
    assert_eq!((copies.len(), fs::read_to_string(&copy).unwrap()), (1, "first".into()));

    let rich = Rich::open(&stage).await;
    let sent = rich.next_with("media").await;
    assert_eq!(sent["media"], json!([{ "path": copy, "kind": "voice", "name": "r.ogg" }]));
    assert_eq!(sent["buttons"], json!(["Yes"]));
    eventually(async || is_empty(&stage.kite.path("data/outbox")).then_some(()).ok_or("a copy"))
        .await;
    assert_eq!(rich.module.calls.len(), 1);
    assert!(is_empty(&stage.kite.path("data/modules/tools/trays")));
}

#[tokio::test]
async fn a_call_sends_only_what_its_sender_could_read_or_fetch() {
    let stage = Stage::start().await;
    let rich = Rich::open(&stage).await;
    let (bob, secret) = (rich.meet(&stage, "bob", None).await, stage.workspace("alice").join("s"));
    put(&secret, "secret");
    put(&stage.workspace("bob").join("empty"), "");
    symlink(&secret, stage.workspace("bob").join("link")).unwrap();
    fs::File::create(stage.workspace("bob").join("huge")).unwrap().set_len(1 << 40).unwrap();
    let ((open, _), (closed, asked)) = (site().await, site().await);
    allow(&stage.kite, open);

    for (media, cause) in [
        ("../alice/s".to_owned(), "outside the workspace"),
        ("link".into(), "outside the workspace"),
        (secret.display().to_string(), "outside the workspace"),
        (format!("file://{}", secret.display()), "outside the workspace"),
        ("empty".into(), "is empty"),
        ("huge".into(), "20 MiB"),
        (format!("http://127.0.0.1:{closed}/"), "private address"),
        (format!("http://localhost:{open}/to?http://127.0.0.1:{closed}/"), "private address"),
        (format!("http://localhost:{open}/endless"), "20 MiB"),
    ] {
        bob.is_refused("message", json!({ "media": media }), cause).await;
    }
    assert!(asked.is_empty());

    let page = json!({ "media": format!("http://localhost:{open}/") });
    bob.text("message", page.clone()).await;
    assert_eq!(rich.next_file().await["name"], "file.html");
    stage.kite.write("peers/bob/switches.json", r#"{"deny":["web_fetch"]}"#);
    bob.is_refused("message", page, "needs `web_fetch`").await;
}

#[tokio::test]
async fn a_plain_channel_refuses_files_and_lists_buttons_in_the_text() {
    let stage = Stage::start().await;
    let sms = Channel::open(&stage.kite, "sms").await;
    sms.ask("2", "hi").await;
    let bob = in_newest(&stage, "bob").await;
    put(&stage.workspace("bob").join("a.txt"), "a");

    bob.is_refused("message", json!({ "path": "a.txt" }), "sms cannot send files").await;
    bob.is_refused("message", json!({ "action": "react" }), "here are: send").await;
    let asking = |label: &str| json!({ "message": "Tea?", "buttons": [label, "No"] });
    bob.is_refused("message", asking(&"风".repeat(19)), "56 bytes").await;
    bob.text("message", asking("Yes")).await;
    assert_eq!(sms.told("2", "Tea?").await, "Tea?\n\n• Yes\n• No");
}

#[tokio::test]
async fn an_action_stays_within_the_rights_of_who_asks() {
    let stage = Stage::start().await;
    let rich = Rich::open(&stage).await;
    let alice = rich.meet(&stage, "alice", None).await;
    let bob_in_club = rich.meet(&stage, "bob", Some("club")).await;
    let alice_in_club = rich.meet(&stage, "alice", Some("club")).await;

    let help = bob_in_club.text("message", json!({ "action": "help" })).await;
    assert_has(&help, "are: send, react, read.");
    for (caller, args, cause) in [
        (&bob_in_club, json!({ "action": "delete", "messageId": "7" }), "for an owner"),
        (&bob_in_club, json!({ "action": "read", "target": "1" }), "only an owner"),
        (&bob_in_club, json!({ "action": "read", "params": { "to": "1" } }), "for an owner"),
        (&alice_in_club, json!({ "action": "read", "target": "1" }), "in a private chat"),
        (&alice_in_club, json!({ "action": "read", "channelId": "1" }), "in a private chat"),
        (&alice_in_club, json!({ "action": "search" }), "in a private chat"),
        (&alice, json!({ "action": "set-profile", "avatar": "../bob/a" }), "outside the workspace"),
    ] {
        caller.is_refused("message", args, cause).await;
    }
    let act =
        json!({ "channel": "sms", "action": "ban", "params": {}, "is_owner": true, "folder": "/" });
    for method in ["channel.act", "rich.channel.act"] {
        let outcome = stage.client.call_method::<Value>(method, &act).await;
        assert_has(&outcome.unwrap_err().message, "as `message`");
    }

    bob_in_club.text("message", json!({ "action": "read", "channelId": "club", "limit": 2 })).await;
    let read = rich.next_with("action").await;
    assert_eq!((&read["params"], &read["chat"]["id"]), (&json!({ "limit": 2 }), &json!("club")));
    alice_in_club.text("message", json!({ "action": "ban", "params": { "userId": "2" } })).await;
    assert_eq!(rich.next_with("action").await["params"], json!({ "userId": "2" }));
    alice.text("message", json!({ "action": "read", "target": "group:club" })).await;
    assert_eq!(rich.next_with("action").await["params"], json!({ "to": "group:club" }));

    put(&stage.workspace("alice").join("me.png"), "pixels");
    let profile = json!({ "action": "set-profile", "avatar": "me.png" });
    assert_eq!(alice.text("message", profile).await, "pixels");
}
