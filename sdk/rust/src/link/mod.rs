//! One JSON-RPC connection, for modules and for the kernel alike.
//!
//! A [`Wire`] is the sending half: a queue bounded in bytes, and the calls that await answers. Its
//! [`Pump`] moves frames to and from a transport, and hands each request to a [`Dispatch`].

mod pump;
mod wire;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::{Sink, Stream};
use kite_protocol::RpcError;
use kite_protocol::rpc::Message;
use serde_json::value::RawValue;
use tokio_util::task::AbortOnDropHandle;

pub use pump::Pump;
pub use wire::{CloseReason, Wire};

/// The text of one frame. Clones share it.
pub type Frame = tokio_tungstenite::tungstenite::Utf8Bytes;
pub type Outcome = Result<Box<RawValue>, RpcError>;

pub enum Reply {
    Now(Outcome),
    /// Dropped if the caller cancels or the connection closes.
    Later(BoxFuture<'static, Outcome>),
}

/// Answers the requests of one connection, in their order of arrival.
pub trait Dispatch: Send {
    fn dispatch(&mut self, method: &str, request: &Message) -> Reply;

    /// Awaited after each frame. While it waits, no more are read.
    fn pace(&mut self) -> impl Future<Output = ()> + Send {
        async {}
    }
}

/// Keeps a connection open. When it is dropped or closes, calls in flight fail and handlers stop.
pub struct Link {
    pub(crate) wire: Arc<Wire>,
    _task: AbortOnDropHandle<CloseReason>,
}

impl Link {
    pub(crate) fn spawn(
        incoming: impl Stream<Item: AsRef<str> + Send> + Send + 'static,
        outgoing: impl Sink<Frame> + Send + 'static,
        dispatch: impl Dispatch + 'static,
    ) -> Self {
        let (wire, pump) = Wire::new();
        let task = tokio::spawn(pump.run(incoming, outgoing, dispatch));
        Self { wire, _task: AbortOnDropHandle::new(task) }
    }

    pub async fn closed(&self) {
        self.wire.closed().await;
    }
}
