//! Maps the hosts' hooks onto Kite's points: the data on the way in, and the results on the way out.

mod messages;

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use kite_protocol::hook::{Data, Point};
use kite_protocol::tool::Context;
use serde_json::{Value, json};

use self::messages::Additions;
use crate::context::HookContext;
use crate::wire::{HookInfo, Loaded};

/// For one handler, as in OpenClaw.
pub const TIME_LIMIT: Duration = Duration::from_secs(15);
const TURNS_REMEMBERED: usize = 1024;

pub fn point_of(hook: &str) -> Option<Point> {
    Some(match hook {
        "session_start" => Point::SessionStart,
        "before_agent_start" | "before_prompt_build" => Point::BeforeLlmCall,
        "before_tool_call" => Point::BeforeToolCall,
        "message_sending" => Point::BeforeMessageSend,
        "message_received" => Point::MessageReceived,
        "after_tool_call" => Point::AfterToolCall,
        "agent_end" => Point::TurnEnd,
        "message_sent" => Point::MessageSent,
        "session_end" => Point::SessionEnd,
        _ => return None,
    })
}

pub fn points(loaded: &Loaded) -> BTreeSet<Point> {
    loaded.hooks.iter().filter_map(|hook| point_of(&hook.name)).collect()
}

/// A plugin's handlers at a point with their indices, in the order in which they run.
pub fn handlers(loaded: &Loaded, point: Point) -> Vec<(usize, &HookInfo)> {
    let all = loaded.hooks.iter().enumerate();
    let mut handlers: Vec<_> = all.filter(|(_, it)| point_of(&it.name) == Some(point)).collect();
    handlers.sort_by_key(|(_, hook)| Reverse(hook.priority));
    handlers
}

/// What one plugin's handlers have decided so far.
#[derive(Debug, Clone, Default)]
pub struct Outcome {
    /// In Kite's words: `args`, `content`, `block` and `reason`.
    changes: Data,
    additions: Additions,
}

impl Outcome {
    pub fn is_blocked(&self) -> bool {
        self.changes.contains_key("block")
    }

    fn block(&mut self, reason: Option<&str>) {
        self.changes.insert("block".into(), true.into());
        self.changes.insert("reason".into(), reason.unwrap_or("a plugin refused it").into());
    }
}

/// One step at which hooks run.
pub struct Step<'a> {
    point: Point,
    data: &'a Data,
    context: &'a Context,
}

impl<'a> Step<'a> {
    pub fn new(point: Point, data: &'a Data, context: &'a Context) -> Self {
        Self { point, data, context }
    }

    /// Set where the hosts run a hook once in a turn, and Kite has a point in each round.
    pub fn turn(&self) -> Option<&'a str> {
        self.get("turn_id").as_str().filter(|_| self.point == Point::BeforeLlmCall)
    }

    /// A handler's two arguments. It sees what the earlier ones changed.
    pub fn translate(
        &self,
        context: HookContext<'a>,
        so_far: &Outcome,
    ) -> (Value, HookContext<'a>) {
        let get = |key| so_far.changes.get(key).unwrap_or(self.get(key));
        let (session, chat) = (self.context.session.as_ref(), self.context.chat.as_ref());
        let session = session.map(|session| &session.id);
        let messages = || messages::for_host(self.messages());
        let mut event = match self.point {
            Point::SessionStart | Point::SessionEnd => {
                json!({ "sessionId": session, "sessionKey": context.session_key() })
            }
            Point::BeforeLlmCall | Point::BeforeCompaction => {
                let (earlier, prompt) = messages::split_prompt(self.messages());
                let earlier = messages::for_host(earlier);
                json!({ "prompt": prompt, "currentUserMessage": prompt, "messages": earlier })
            }
            Point::TurnEnd => json!({
                "messages": messages(), "success": get("success"), "durationMs": get("duration_ms"),
            }),
            Point::BeforeToolCall | Point::AfterToolCall => json!({
                "toolName": get("name"), "toolCallId": get("call_id"), "params": get("args"),
                "result": get("result"), "error": get("error"), "durationMs": get("duration_ms"),
            }),
            Point::MessageReceived => json!({
                "from": get("sender"), "senderId": get("sender"), "content": get("content"),
                "messageId": get("message_id"), "replyToId": get("reply_to"),
                "threadId": chat.map(|chat| &chat.thread), "timestamp": kite_protocol::now(),
            }),
            Point::BeforeMessageSend => json!({ "to": get("to"), "content": get("content") }),
            Point::MessageSent => {
                json!({ "to": get("to"), "content": get("content"), "success": true })
            }
        };
        // The hosts leave out what they do not have.
        event.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));

        // To message hooks `channelId` is the platform, and to the others the chat.
        let channel_id = match self.point {
            Point::MessageReceived | Point::BeforeMessageSend | Point::MessageSent => {
                Some(self.context.channel.as_str())
            }
            _ => chat.map(|chat| chat.id.as_str()),
        };
        let context = context
            .with("channelId", channel_id)
            .with("runId", self.get("turn_id").as_str())
            .with("toolName", self.get("name").as_str())
            .with("toolCallId", self.get("call_id").as_str());
        (event, context)
    }

    /// Takes in what a handler returned.
    pub fn absorb(&self, outcome: &mut Outcome, returned: &Value) {
        match self.point {
            Point::BeforeLlmCall => outcome.additions.absorb(returned),
            Point::BeforeToolCall if returned["block"] == true => {
                outcome.block(returned["blockReason"].as_str());
            }
            Point::BeforeToolCall if returned["requireApproval"].is_object() => {
                outcome.block(Some("a plugin wants an approval that Kite cannot ask for"));
            }
            Point::BeforeToolCall => {
                let Some(changed) = returned["params"].as_object() else { return };
                let args =
                    outcome.changes.entry("args").or_insert_with(|| self.get("args").clone());
                args.as_object_mut().into_iter().for_each(|args| args.extend(changed.clone()));
            }
            Point::BeforeMessageSend if returned["cancel"] == true => {
                outcome.block(returned["cancelReason"].as_str());
            }
            Point::BeforeMessageSend if returned["content"].is_string() => {
                outcome.changes.insert("content".into(), returned["content"].clone());
            }
            _ => {}
        }
    }

    /// The hook's answer to the kernel.
    pub fn changes(&self, outcome: &Outcome) -> Data {
        let mut changes = outcome.changes.clone();
        let messages = outcome.additions.applied_to(self.messages());
        changes.extend(messages.map(|messages| ("messages".into(), messages.into())));
        changes
    }

    fn get(&self, key: &str) -> &'a Value {
        self.data.get(key).unwrap_or(&Value::Null)
    }

    fn messages(&self) -> &'a [Value] {
        self.get("messages").as_array().map_or(&[], Vec::as_slice)
    }
}

/// What each plugin added to the latest turns, so that every round of a turn gets the same text.
#[derive(Default)]
pub struct Turns(VecDeque<(String, String, Outcome)>);

impl Turns {
    pub fn recall(&self, plugin: &str, turn: &str) -> Option<Outcome> {
        self.0.iter().find(|it| it.0 == plugin && it.1 == turn).map(|it| it.2.clone())
    }

    pub fn remember(&mut self, plugin: &str, turn: &str, outcome: Outcome) {
        self.0.truncate(TURNS_REMEMBERED - 1);
        self.0.push_front((plugin.into(), turn.into(), outcome));
    }
}
