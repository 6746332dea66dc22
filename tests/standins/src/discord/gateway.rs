//! One gateway connection: hello, identify or resume, heartbeats and events.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;

use super::bot::BotState;
use super::sessions::intent;
use super::{Bot, Service, snowflake};
use crate::server::{Socket, accept_socket};

const HEARTBEAT_INTERVAL_MS: u64 = 41_250;
const MAX_PAYLOAD_BYTES: usize = 4096;

mod op {
    pub const HEARTBEAT: u64 = 1;
    pub const IDENTIFY: u64 = 2;
    pub const UPDATE_PRESENCE: u64 = 3;
    pub const UPDATE_VOICE_STATE: u64 = 4;
    pub const RESUME: u64 = 6;
    pub const INVALID_SESSION: u64 = 9;
    pub const HELLO: u64 = 10;
    pub const HEARTBEAT_ACK: u64 = 11;
}

/// Why a connection ends.
enum End {
    ClientLeft,
    Close(u16, &'static str),
}

const BAD_TOKEN: End = End::Close(4004, "Authentication failed.");

pub(super) async fn upgrade(State(service): State<Arc<Service>>, request: Request) -> Response {
    accept_socket(request, |socket| {
        Connection { id: snowflake(), service, socket, link: None }.run()
    })
}

struct Connection {
    id: u64,
    service: Arc<Service>,
    socket: Socket,
    link: Option<Link>,
}

/// A connection's hold on its session.
struct Link {
    bot: Bot,
    session: u64,
    connection: u64,
    frames_sent: usize,
}

impl Connection {
    async fn run(mut self) {
        let Err(end) = self.converse().await;
        self.link = None;
        if let End::Close(code, reason) = end {
            let frame = CloseFrame { code: code.into(), reason: reason.into() };
            // A client that has gone needs no reason.
            self.socket.close(Some(frame)).await.ok();
        }
        // Reading on completes the closing handshake.
        self.socket.count().await;
    }

    async fn converse(&mut self) -> Result<std::convert::Infallible, End> {
        self.say(op::HELLO, json!({"heartbeat_interval": HEARTBEAT_INTERVAL_MS})).await?;
        loop {
            tokio::select! {
                message = self.socket.next() => match message {
                    Some(Ok(Message::Text(payload))) => self.handle(&payload).await?,
                    Some(Ok(Message::Close(frame))) => return Err(self.client_closed(frame)),
                    Some(Ok(_)) => {}
                    Some(Err(_)) | None => return Err(End::ClientLeft),
                },
                frame = next_frame(self.link.as_mut()) => self.send(frame?).await?,
            }
        }
    }

    async fn handle(&mut self, payload: &str) -> Result<(), End> {
        let parsed = serde_json::from_str::<Value>(payload).ok();
        let parsed = parsed.filter(|_| payload.len() <= MAX_PAYLOAD_BYTES);
        let payload = parsed.ok_or(End::Close(4002, "Error while decoding payload."))?;
        match (payload["op"].as_u64(), &self.link) {
            (Some(op::HEARTBEAT), _) => self.say(op::HEARTBEAT_ACK, Value::Null).await,
            (Some(op::IDENTIFY), None) => self.identify(&payload["d"]),
            (Some(op::RESUME), None) => self.resume(&payload["d"]).await,
            (Some(op::IDENTIFY | op::RESUME), _) => Err(End::Close(4005, "Already authenticated.")),
            (_, None) => Err(End::Close(4003, "Not authenticated.")),
            (Some(op::UPDATE_PRESENCE | op::UPDATE_VOICE_STATE), _) => Ok(()),
            _ => Err(End::Close(4001, "Unknown opcode.")),
        }
    }

    fn identify(&mut self, data: &Value) -> Result<(), End> {
        let bot = self.authorize(data)?;
        let intents = data["intents"].as_u64().ok_or(End::Close(4013, "Invalid intent(s)."))?;
        let session = bot.0.update(|bot| start_session(bot, intents, self.id))?;
        self.link = Some(Link { bot, session, connection: self.id, frames_sent: 0 });
        Ok(())
    }

    async fn resume(&mut self, data: &Value) -> Result<(), End> {
        let bot = self.authorize(data)?;
        self.link = bot.0.update(|state| {
            let id = data["session_id"].as_str()?.parse().ok()?;
            let frames_sent = data["seq"].as_u64()? as usize;
            let session = state.sessions.by_id.get_mut(&id);
            let session = session.filter(|session| frames_sent <= session.frames.len())?;
            session.connection = Some(self.id);
            session.push("RESUMED", &json!({}));
            Some(Link { bot: bot.clone(), session: id, connection: self.id, frames_sent })
        });
        match self.link {
            Some(_) => Ok(()),
            None => self.say(op::INVALID_SESSION, false.into()).await,
        }
    }

    fn authorize(&self, data: &Value) -> Result<Bot, End> {
        let token = data["token"].as_str().unwrap_or_default();
        self.service.authorize(token.trim_start_matches("Bot ")).ok_or(BAD_TOKEN)
    }

    /// A normal close ends the session. After any other it can resume.
    fn client_closed(&self, frame: Option<CloseFrame>) -> End {
        if let (Some(link), Some(CloseCode::Normal | CloseCode::Away)) =
            (&self.link, frame.map(|frame| frame.code))
        {
            link.bot.0.update(|bot| bot.sessions.by_id.remove(&link.session));
        }
        End::ClientLeft
    }

    async fn say(&mut self, op: u64, data: Value) -> Result<(), End> {
        self.send(json!({"op": op, "d": data, "s": null, "t": null}).to_string()).await
    }

    async fn send(&mut self, frame: String) -> Result<(), End> {
        self.socket.send(Message::text(frame)).await.map_err(|_| End::ClientLeft)
    }
}

fn start_session(bot: &mut BotState, intents: u64, connection: u64) -> Result<u64, End> {
    let content = if bot.message_content { intent::NONE } else { intent::MESSAGE_CONTENT };
    if intents & (content | intent::GUILD_MEMBERS | intent::GUILD_PRESENCES) != 0 {
        return Err(End::Close(4014, "Disallowed intent(s)."));
    }
    let guilds: Vec<_> = bot.guilds.iter().map(|id| bot.guild(*id)).collect();
    let awaited = guilds.iter().map(|guild| json!({"id": guild["id"], "unavailable": true}));
    let mut ready = json!({
        "v": 10,
        "user": bot.user.to_json(),
        "application": bot.application(),
        "guilds": awaited.collect::<Vec<_>>(),
        "resume_gateway_url": bot.gateway_url(),
    });
    let (id, session) = bot.sessions.open(intents, connection);
    ready["session_id"] = id.to_string().into();
    session.push("READY", &ready);
    if session.wants(intent::GUILDS) {
        guilds.iter().for_each(|guild| session.push("GUILD_CREATE", guild));
    }
    Ok(id)
}

async fn next_frame(link: Option<&mut Link>) -> Result<String, End> {
    let Some(link) = link else { return std::future::pending().await };
    let frame = link.bot.0.when(|bot| match bot.sessions.by_id.get(&link.session) {
        _ if bot.revoked => Some(Err(BAD_TOKEN)),
        None => Some(Err(End::Close(4009, "Session timed out."))),
        Some(session) if session.connection != Some(link.connection) => {
            Some(Err(End::Close(4000, "Unknown error.")))
        }
        Some(session) => session.frames.get(link.frames_sent).cloned().map(Ok),
    });
    let frame = frame.await?;
    link.frames_sent += 1;
    Ok(frame)
}

impl Drop for Link {
    fn drop(&mut self) {
        self.bot.0.update(|bot| {
            if let Some(session) = bot.sessions.by_id.get_mut(&self.session) {
                session.connection.take_if(|connection| *connection == self.connection);
            }
        });
    }
}
