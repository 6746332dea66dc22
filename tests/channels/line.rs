//! `@openclaw/line`, with a stand-in under LINE's own addresses.

use futures_util::StreamExt;
use kite_harness::assert_has;
use kite_standins::line::{Incoming, User};
use kite_standins::{Line, png};
use serde_json::{Value, json};

use crate::round_trip::{self, Chat, Heard, Platform};
use crate::stage::Stage;

#[tokio::test]
async fn a_wrong_token_stops_a_webhooks_account_and_is_named() {
    let mut stage = Stage::new().await;
    stage.kite.install(&["@openclaw/line@2026.9.5"]).await;
    let _line = Line::start(&stage.proxy).await;
    stage.configure(
        json!({ "line": { "channelAccessToken": "wrong", "channelSecret": Line::SECRET } }),
    );
    stage.kite.start().await;
    let failed = stage.kite.wait_for_account("line", "default", "failed").await;
    assert!(failed["detail"].as_str().unwrap().contains("token was refused"), "{failed}");
}

#[tokio::test]
async fn line_works() {
    let mut stage = Stage::new().await;
    stage.kite.install(&["@openclaw/line@2026.9.5"]).await;
    let people = People::new(Line::start(&stage.proxy).await);
    stage.configure(
        json!({ "line": { "channelAccessToken": Line::TOKEN, "channelSecret": Line::SECRET } }),
    );
    stage.kite.add_peer(&format!("line:{}", people.alice.id), "alice", "owner").await;
    people.line.befriend(&people.alice);
    stage.start().await;
    people.line.set_webhook(&stage.webhook("line").await);

    let forged = Incoming::private(&people.alice, "forged");
    assert_eq!(people.line.receive_signed_with("another secret", forged).await, Some(401));
    stage.assert_listener_serves_nothing_else().await;
    round_trip::holds(&mut stage, &people).await;
    a_missed_event_is_answered_once_when_it_comes_again(&mut stage, &people).await;
    people.line.receive(Incoming::picture(&people.alice, png(3, 1))).await;
    stage.wait_for_picture(3, 1).await;
    buttons_work_and_files_are_refused(&stage, &people).await;
    stage.assert_nothing_escaped();
    assert_eq!(stage.times_asked("forged"), 0);
    assert!(people.line.unknown_calls().is_empty(), "{}", people.line.unknown_calls().latest());
}

#[tokio::test]
async fn the_one_bundled_in_clawdbot_works() {
    let mut stage = Stage::for_clawdbot().await;
    let people = People::new(Line::start(&stage.proxy).await);
    stage.configure(
        json!({ "line": { "channelAccessToken": Line::TOKEN, "channelSecret": Line::SECRET } }),
    );
    stage.kite.add_peer(&format!("line:{}", people.alice.id), "alice", "owner").await;
    people.line.befriend(&people.alice);
    stage.start().await;
    // This plugin says nothing when it is ready, so its route may come after `connected`.
    stage
        .kite
        .wait_for_status(|status| status["channels"].to_string().contains(&stage.listener))
        .await;
    people.line.set_webhook(&stage.webhook("line").await);
    round_trip::holds(&mut stage, &people).await;
}

async fn a_missed_event_is_answered_once_when_it_comes_again(stage: &mut Stage, people: &People) {
    stage.kite.wait_until_idle().await;
    stage.kite.stop().await;
    assert_eq!(people.line.receive(Incoming::private(&people.alice, "missed")).await, None);
    people.line.expire_reply_tokens();
    stage.start().await;
    assert_eq!([people.line.redeliver().await, people.line.redeliver().await], [Some(200); 2]);
    assert_eq!(people.heard.of(Chat::Owner).next().await, "echo: missed");
    assert_eq!(people.ask(Chat::Owner, "next").await, "echo: next");
}

async fn buttons_work_and_files_are_refused(stage: &Stage, People { line, alice, .. }: &People) {
    let send = |mut args: Value| {
        (args["channel"], args["target"]) = ("line".into(), Line::GROUP.into());
        args.to_string()
    };
    stage.kite.write("workspace/main/people/alice/a.txt", "a");
    let refusal = stage.kite.fail(&["tool", "message", &send(json!({ "media": "a.txt" }))]).await;
    assert_has(&refusal, "line cannot send files");

    let asking = json!({ "message": "Which tea?", "buttons": ["Green"] });
    stage.kite.run(&["tool", "message", &send(asking)]).await;
    line.sent().find(|sent| sent.text == "Which tea?").await;
    let card = line.sent().find(|sent| sent.message["type"] == "flex").await.message.to_string();
    let data = card.split(r#""data":""#).nth(1).and_then(|rest| rest.split('"').next());
    line.receive(Incoming::group(alice, data.expect(&card)).pressed()).await;
    line.sent().find(|sent| sent.to == Line::GROUP && sent.text == "echo: Green").await;

    let downloads = stage.kite.path("data/modules/clawdbot-bridge/openclaw/media/inbound");
    assert_eq!(std::fs::read_dir(downloads).unwrap().count(), 0);
}

struct People {
    line: Line,
    alice: User,
    bob: User,
    heard: Heard,
}

impl People {
    fn new(line: Line) -> Self {
        let (alice, bob) = (User::new(1, "Alice"), User::new(2, "Bob"));
        let sent = line.sent().follow().map(|it| (it.to, it.text));
        let heard = Heard::following(sent, alice.id.clone(), Line::GROUP);
        Self { line, alice, bob, heard }
    }
}

impl Platform for People {
    fn mention(&self) -> String {
        Line::MENTION.into()
    }

    async fn say(&self, chat: Chat, text: &str) {
        let message = match chat {
            Chat::Owner => Incoming::private(&self.alice, text),
            Chat::Stranger => Incoming::private(&self.bob, text),
            Chat::Group => Incoming::group(&self.alice, text),
        };
        assert_eq!(self.line.receive(message).await, Some(200));
    }

    fn heard(&self) -> &Heard {
        &self.heard
    }
}
