//! The hook points that are the agent's.

use std::time::Duration;

use kite_protocol::hook::{Data, Point, RunHooks};
use kite_protocol::model::{Complete, Message};
use kite_protocol::session::Turn;
use kite_protocol::tool::Claim;
use kite_sdk::Client;
use serde_json::{Value, json};

use crate::work::Halt;

pub struct Hooks<'a> {
    pub kernel: &'a Client,
    pub turn: &'a Turn,
    /// Where there is one to run. The other points cost nothing.
    pub points: Vec<Point>,
}

impl Hooks<'_> {
    pub fn has(&self, point: Point) -> bool {
        self.points.contains(&point)
    }

    /// The messages that stay at the head of the session's requests.
    pub async fn session_start(&self) -> Result<Vec<Message>, Halt> {
        let mut data = self.run(Point::SessionStart, json!({ "messages": [] })).await?;
        Ok(take_messages(&mut data).unwrap_or_default())
    }

    pub async fn before_llm_call(&self, request: Complete, round: usize) -> Result<Complete, Halt> {
        if !self.has(Point::BeforeLlmCall) {
            return Ok(request);
        }
        let data = json!({ "messages": request.messages, "model_override": null, "round": round });
        let mut data = self.run(Point::BeforeLlmCall, data).await?;
        let model = data.get("model_override").and_then(Value::as_str).map(str::to_owned);
        let messages = take_messages(&mut data).unwrap_or(request.messages);
        Ok(Complete { model: model.or(request.model), messages, ..request })
    }

    pub async fn turn_end(&self, messages: Vec<Message>, success: bool, took: Duration) {
        let data =
            json!({ "messages": messages, "success": success, "duration_ms": took.as_millis() });
        if let Err(Halt::Retry(error)) = self.run(Point::TurnEnd, data).await {
            tracing::warn!("could not tell the hooks of a turn's end: {error}");
        }
    }

    async fn run(&self, point: Point, data: Value) -> Result<Data, Halt> {
        let Turn { id, peer_identity, session_id, .. } = self.turn;
        let mut data: Data = serde_json::from_value(data).unwrap_or_default();
        data.insert("turn_id".into(), json!(id));
        let context = Some(Claim::in_session(peer_identity, session_id));
        let chain = self.kernel.call(&RunHooks { point, data, context }).await?;
        if chain.block {
            let reason = chain.reason.unwrap_or_else(|| "a hook stopped it".into());
            return Err(Halt::Notice(format!("I cannot answer that: {reason}")));
        }
        Ok(chain.data)
    }
}

fn take_messages(data: &mut Data) -> Option<Vec<Message>> {
    serde_json::from_value(data.remove("messages")?)
        .inspect_err(|error| tracing::warn!("ignored the `messages` of a hook: {error}"))
        .ok()
}
