//! The `message` tool on Slack: its actions, files and buttons.

use std::fs;

use kite_harness::{assert_has, obey};
use kite_standins::Slack;
use kite_standins::slack::{Incoming, User};
use serde_json::{Value, json};

use crate::stage::Stage;

struct Desk {
    slack: Slack,
    alice: User,
}

impl Desk {
    async fn have_done(&self, args: Value) -> String {
        self.slack.receive(Incoming::private(&self.alice, format!("do {args}")));
        self.slack.sent().next_where(|sent| sent.text.starts_with("did: ")).await.text
    }
}

#[tokio::test]
async fn the_agent_acts_on_slack() {
    let mut stage = Stage::new().await;
    stage.kite.install(&["@openclaw/slack@2026.9.6"]).await;
    let desk =
        Desk { slack: Slack::start(&stage.proxy).await, alice: User::new("UALICE00001", "alice") };
    let tokens = json!({ "botToken": Slack::BOT_TOKEN, "appToken": Slack::APP_TOKEN });
    stage.configure(json!({ "slack": tokens }));
    stage.kite.add_peer("slack:UALICE00001", "alice", "owner").await;
    stage.kite.model.answer_with(obey);
    stage.start().await;

    actions_reach_the_workspace(&desk).await;
    a_file_is_uploaded(&stage, &desk).await;
    a_press_goes_on_in_its_session(&stage, &desk).await;
    let unknown = desk.slack.unknown_calls();
    assert!(unknown.is_empty(), "{}", unknown.latest());
    stage.assert_nothing_escaped();
}

async fn actions_reach_the_workspace(desk: &Desk) {
    let Desk { slack, alice } = desk;
    let asked = slack.receive(Incoming::private(alice, "the agenda"));
    let answer = slack.sent().next().await.ts;
    let message = |ts: &str| slack.message(&alice.private_channel(), ts);

    desk.have_done(json!({ "action": "react", "messageId": asked, "emoji": "eyes" })).await;
    desk.have_done(json!({ "action": "pin", "messageId": asked })).await;
    let marked = message(&asked).unwrap();
    assert_eq!(marked["reactions"][0]["name"], "eyes");
    assert_eq!(marked["pinned_to"][0], alice.private_channel());
    desk.have_done(json!({ "action": "edit", "messageId": answer, "message": "new" })).await;
    assert_eq!(message(&answer).unwrap()["text"], "new");
    desk.have_done(json!({ "action": "delete", "messageId": answer })).await;
    assert_eq!(message(&answer), None);
    assert_has(&desk.have_done(json!({ "action": "member-info" })).await, "alice");

    slack.receive(Incoming::general(alice, "news for all"));
    let read = json!({ "action": "read", "target": Slack::GENERAL });
    assert_has(&desk.have_done(read).await, "news for all");
}

async fn a_file_is_uploaded(stage: &Stage, desk: &Desk) {
    fs::write(stage.kite.path("workspace/main/people/alice/data.csv"), "a,b").unwrap();
    desk.have_done(json!({ "action": "upload-file", "filePath": "data.csv" })).await;
    let file = desk.slack.sent().find(|sent| !sent.files.is_empty()).await.files.remove(0);
    assert_eq!((file.name.as_str(), &file.bytes[..]), ("data.csv", &b"a,b"[..]));
}

async fn a_press_goes_on_in_its_session(stage: &Stage, Desk { slack, alice }: &Desk) {
    stage.kite.write("switches.json", r#"{"rules":[{"role":"owner","allow":["talk","message"]}]}"#);
    let asking = json!({ "message": "Which tea?", "buttons": ["Green", "Black"] });
    slack.receive(Incoming::general(alice, format!("{} do {asking}", Slack::mention())));
    let question = slack.sent().next_where(|sent| sent.blocks.is_array()).await;
    assert_has(&slack.sent().next().await.text, "did: ");

    slack.press_button(alice, &question, "Black");
    let answer = slack.sent().next().await;
    assert!(answer.text.ends_with("Black") && answer.thread.is_none(), "{answer:?}");
    assert_has(&stage.kite.model.requests().all().pop().unwrap().raw, "news for all");

    slack.receive(Incoming::general(alice, format!("{} /whoami", Slack::mention())));
    assert_has(&slack.sent().next().await.text, "owner");
}
