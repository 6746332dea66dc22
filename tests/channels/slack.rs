//! `@openclaw/slack` in Socket Mode, with a stand-in under Slack's own addresses.

use futures_util::StreamExt;
use kite_standins::slack::{Incoming, User};
use kite_standins::{Fault, Slack, png};
use serde_json::json;

use crate::round_trip::{self, Chat, Heard, Platform};
use crate::stage::Stage;

#[tokio::test]
async fn slack_works() {
    let mut stage = Stage::new().await;
    stage.kite.install(&["@openclaw/slack@2026.9.6"]).await;
    let workspace = Workspace::new(Slack::start(&stage.proxy).await);
    stage.configure(
        json!({ "slack": { "botToken": Slack::BOT_TOKEN, "appToken": Slack::APP_TOKEN } }),
    );
    stage.kite.add_peer(&format!("slack:{}", workspace.alice.id), "alice", "owner").await;
    workspace.slack.add_user(&workspace.alice);
    stage.start().await;

    round_trip::holds(&mut stage, &workspace).await;
    round_trip::a_message_waits_while_kite_is_down(&mut stage, &workspace).await;
    an_answer_stays_in_its_thread(&workspace).await;
    a_new_socket_and_a_rate_limit_lose_nothing(&workspace).await;
    events_that_come_again_are_not_answered_again(&stage, &workspace).await;
    workspace
        .slack
        .receive(Incoming::private(&workspace.alice, "look").with_file("a.png", png(3, 1)));
    stage.wait_for_picture(3, 1).await;
    stage.assert_nothing_escaped();
    assert!(
        workspace.slack.unknown_calls().is_empty(),
        "{}",
        workspace.slack.unknown_calls().latest()
    );
}

#[tokio::test]
async fn the_one_bundled_in_clawdbot_works() {
    let mut stage = Stage::for_clawdbot().await;
    let workspace = Workspace::new(Slack::start(&stage.proxy).await);
    stage.configure(
        json!({ "slack": { "botToken": Slack::BOT_TOKEN, "appToken": Slack::APP_TOKEN } }),
    );
    stage.kite.add_peer(&format!("slack:{}", workspace.alice.id), "alice", "owner").await;
    workspace.slack.add_user(&workspace.alice);
    stage.start().await;

    round_trip::holds(&mut stage, &workspace).await;
    an_answer_stays_in_its_thread(&workspace).await;
}

async fn an_answer_stays_in_its_thread(Workspace { slack, alice, .. }: &Workspace) {
    let parent = slack.receive(Incoming::general(alice, "a topic"));
    let question = Incoming::general(alice, format!("{} in a thread", Slack::mention()));
    slack.receive(question.in_thread(&parent));
    let answer = slack.sent().find(|sent| sent.text.ends_with("in a thread")).await;
    assert_eq!((&*answer.channel, answer.thread), (Slack::GENERAL, Some(parent)));
}

async fn a_new_socket_and_a_rate_limit_lose_nothing(workspace: &Workspace) {
    workspace.slack.refresh_connections();
    workspace.slack.fail(Fault::rate_limit(1));
    assert_eq!(workspace.ask(Chat::Owner, "busy").await, "echo: busy");
}

async fn events_that_come_again_are_not_answered_again(stage: &Stage, workspace: &Workspace) {
    workspace.slack.wait_until_acknowledged().await;
    let sent = workspace.slack.sent().len();
    workspace.slack.offer_again();
    workspace.slack.wait_until_acknowledged().await;
    assert_eq!(workspace.ask(Chat::Owner, "once").await, "echo: once");
    stage.kite.wait_until_idle().await;
    assert_eq!(workspace.slack.sent().len(), sent + 1);
}

struct Workspace {
    slack: Slack,
    alice: User,
    bob: User,
    heard: Heard,
}

impl Workspace {
    fn new(slack: Slack) -> Self {
        let (alice, bob) = (User::new("UALICE00001", "alice"), User::new("UBOB0000001", "bob"));
        let sent = slack.sent().follow().map(|it| (it.channel, it.text));
        let heard = Heard::following(sent, alice.private_channel(), Slack::GENERAL);
        Self { slack, alice, bob, heard }
    }
}

impl Platform for Workspace {
    fn mention(&self) -> String {
        Slack::mention()
    }

    async fn say(&self, chat: Chat, text: &str) {
        self.slack.receive(match chat {
            Chat::Owner => Incoming::private(&self.alice, text),
            Chat::Stranger => Incoming::private(&self.bob, text),
            Chat::Group => Incoming::general(&self.alice, text),
        });
    }

    fn heard(&self) -> &Heard {
        &self.heard
    }
}
