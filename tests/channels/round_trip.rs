//! What must hold on every channel. A chat keeps its order, so that "no answer" is shown by the
//! answer to a later message coming first.

use std::future::ready;

use futures_util::{Stream, StreamExt};
use kite_harness::{assert_has, question};
use kite_standins::Log;
use kite_standins::model::Reply;

use crate::stage::Stage;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chat {
    /// The owner's private chat with the bot.
    Owner,
    Stranger,
    /// A group, in which the owner speaks.
    Group,
}

pub trait Platform {
    /// The text that addresses the bot in a group.
    fn mention(&self) -> String;

    async fn say(&self, chat: Chat, text: &str);

    /// What the bot has said.
    fn heard(&self) -> &Heard;

    async fn ask(&self, chat: Chat, text: &str) -> String {
        self.say(chat, text).await;
        self.heard().of(chat).next().await
    }
}

#[derive(Clone)]
pub struct Heard([Log<String>; 3]);

impl Heard {
    pub fn new() -> Self {
        let chats = [Chat::Owner, Chat::Stranger, Chat::Group];
        Self(chats.map(|chat| Log::new(format!("what the bot said in {chat:?}"))))
    }

    /// Sorts a stand-in's messages, each with its chat's id.
    pub fn following(
        sent: impl Stream<Item = (String, String)> + Send + 'static,
        owner: String,
        group: &'static str,
    ) -> Self {
        let heard = Self::new();
        let logs = heard.clone();
        tokio::spawn(sent.for_each(move |(id, text)| {
            let chat = match id {
                _ if id == group => Chat::Group,
                _ if id == owner => Chat::Owner,
                _ => Chat::Stranger,
            };
            logs.of(chat).push(text);
            ready(())
        }));
        heard
    }

    pub fn of(&self, chat: Chat) -> &Log<String> {
        &self.0[chat as usize]
    }
}

pub async fn holds(stage: &mut Stage, platform: &impl Platform) {
    // First, so that Kite must find the owner's chat without having heard from them.
    let code = a_stranger_gets_a_code(platform).await;
    assert_has(&platform.heard().of(Chat::Owner).next().await, &format!("/approve {code}"));
    platform.say(Chat::Stranger, "stranger again").await;

    the_owner_is_answered_in_private(platform).await;
    only_a_mention_is_answered_in_a_group(stage, platform).await;
    a_long_answer_arrives_whole(stage, platform).await;
    a_crash_loses_no_answer(stage, platform).await;

    assert_eq!(stage.times_asked("stranger"), 0);
    assert_eq!(platform.heard().of(Chat::Stranger).len(), 1);
    stage.assert_nothing_escaped();
}

pub async fn a_stranger_gets_a_code(platform: &impl Platform) -> String {
    let notice = platform.ask(Chat::Stranger, "a stranger here").await;
    assert!(notice.starts_with("This bot is private."), "{notice}");
    notice.split_whitespace().last().unwrap().into()
}

pub async fn the_owner_is_answered_in_private(platform: &impl Platform) {
    assert_eq!(platform.ask(Chat::Owner, "héllo 你好 😀").await, "echo: héllo 你好 😀");
    assert_has(&platform.ask(Chat::Owner, "/whoami").await, "alice");
}

pub async fn only_a_mention_is_answered_in_a_group(stage: &Stage, platform: &impl Platform) {
    platform.say(Chat::Group, "small talk").await;
    let answer = platform.ask(Chat::Group, &format!("{} what time", platform.mention())).await;
    assert!(answer.starts_with("echo: ") && answer.ends_with("what time"), "{answer}");
    assert_eq!((stage.times_asked("small talk"), stage.times_asked("what time")), (0, 1));
    let answer = platform.ask(Chat::Group, &format!("{} /whoami", platform.mention())).await;
    assert!(answer.contains("alice") && stage.times_asked("whoami") == 0, "{answer}");
}

pub async fn a_long_answer_arrives_whole(stage: &Stage, platform: &impl Platform) {
    let words: Vec<_> = (0..1500).map(|number| format!("字{number}😀")).collect();
    stage.kite.model.answer_next(Reply::text(words.join(" ")));
    platform.say(Chat::Owner, "at length").await;
    let mut seen = Vec::new();
    while seen.last() != words.last() {
        let part = platform.heard().of(Chat::Owner).next().await;
        seen.extend(part.split_whitespace().map(str::to_owned));
        assert!(words.starts_with(&seen), "{part}");
    }
}

async fn a_crash_loses_no_answer(stage: &mut Stage, platform: &impl Platform) {
    stage.kite.wait_until_idle().await;
    let slow = stage.kite.model.hold(|request| question(request) == "still there?");
    platform.say(Chat::Owner, "still there?").await;
    slow.held().next().await;
    stage.kite.crash().await;
    slow.release();
    stage.start().await;
    assert_eq!(platform.heard().of(Chat::Owner).next().await, "echo: still there?");
    assert_eq!(platform.ask(Chat::Owner, "good").await, "echo: good");
}

/// For a platform that keeps messages for a bot that is away.
pub async fn a_message_waits_while_kite_is_down(stage: &mut Stage, platform: &impl Platform) {
    stage.kite.wait_until_idle().await;
    stage.kite.stop().await;
    platform.say(Chat::Owner, "while you were out").await;
    stage.start().await;
    assert_eq!(platform.heard().of(Chat::Owner).next().await, "echo: while you were out");
}
