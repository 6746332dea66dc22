//! The sending half of a connection.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kite_protocol::rpc::{Cancel, MAX_FRAME_BYTES, Message, to_raw};
use kite_protocol::{Request, RpcError};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{Frame, Outcome, Pump};

/// With this much queued, those who fill the queue should wait.
const CONGESTED_BYTES: usize = 4 << 20;
/// With this much queued, the connection is closed.
const MAX_QUEUED_BYTES: usize = 4 * MAX_FRAME_BYTES;
/// How long a reader that makes no progress may hold up others.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum CloseReason {
    #[error("the other end left")]
    Ended,
    #[error("slow consumer: it did not read what was sent to it")]
    SlowConsumer,
    #[error("replaced by a newer connection with the same id")]
    Replaced,
    #[error("a frame was over the limit of 16 MiB")]
    FrameTooLarge,
    #[error("a frame was not text")]
    NotText,
}

pub struct Wire {
    frames: mpsc::UnboundedSender<Frame>,
    queued_bytes: AtomicUsize,
    written: Notify,
    calls: Mutex<HashMap<u64, oneshot::Sender<Outcome>>>,
    next_id: AtomicU64,
    closed: CancellationToken,
    reason: OnceLock<CloseReason>,
}

impl Wire {
    pub fn new() -> (Arc<Self>, Pump) {
        let (frames, queue) = mpsc::unbounded_channel();
        let wire = Arc::new(Self {
            frames,
            queued_bytes: AtomicUsize::new(0),
            written: Notify::new(),
            calls: Mutex::default(),
            next_id: AtomicU64::new(1),
            closed: CancellationToken::new(),
            reason: OnceLock::new(),
        });
        (wire.clone(), Pump::new(wire, queue))
    }

    /// Queues a frame. On a closed connection it is dropped.
    pub fn push(&self, frame: Frame) {
        if self.queued_bytes.fetch_add(frame.len(), Relaxed) > MAX_QUEUED_BYTES {
            self.close(CloseReason::SlowConsumer);
        } else {
            let _ = self.frames.send(frame);
        }
    }

    pub fn send(&self, message: &Message) -> Result<(), RpcError> {
        let frame = message.encode();
        if frame.len() > MAX_FRAME_BYTES {
            let message = format!("a message of {} bytes is over the limit of 16 MiB", frame.len());
            return Err(RpcError::over_limit(message));
        }
        if !self.is_open() {
            return Err(connection_closed());
        }
        self.push(frame.into());
        Ok(())
    }

    /// Sends the request at once, under an id of this connection's. Dropping the future cancels it.
    pub fn call(self: &Arc<Self>, request: Message) -> impl Future<Output = Outcome> + use<> {
        let id = self.next_id.fetch_add(1, Relaxed);
        let (answer, answered) = oneshot::channel();
        self.calls.lock().insert(id, answer);
        let in_flight = InFlight { wire: self.clone(), id };
        let sent = self.send(&Message { id: Some(&to_raw(&id)), ..request });
        async move {
            let _in_flight = in_flight;
            sent?;
            answered.await.unwrap_or_else(|_| Err(connection_closed()))
        }
    }

    pub(super) fn settle(&self, response: Message) {
        let id = response.id.and_then(|id| id.get().trim_matches('"').parse().ok());
        if let Some(answer) = id.and_then(|id| self.calls.lock().remove(&id)) {
            let _ = answer.send(response.outcome().map(ToOwned::to_owned));
        }
    }

    pub fn is_congested(&self) -> bool {
        self.queued_bytes.load(Relaxed) > CONGESTED_BYTES && self.is_open()
    }

    /// Waits for congestion to clear, however long that takes.
    pub(crate) async fn room(&self) {
        loop {
            let written = self.written.notified();
            if !self.is_congested() {
                return;
            }
            written.await;
        }
    }

    /// Waits for congestion to clear, and closes the connection if its reader makes no progress.
    pub async fn relieve(&self) {
        loop {
            let written = self.written.notified();
            if !self.is_congested() {
                return;
            }
            if tokio::time::timeout(PATIENCE, written).await.is_err() {
                self.close(CloseReason::SlowConsumer);
            }
        }
    }

    pub(super) fn wrote(&self, bytes: usize) {
        self.queued_bytes.fetch_sub(bytes, Relaxed);
        self.written.notify_waiters();
    }

    /// Fails the calls in flight. Returns the first reason that was given.
    pub fn close(&self, reason: CloseReason) -> CloseReason {
        let reason = *self.reason.get_or_init(|| reason);
        self.closed.cancel();
        self.calls.lock().clear();
        self.written.notify_waiters();
        reason
    }

    pub fn is_open(&self) -> bool {
        self.reason.get().is_none()
    }

    pub async fn closed(&self) {
        self.closed.cancelled().await;
    }
}

fn connection_closed() -> RpcError {
    RpcError::unavailable("the connection closed before the answer came")
}

/// Cancels its call if that is dropped before the answer comes.
struct InFlight {
    wire: Arc<Wire>,
    id: u64,
}

impl Drop for InFlight {
    fn drop(&mut self) {
        if self.wire.calls.lock().remove(&self.id).is_some() {
            let cancel = to_raw(&Cancel { id: to_raw(&self.id) });
            let _ = self.wire.send(&Message::request(None, Cancel::METHOD, &cancel));
        }
    }
}
