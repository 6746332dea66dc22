//! One live connection: matches answers to calls, and runs the handlers of incoming calls.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::{FutureExt, Sink, SinkExt, Stream, StreamExt};
use kite_protocol::event::DELIVER;
use kite_protocol::rpc::{Cancel, MAX_FRAME_BYTES, Message, parse_params, to_raw};
use kite_protocol::{ErrorCode, Request, RpcError};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{AbortHandle, JoinSet};
use tokio_util::task::AbortOnDropHandle;

use crate::router::{Outcome, Router};

/// Keeps a connection open. When it is dropped or closes, calls in flight fail and handlers stop.
pub struct Link {
    wire: Arc<Wire>,
    _task: AbortOnDropHandle<()>,
}

impl Link {
    pub(crate) fn spawn<In, Out>(incoming: In, outgoing: Out, router: Router) -> Self
    where
        In: Stream<Item: AsRef<str> + Send> + Send + 'static,
        Out: Sink<String> + Send + 'static,
    {
        let (frames, queue) = mpsc::unbounded_channel();
        let wire = Arc::new(Wire { frames, calls: Mutex::default(), next_id: AtomicU64::new(1) });
        let reader = Reader {
            wire: wire.clone(),
            router,
            handlers: JoinSet::new(),
            running: HashMap::new(),
        };
        let task = tokio::spawn(async move {
            tokio::select! {
                () = reader.read(incoming) => {}
                _ = write(queue, outgoing) => {}
            }
        });
        Self { wire, _task: AbortOnDropHandle::new(task) }
    }

    pub async fn closed(&self) {
        self.wire.closed().await;
    }

    pub(crate) fn wire(&self) -> Arc<Wire> {
        self.wire.clone()
    }
}

pub(crate) struct Wire {
    frames: mpsc::UnboundedSender<String>,
    calls: Mutex<HashMap<u64, oneshot::Sender<Outcome>>>,
    next_id: AtomicU64,
}

impl Wire {
    pub fn is_open(&self) -> bool {
        !self.frames.is_closed()
    }

    pub async fn closed(&self) {
        self.frames.closed().await;
    }

    pub async fn call(
        &self,
        method: &str,
        params: &RawValue,
        timeout: Option<Duration>,
    ) -> Outcome {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (answer, answered) = oneshot::channel();
        self.calls.lock().insert(id, answer);
        let _in_flight = InFlight { wire: self, id };

        let timeout_ms = timeout.and_then(|timeout| timeout.as_millis().try_into().ok());
        self.send(&Message { timeout_ms, ..Message::request(Some(&to_raw(&id)), method, params) })?;
        tokio::select! {
            biased;
            Ok(outcome) = answered => outcome,
            () = self.closed() => Err(connection_closed()),
        }
    }

    pub fn notify(&self, method: &str, params: &RawValue) -> Result<(), RpcError> {
        self.send(&Message::request(None, method, params))
    }

    fn respond(&self, id: &RawValue, outcome: Outcome) {
        let response = Message::response(id, outcome.as_deref().map_err(Clone::clone));
        if let Err(error) = self.send(&response) {
            // Either the result is too large, which the caller should hear, or nobody is listening.
            let _ = self.send(&Message::response(id, Err(error)));
        }
    }

    fn send(&self, message: &Message) -> Result<(), RpcError> {
        let frame = message.encode();
        if frame.len() > MAX_FRAME_BYTES {
            return Err(RpcError::over_limit(format!(
                "a message of {} bytes is over the limit of {MAX_FRAME_BYTES}",
                frame.len()
            )));
        }
        self.frames.send(frame).map_err(|_| connection_closed())
    }
}

fn connection_closed() -> RpcError {
    RpcError::unavailable("the connection closed")
}

/// Cancels its call if that is dropped before the answer comes.
struct InFlight<'a> {
    wire: &'a Wire,
    id: u64,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        if self.wire.calls.lock().remove(&self.id).is_some() {
            let _ = self.wire.notify(Cancel::METHOD, &to_raw(&Cancel { id: to_raw(&self.id) }));
        }
    }
}

/// Writes all that is queued, then flushes once.
async fn write<Out: Sink<String>>(
    mut queue: mpsc::UnboundedReceiver<String>,
    outgoing: Out,
) -> Option<()> {
    let mut outgoing = pin!(outgoing);
    let mut batch = Vec::new();
    while queue.recv_many(&mut batch, 256).await > 0 {
        for frame in batch.drain(..) {
            outgoing.feed(frame).await.ok()?;
        }
        outgoing.flush().await.ok()?;
    }
    Some(())
}

struct Reader {
    wire: Arc<Wire>,
    router: Router,
    /// Each returns the id of the request that it answered.
    handlers: JoinSet<Option<Box<RawValue>>>,
    running: HashMap<String, AbortHandle>,
}

impl Reader {
    async fn read(mut self, incoming: impl Stream<Item: AsRef<str>>) {
        let mut incoming = pin!(incoming);
        loop {
            tokio::select! {
                biased;
                Some(finished) = self.handlers.join_next() => {
                    if let Ok(Some(id)) = finished {
                        self.running.remove(id.get());
                    }
                }
                frame = incoming.next() => match frame {
                    Some(frame) => self.receive(frame.as_ref()),
                    None => return,
                },
            }
        }
    }

    fn receive(&mut self, frame: &str) {
        let message: Message = match serde_json::from_str(frame) {
            Ok(message) => message,
            Err(error) => return tracing::warn!("ignored a frame that is not JSON-RPC: {error}"),
        };
        match message.method.as_deref() {
            None => self.settle(message),
            Some(DELIVER) if message.id.is_none() => self.router.deliver(message.params),
            Some(Cancel::METHOD) => {
                let cancel = parse_params::<Cancel>(message.params).ok();
                if let Some(handler) = cancel.and_then(|it| self.running.remove(it.id.get())) {
                    handler.abort();
                }
            }
            Some(method) => self.start(method, &message),
        }
    }

    fn settle(&self, response: Message) {
        let id = response.id.and_then(|id| id.get().parse().ok());
        if let Some(answer) = id.and_then(|id| self.wire.calls.lock().remove(&id)) {
            let _ = answer.send(response.outcome().map(ToOwned::to_owned));
        }
    }

    fn start(&mut self, method: &str, request: &Message) {
        let work = self.router.call(method, request.params, request.caller.clone());
        let (wire, id) = (self.wire.clone(), request.id.map(ToOwned::to_owned));
        let handler = self.handlers.spawn(async move {
            let outcome = AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| {
                Err(RpcError::new(
                    ErrorCode::INTERNAL,
                    "the handler panicked; see the module's log",
                ))
            });
            id.inspect(|id| wire.respond(id, outcome))
        });
        if let Some(id) = request.id {
            self.running.insert(id.get().to_owned(), handler);
        }
    }
}
