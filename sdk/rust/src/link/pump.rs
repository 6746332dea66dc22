//! Moves a connection's frames, and runs the handlers of the requests among them.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::join_all;
use futures_util::{FutureExt, Sink, SinkExt, Stream, StreamExt};
use kite_protocol::rpc::{Cancel, Message, parse_params, to_raw};
use kite_protocol::{ErrorCode, Request, RpcError};
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use super::{CloseReason, Dispatch, Frame, Outcome, Reply, Wire};

const MAX_CALLS_IN_FLIGHT: usize = 16_384;
const MAX_BATCH: usize = 1024;

/// Closes its wire when it is dropped.
pub struct Pump {
    wire: Arc<Wire>,
    queue: mpsc::UnboundedReceiver<Frame>,
}

impl Pump {
    pub(super) fn new(wire: Arc<Wire>, queue: mpsc::UnboundedReceiver<Frame>) -> Self {
        Self { wire, queue }
    }

    pub async fn run(
        mut self,
        incoming: impl Stream<Item: AsRef<str>>,
        outgoing: impl Sink<Frame>,
        dispatch: impl Dispatch,
    ) -> CloseReason {
        let wire = self.wire.clone();
        let (handlers, running) = (JoinSet::new(), HashMap::new());
        let reader = Reader { wire: wire.clone(), dispatch, handlers, running };
        tokio::select! {
            biased;
            () = wire.closed() => {}
            _ = self.write(outgoing) => {}
            () = reader.read(incoming) => {}
        }
        wire.close(CloseReason::Ended)
    }

    /// Writes all that is queued, then flushes once.
    async fn write(&mut self, outgoing: impl Sink<Frame>) -> Option<()> {
        let mut outgoing = pin!(outgoing);
        let mut batch = Vec::new();
        while self.queue.recv_many(&mut batch, 1024).await > 0 {
            for frame in batch.drain(..) {
                let bytes = frame.len();
                outgoing.feed(frame).await.ok()?;
                self.wire.wrote(bytes);
            }
            outgoing.flush().await.ok()?;
        }
        Some(())
    }
}

impl Drop for Pump {
    fn drop(&mut self) {
        self.wire.close(CloseReason::Ended);
    }
}

type Id = Option<Box<RawValue>>;

struct Reader<D> {
    wire: Arc<Wire>,
    dispatch: D,
    /// Each returns the id under which it is `running`.
    handlers: JoinSet<Id>,
    running: HashMap<String, AbortHandle>,
}

impl<D: Dispatch> Reader<D> {
    async fn read(mut self, incoming: impl Stream<Item: AsRef<str>>) {
        let mut incoming = pin!(incoming);
        while let Some(frame) = incoming.next().await {
            while let Some(finished) = self.handlers.try_join_next() {
                if let Ok(Some(id)) = finished {
                    self.running.remove(id.get());
                }
            }
            match frame.as_ref().trim_start() {
                batch if batch.starts_with('[') => self.receive_batch(batch),
                single => self.receive_single(single),
            }
            self.dispatch.pace().await;
        }
    }

    fn receive_single(&mut self, text: &str) {
        match self.receive(text) {
            None | Some((None, Reply::Now(_))) => {}
            Some((Some(id), Reply::Now(outcome))) => respond(&self.wire, id, outcome),
            Some((id, later)) => {
                let (wire, owned_id) = (self.wire.clone(), id.map(ToOwned::to_owned));
                let handler = self.handlers.spawn(async move {
                    let outcome = resolve(later).await;
                    owned_id.inspect(|id| respond(&wire, id, outcome))
                });
                if let Some(id) = id {
                    self.running.insert(id.get().to_owned(), handler);
                }
            }
        }
    }

    fn receive_batch(&mut self, text: &str) {
        let messages = serde_json::from_str::<Vec<&RawValue>>(text).map_err(unreadable);
        let messages = match messages {
            Ok(messages) if (1..=MAX_BATCH).contains(&messages.len()) => messages,
            unusable => {
                let size = format!("a batch holds 1 to {MAX_BATCH} messages");
                let error =
                    unusable.err().unwrap_or(RpcError::new(ErrorCode::INVALID_REQUEST, size));
                return respond(&self.wire, RawValue::NULL, Err(error));
            }
        };
        let replies = messages.iter().filter_map(|message| self.receive(message.get()));
        let replies = replies.map(|(id, reply)| {
            let id = id.map(ToOwned::to_owned);
            resolve(reply).map(|outcome| Some((id?, outcome)))
        });
        let replies = join_all(replies.collect::<Vec<_>>());
        let wire = self.wire.clone();
        self.handlers.spawn(async move {
            let outcomes: Vec<_> = replies.await.into_iter().flatten().collect();
            let responses = outcomes.iter().map(|(id, outcome)| response(id, outcome));
            if !outcomes.is_empty() {
                wire.push(to_raw(&responses.collect::<Vec<_>>()).get().into());
            }
            None
        });
    }

    /// Takes one message, and returns its id and reply if it is a request.
    fn receive<'a>(&mut self, text: &'a str) -> Option<(Option<&'a RawValue>, Reply)> {
        let message: Message = match serde_json::from_str(text) {
            Ok(message) => message,
            Err(error) => return Some((Some(RawValue::NULL), Reply::Now(Err(unreadable(error))))),
        };
        let reply = match message.method.as_deref() {
            None if message.result.is_some() || message.error.is_some() => {
                self.wire.settle(message);
                return None;
            }
            None => {
                let error = RpcError::new(ErrorCode::INVALID_REQUEST, "a request needs a `method`");
                return Some((message.id.or(Some(RawValue::NULL)), Reply::Now(Err(error))));
            }
            Some(Cancel::METHOD) => {
                let Cancel { id } = parse_params(message.params).ok()?;
                self.running.remove(id.get())?.abort();
                return None;
            }
            Some(_) if message.id.is_some() && self.handlers.len() >= MAX_CALLS_IN_FLIGHT => {
                let message = format!("over {MAX_CALLS_IN_FLIGHT} calls are in flight; await some");
                Reply::Now(Err(RpcError::over_limit(message)))
            }
            Some(method) => self.dispatch.dispatch(method, &message),
        };
        Some((message.id, reply))
    }
}

async fn resolve(reply: Reply) -> Outcome {
    match reply {
        Reply::Now(outcome) => outcome,
        Reply::Later(work) => AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| {
            Err(RpcError::new(ErrorCode::INTERNAL, "the handler panicked; see the module's log"))
        }),
    }
}

fn response<'a>(id: &'a RawValue, outcome: &'a Outcome) -> Message<'a> {
    Message::response(id, outcome.as_deref().map_err(Clone::clone))
}

fn respond(wire: &Wire, id: &RawValue, outcome: Outcome) {
    if let Err(error) = wire.send(&response(id, &outcome)) {
        // Either the result is too large, which the caller should hear, or nobody is listening.
        let _ = wire.send(&Message::response(id, Err(error)));
    }
}

fn unreadable(error: serde_json::Error) -> RpcError {
    let code = if error.is_data() { ErrorCode::INVALID_REQUEST } else { ErrorCode::PARSE };
    RpcError::new(code, format!("not a JSON-RPC message: {error}"))
}
