//! Socket Mode: events in envelopes, which the app must acknowledge.
//!
//! Slack retries an unacknowledged event three times, over five minutes. Here each retry goes to
//! the next socket that opens, so that a test need not wait.

use std::collections::HashSet;

use axum::extract::{Query, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{Message, Result};

use super::{APP, Shared, Slack};
use crate::server::{Socket, accept_socket};

pub(super) const HOST: &str = "wss-primary.slack.com";
const RETRIES: u32 = 3;

#[derive(Default)]
pub(super) struct Events {
    all: Vec<Event>,
    /// A ticket opens one socket, and is then its id.
    unused_tickets: HashSet<u64>,
    last_ticket: u64,
    /// Sockets up to this one must close.
    refreshed: u64,
}

struct Event {
    payload: Value,
    offers: u32,
    offered_to: u64,
    is_acknowledged: bool,
}

impl Events {
    pub fn push(&mut self, event: Value) {
        let payload = json!({
            "type": "event_callback",
            "team_id": Slack::TEAM,
            "api_app_id": APP,
            "event_id": format!("Ev{:09}", self.all.len()),
            "event_time": jiff::Timestamp::now().as_second(),
            "authorizations": [{
                "enterprise_id": null, "team_id": Slack::TEAM, "user_id": Slack::BOT,
                "is_bot": true, "is_enterprise_install": false,
            }],
            "event": event,
        });
        self.push_payload(payload);
    }

    pub fn push_payload(&mut self, payload: Value) {
        self.all.push(Event { payload, offers: 0, offered_to: 0, is_acknowledged: false });
    }

    pub fn issue_ticket(&mut self) -> String {
        self.last_ticket += 1;
        self.unused_tickets.insert(self.last_ticket);
        format!("wss://{HOST}/link/?ticket={}&app_id={APP}", self.last_ticket)
    }

    pub fn waiting(&self) -> usize {
        self.all.iter().filter(|event| !event.is_acknowledged).count()
    }

    pub fn forget_acknowledgements(&mut self) {
        for event in &mut self.all {
            (event.is_acknowledged, event.offered_to) = (false, 0);
        }
    }

    pub fn refresh(&mut self) {
        self.refreshed = self.last_ticket;
    }

    fn next_frame(&mut self, socket: u64) -> Option<Value> {
        if socket <= self.refreshed {
            return Some(json!({"type": "disconnect", "reason": "refresh_requested"}));
        }
        let is_due =
            |it: &Event| !it.is_acknowledged && it.offered_to < socket && it.offers <= RETRIES;
        let (index, event) = self.all.iter_mut().enumerate().find(|(_, event)| is_due(event))?;
        let attempt = event.offers;
        (event.offers, event.offered_to) = (attempt + 1, socket);
        Some(json!({
            "type": if event.payload["type"] == "event_callback" { "events_api" } else { "interactive" },
            "envelope_id": format!("{index}-{attempt}"),
            "payload": event.payload,
            "accepts_response_payload": false,
            "retry_attempt": attempt,
            "retry_reason": if attempt == 0 { "" } else { "timeout" },
        }))
    }

    fn acknowledge(&mut self, frame: &str) -> Option<()> {
        let frame: Value = serde_json::from_str(frame).ok()?;
        let index: usize = frame["envelope_id"].as_str()?.split_once('-')?.0.parse().ok()?;
        self.all.get_mut(index)?.is_acknowledged = true;
        Some(())
    }
}

#[derive(Deserialize)]
pub(super) struct Link {
    ticket: u64,
}

pub(super) async fn upgrade(
    State(workspace): State<Shared>,
    Query(Link { ticket }): Query<Link>,
    request: Request,
) -> Response {
    if !workspace.update(|workspace| workspace.events.unused_tickets.remove(&ticket)) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    accept_socket(request, move |socket| converse(workspace, ticket, socket))
}

async fn converse(workspace: Shared, id: u64, mut socket: Socket) -> Result<()> {
    let hello = json!({"type": "hello", "num_connections": 1, "connection_info": {"app_id": APP}});
    socket.send(Message::text(hello.to_string())).await?;
    let mut is_ending = false;
    loop {
        tokio::select! {
            message = socket.next() => match message.transpose()? {
                Some(Message::Text(frame)) => _ = workspace.update(|it| it.events.acknowledge(&frame)),
                Some(_) => {}
                None => return Ok(()),
            },
            frame = workspace.when(|it| it.events.next_frame(id)), if !is_ending => {
                is_ending = frame["type"] == "disconnect";
                socket.send(Message::text(frame.to_string())).await?;
            }
        }
    }
}
