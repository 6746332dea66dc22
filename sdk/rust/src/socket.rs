//! The WebSocket to the kernel. It is plain TCP on loopback, so no proxy setting can touch it.

use std::future::ready;
use std::net::Ipv4Addr;

use futures_util::{Sink, SinkExt, Stream, StreamExt};
use kite_protocol::boot::Credentials;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Message};

use crate::Error;
use crate::link::Frame;

pub(crate) async fn open(
    credentials: &Credentials,
) -> Result<(impl Stream<Item = Frame> + use<>, impl Sink<Frame> + use<>), Error> {
    let port = credentials.kernel_port;
    let query = form_urlencoded::Serializer::new(String::new())
        .append_pair("token", &credentials.token.0)
        .append_pair("id", credentials.module_id.as_str())
        .finish();
    // An event can outgrow the frame limit by the members that the kernel adds.
    let config = WebSocketConfig::default().read_buffer_size(16 << 10).max_frame_size(None);

    let connecting = async {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        stream.set_nodelay(true)?;
        let address = format!("ws://127.0.0.1:{port}/ws?{query}");
        tokio_tungstenite::client_async_with_config(address, stream, Some(config)).await
    };
    let (socket, _) =
        connecting.await.map_err(|error| Error::Connect { port, cause: error.to_string() })?;

    let (outgoing, incoming) = socket.split();
    let outgoing =
        outgoing.with(|text: Frame| ready(Ok::<_, tungstenite::Error>(Message::Text(text))));
    let incoming = incoming.take_while(|frame| ready(frame.is_ok())).filter_map(|frame| {
        ready(match frame {
            Ok(Message::Text(text)) => Some(text),
            Ok(Message::Close(Some(close))) => {
                tracing::warn!("the kernel closed the connection: {}", close.reason);
                None
            }
            _ => None,
        })
    });
    Ok((incoming, outgoing))
}
