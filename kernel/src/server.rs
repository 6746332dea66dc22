//! The WebSocket endpoint.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use kite_protocol::boot::Token;
use kite_protocol::rpc::{Caller, MAX_FRAME_BYTES};
use kite_sdk::link::{CloseReason, Frame, Wire};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::{ErrorResponse, Request};
use tokio_tungstenite::tungstenite::http::StatusCode;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message};

use crate::Kernel;
use crate::connection::Connection;

/// For the opening handshake, and for the closing one.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

pub async fn accept(kernel: &Arc<Kernel>, listener: &TcpListener) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(serve(kernel.clone(), stream))),
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn serve(kernel: Arc<Kernel>, stream: TcpStream) {
    let Ok(Some((socket, (caller, token)))) =
        timeout(HANDSHAKE_TIME, handshake(&kernel, stream)).await
    else {
        return;
    };
    let (mut sink, frames) = socket.split();
    let (wire, pump) = Wire::new();
    let incoming =
        frames.filter_map(|frame| ready(text_of(frame).map_err(|why| wire.close(why)).transpose()));
    let incoming = incoming.scan((), |(), text| ready(text.ok()));
    let outgoing = (&mut sink).with(|text| ready(Ok::<_, tungstenite::Error>(Message::Text(text))));

    let id = caller.id.clone();
    let reason =
        pump.run(incoming, outgoing, Connection::open(kernel, caller, token, wire.clone())).await;

    if reason != CloseReason::Ended {
        tracing::warn!("closed the connection of {id}: {reason}");
        let close = CloseFrame { code: CloseCode::Policy, reason: reason.to_string().into() };
        let _ = timeout(HANDSHAKE_TIME, sink.send(Message::Close(Some(close)))).await;
    }
}

fn text_of(frame: tungstenite::Result<Message>) -> Result<Option<Frame>, CloseReason> {
    match frame {
        Ok(Message::Text(text)) => Ok(Some(text)),
        Ok(Message::Binary(_)) => Err(CloseReason::NotText),
        Ok(_) => Ok(None),
        Err(tungstenite::Error::Capacity(_)) => Err(CloseReason::FrameTooLarge),
        Err(_) => Err(CloseReason::Ended),
    }
}

async fn handshake(
    kernel: &Kernel,
    stream: TcpStream,
) -> Option<(WebSocketStream<TcpStream>, (Caller, Token))> {
    stream.set_nodelay(true).ok()?;
    let config = WebSocketConfig::default()
        .read_buffer_size(16 << 10)
        .max_message_size(Some(MAX_FRAME_BYTES))
        .max_frame_size(Some(MAX_FRAME_BYTES));

    let mut caller = None;
    let check = |request: &Request, response| {
        caller = identify(kernel, request);
        caller.as_ref().map(|_| response).ok_or_else(|| {
            let help = "connect to /ws?token=…&id=… with a module's own token and id\n";
            let mut refusal = ErrorResponse::new(Some(help.into()));
            *refusal.status_mut() = StatusCode::UNAUTHORIZED;
            refusal
        })
    };
    let socket = tokio_tungstenite::accept_hdr_async_with_config(stream, check, Some(config)).await;
    socket.ok().zip(caller)
}

fn identify(kernel: &Kernel, request: &Request) -> Option<(Caller, Token)> {
    let query = request.uri().query().filter(|_| request.uri().path() == "/ws")?;
    let parameter = |wanted| {
        let mut pairs = url::form_urlencoded::parse(query.as_bytes());
        pairs.find(|(name, _)| name == wanted).map(|(_, value)| value)
    };
    let id = parameter("id").map(|id| id.parse()).transpose().ok()?;
    let token = Token(parameter("token")?.into());
    Some((kernel.tokens.admit(&token.0, id)?, token))
}
