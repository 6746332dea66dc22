//! `@openclaw-china/wecom`, which can speak only in its response to a message.

use kite_harness::question;
use kite_standins::WeCom;
use kite_standins::wecom::{Failure, Incoming};
use serde_json::json;

use crate::round_trip::{self, Chat, Heard, Platform};
use crate::stage::Stage;

#[tokio::test]
async fn wecom_works() {
    let mut stage = Stage::new().await;
    stage.kite.install(&["@openclaw-china/wecom@0.1.8"]).await;
    stage
        .configure(json!({ "wecom": { "token": WeCom::TOKEN, "encodingAESKey": WeCom::AES_KEY } }));
    stage.kite.add_peer("wecom:alice", "alice", "owner").await;
    stage.start().await;
    let company = Company { wecom: WeCom::at(&stage.webhook("wecom").await), heard: Heard::new() };
    company.wecom.verify().await.unwrap();

    let (forger, forged) =
        (company.wecom.signing_with("Another"), Incoming::private("alice", "forged"));
    assert_eq!(forger.receive(&forged).await, Err(Failure::Status(401)));
    stage.assert_listener_serves_nothing_else().await;

    round_trip::the_owner_is_answered_in_private(&company).await;
    round_trip::only_a_mention_is_answered_in_a_group(&stage, &company).await;
    round_trip::a_long_answer_arrives_whole(&stage, &company).await;
    slow_answers_go_to_their_own_messages(&stage, &company.wecom).await;
    // The owner cannot be told of the stranger here, and that must hold nothing up.
    round_trip::a_stranger_gets_a_code(&company).await;
    assert_eq!(
        company.wecom.receive(&Incoming::private("bob", "stranger again")).await.unwrap(),
        ""
    );
    stage.kite.wait_until_idle().await;

    stage.kite.crash().await;
    stage.start().await;
    assert_eq!(company.ask(Chat::Owner, "back?").await, "echo: back?");
    assert_eq!(stage.times_asked("forged") + stage.times_asked("stranger"), 0);
    stage.assert_nothing_escaped();
}

#[tokio::test]
async fn it_works_on_clawdbot_too() {
    let mut stage = Stage::for_clawdbot().await;
    stage.kite.install(&["@openclaw-china/wecom@0.1.8"]).await;
    let block = json!({ "token": WeCom::TOKEN, "encodingAESKey": WeCom::AES_KEY, "kite": { "host": "clawdbot" } });
    stage.configure(json!({ "wecom": block }));
    stage.kite.add_peer("wecom:alice", "alice", "owner").await;
    stage.start().await;
    let company = Company { wecom: WeCom::at(&stage.webhook("wecom").await), heard: Heard::new() };
    round_trip::the_owner_is_answered_in_private(&company).await;
    stage.assert_nothing_escaped();
}

/// This one is in TypeScript, imports the SDK by its old name, and keeps its gates under `bot`.
#[tokio::test]
async fn mocranes_works_too() {
    let mut stage = Stage::new().await;
    stage.kite.install(&["@mocrane/wecom@2026.3.24"]).await;
    let bot = json!({ "token": WeCom::TOKEN, "encodingAESKey": WeCom::AES_KEY });
    stage.configure(json!({ "wecom": { "bot": bot } }));
    stage.kite.add_peer("wecom:alice", "alice", "owner").await;
    stage.start().await;
    let wecom = WeCom::at(&format!("{}/bot", stage.webhook("wecom").await));
    let company = Company { wecom, heard: Heard::new() };
    round_trip::the_owner_is_answered_in_private(&company).await;
    round_trip::a_stranger_gets_a_code(&company).await;
    assert!(company.ask(Chat::Owner, "/new").await.contains("new conversation"));
    stage.assert_nothing_escaped();
}

async fn slow_answers_go_to_their_own_messages(stage: &Stage, wecom: &WeCom) {
    let slow = stage.kite.model.hold(|request| question(request) == "slow");
    let in_group = Incoming::group("general", "alice", format!("{} quick", WeCom::MENTION));
    let meanwhile = async {
        slow.held().next().await;
        let answer = wecom.receive(&in_group).await.unwrap();
        slow.release();
        answer
    };
    let in_private = Incoming::private("alice", "slow");
    let (late, early) = tokio::join!(wecom.receive(&in_private), meanwhile);
    assert_eq!(late.unwrap(), "echo: slow");
    assert!(early.ends_with("quick"), "{early}");
}

struct Company {
    wecom: WeCom,
    heard: Heard,
}

impl Platform for Company {
    fn mention(&self) -> String {
        WeCom::MENTION.into()
    }

    async fn say(&self, chat: Chat, text: &str) {
        let message = match chat {
            Chat::Owner => Incoming::private("alice", text),
            Chat::Stranger => Incoming::private("bob", text),
            Chat::Group => Incoming::group("general", "alice", text),
        };
        let answer = self.wecom.receive(&message).await.unwrap();
        if !answer.is_empty() {
            self.heard.of(chat).push(answer);
        }
    }

    fn heard(&self) -> &Heard {
        &self.heard
    }
}
