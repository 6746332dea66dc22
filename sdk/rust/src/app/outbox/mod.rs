//! Events that are kept on disk until the kernel has taken them.

mod journal;

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use kite_protocol::RpcError;
use kite_protocol::event::{PUBLISH, Published};
use kite_protocol::rpc::{Message, parse_params};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::{Notify, oneshot};

use crate::link::{Outcome, Wire};
use journal::Journal;

const MAX_WAITING_BYTES: usize = 64 << 20;
const MAX_IN_FLIGHT: usize = 1024;

pub struct Outbox {
    state: Mutex<State>,
    added: Notify,
    emptied: Notify,
}

struct State {
    journal: Journal,
    /// By the event's number in the journal. An earlier run's events have none.
    publishers: HashMap<u64, oneshot::Sender<Outcome>>,
}

impl Outbox {
    pub fn open(path: &Path) -> io::Result<Self> {
        let state = State { journal: Journal::open(path)?, publishers: HashMap::new() };
        Ok(Self { state: Mutex::new(state), added: Notify::new(), emptied: Notify::new() })
    }

    /// Stores the params of an `event.publish`, and returns the wait for its answer.
    pub fn add(
        &self,
        id: &str,
        params: Box<RawValue>,
    ) -> Result<impl Future<Output = Result<Published, RpcError>> + use<>, RpcError> {
        let mut state = self.state.lock();
        if state.journal.waiting_bytes() + params.get().len() > MAX_WAITING_BYTES {
            let message = "over 64 MiB of events would wait for the kernel; await some first";
            return Err(RpcError::over_limit(message));
        }
        let number = (state.journal.add(id, params))
            .map_err(|error| RpcError::failed(format!("cannot write to the outbox: {error}")))?;
        let (publisher, answered) = oneshot::channel();
        state.publishers.insert(number, publisher);
        self.added.notify_one();
        Ok(async {
            let stopped = |_| RpcError::unavailable("the event waits for the module's next start");
            parse_params(Some(&answered.await.map_err(stopped)??))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().journal.waiting_bytes() == 0
    }

    pub async fn drained(&self) {
        while !self.is_empty() {
            self.emptied.notified().await;
        }
    }

    /// Sends all that waits and all that is added, in order, until the connection closes.
    pub async fn send(&self, wire: &Arc<Wire>) {
        let (mut next, mut in_flight) = (0, FuturesUnordered::new());
        loop {
            tokio::select! {
                biased;
                Some((number, outcome)) = in_flight.next() => match outcome {
                    Err(_) if !wire.is_open() => return,
                    outcome => self.settle(number, outcome),
                },
                (number, params) = self.first_from(next, wire), if in_flight.len() < MAX_IN_FLIGHT => {
                    next = number + 1;
                    let call = wire.call(Message::request(None, PUBLISH, &params));
                    in_flight.push(call.map(move |outcome| (number, outcome)));
                }
            }
        }
    }

    async fn first_from(&self, number: u64, wire: &Wire) -> (u64, Arc<RawValue>) {
        loop {
            wire.room().await;
            if let Some(found) = self.state.lock().journal.first_from(number) {
                return found;
            }
            self.added.notified().await;
        }
    }

    fn settle(&self, number: u64, outcome: Outcome) {
        let mut state = self.state.lock();
        if let Err(error) = state.journal.remove(number) {
            tracing::warn!("cannot write to the outbox, so an event may be repeated: {error}");
        }
        if state.journal.waiting_bytes() == 0 {
            self.emptied.notify_one();
        }
        let unheard = match state.publishers.remove(&number) {
            Some(publisher) => publisher.send(outcome).err(),
            None => Some(outcome),
        };
        if let Some(Err(error)) = unheard {
            tracing::warn!("the kernel refused an event from the outbox: {error}");
        }
    }
}
