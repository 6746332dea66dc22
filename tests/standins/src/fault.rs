//! Scripted failures of a chat platform.

use std::io;

use axum::body::{Body, Bytes};
use axum::response::Response;
use futures_util::stream;
use serde::Deserialize;

/// A failure for a bot to meet. Unless it is narrowed or repeated, it strikes the next send, once.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    effect: Effect,
    method: Option<String>,
    chat: Option<String>,
    #[serde(default)]
    after: usize,
    #[serde(default = "once")]
    times: usize,
}

fn once() -> usize {
    1
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Effect {
    RateLimit(u32),
    Status(u16),
    Hang,
    Disconnect,
}

impl Fault {
    /// 429, asking the bot to wait.
    pub fn rate_limit(seconds: u32) -> Self {
        Self::new(Effect::RateLimit(seconds))
    }

    /// The platform's usual error for a status such as 403, 409 or 500.
    pub fn status(status: u16) -> Self {
        Self::new(Effect::Status(status))
    }

    /// The call has no effect and is never answered.
    pub fn hang() -> Self {
        Self::new(Effect::Hang)
    }

    /// The call takes effect, but the connection drops before the answer.
    pub fn disconnect() -> Self {
        Self::new(Effect::Disconnect)
    }

    fn new(effect: Effect) -> Self {
        Self { effect, method: None, chat: None, after: 0, times: once() }
    }

    /// Strikes this [method](crate::Call::method) instead of sends.
    pub fn on(self, method: &str) -> Self {
        Self { method: Some(method.to_owned()), ..self }
    }

    pub fn in_chat(self, chat: impl ToString) -> Self {
        Self { chat: Some(chat.to_string()), ..self }
    }

    /// Lets this many matching calls through first.
    pub fn after(self, calls: usize) -> Self {
        Self { after: calls, ..self }
    }

    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }

    pub fn always(self) -> Self {
        self.times(usize::MAX)
    }
}

/// The faults that await one bot, oldest first.
#[derive(Default)]
pub(crate) struct Faults(pub Vec<Fault>);

impl Faults {
    pub fn strike(&mut self, method: &str, is_send: bool, chat: Option<&str>) -> Option<Effect> {
        self.0.retain(|fault| fault.times > 0);
        let mut matching = self.0.iter_mut().filter(|fault| {
            fault.method.as_ref().map_or(is_send, |wanted| wanted == method)
                && fault.chat.as_deref().is_none_or(|wanted| Some(wanted) == chat)
        });
        matching.find_map(|fault| {
            if fault.after > 0 {
                fault.after -= 1;
                return None;
            }
            fault.times -= 1;
            Some(fault.effect)
        })
    }
}

/// A response whose body fails at once, which makes the server drop the connection.
pub(crate) fn dropped_connection() -> Response {
    let failure = Err::<Bytes, _>(io::Error::from(io::ErrorKind::ConnectionReset));
    Response::new(Body::from_stream(stream::iter([failure])))
}
