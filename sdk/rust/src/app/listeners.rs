//! Listeners, each with a queue of its own, so that one which waits holds up nothing else.

use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use kite_protocol::event::Delivery;
use kite_protocol::{ModuleId, RpcError, Timestamp};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::failure::log_failure;
use super::{Handle, Result};

/// What one listener may fall behind by. To wait instead would also hold up the answers to its calls.
const MAX_QUEUED_BYTES: usize = 64 << 20;
/// About what an event takes in a queue, besides its data.
const OVERHEAD_BYTES: usize = 256;
const REMEMBERED: usize = 4096;

#[derive(Debug, Clone)]
pub struct Event<Data = Value> {
    pub id: String,
    pub name: String,
    /// The kernel sets it, so it can be trusted.
    pub source: ModuleId,
    pub timestamp: Timestamp,
    pub data: Data,
}

type RawEvent = Event<Box<RawValue>>;
type Hear = dyn Fn(RawEvent, Handle) -> Result<BoxFuture<'static, Result<()>>> + Send + Sync;

pub(super) struct Listener {
    pub pattern: String,
    hear: Box<Hear>,
}

impl Listener {
    pub fn new<Data, F>(
        pattern: String,
        listener: impl Fn(Event<Data>, Handle) -> F + Send + Sync + 'static,
    ) -> Self
    where
        Data: DeserializeOwned,
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let hear = move |Event { id, name, source, timestamp, data }: RawEvent, module| {
            let data = serde_json::from_str(data.get())
                .map_err(|error| RpcError::invalid(format!("{name} has odd data: {error}")))?;
            Ok(listener(Event { id, name, source, timestamp, data }, module).boxed())
        };
        Self { pattern, hear: Box::new(hear) }
    }

    /// Returns its queue, and the work that empties that.
    pub fn open(self, module: Handle) -> (Queue, impl Future<Output = ()>) {
        let (events, mut queued) = mpsc::unbounded_channel();
        let room = Arc::new(Semaphore::new(MAX_QUEUED_BYTES));
        let queue = Queue { pattern: self.pattern.clone(), events, room, dropped: 0.into() };
        let work = async move {
            let name = format!("the listener for {}", self.pattern);
            while let Some((event, _room)) = queued.recv().await {
                log_failure(&name, async { (self.hear)(event, module.clone())?.await }).await;
            }
        };
        (queue, work)
    }
}

pub(super) struct Queue {
    pattern: String,
    events: mpsc::UnboundedSender<(RawEvent, OwnedSemaphorePermit)>,
    room: Arc<Semaphore>,
    dropped: AtomicU64,
}

impl Queue {
    fn push(&self, delivery: &Delivery<&RawValue>) {
        let bytes = u32::try_from(delivery.data.get().len() + OVERHEAD_BYTES).unwrap_or(u32::MAX);
        let Ok(room) = self.room.clone().try_acquire_many_owned(bytes) else {
            let dropped = self.dropped.fetch_add(1, Relaxed) + 1;
            if dropped.is_power_of_two() {
                let pattern = &self.pattern;
                tracing::warn!("the listener for {pattern} is 64 MiB behind; {dropped} dropped");
            }
            return;
        };
        let event = Event {
            id: delivery.event_id.to_string(),
            name: delivery.event.to_string(),
            source: delivery.source.clone(),
            timestamp: delivery.timestamp,
            data: delivery.data.to_owned(),
        };
        let _ = self.events.send((event, room));
    }
}

pub(super) struct Listeners {
    queues: Vec<Queue>,
    heard: Mutex<Heard>,
}

impl Listeners {
    pub fn new(queues: Vec<Queue>) -> Self {
        Self { queues, heard: Mutex::default() }
    }

    pub fn deliver(&self, delivery: &Delivery<&RawValue>) {
        if self.heard.lock().is_new(&delivery.source, &delivery.event_id) {
            let wanting = self.queues.iter().filter(|it| matches(&it.pattern, &delivery.event));
            wanting.for_each(|queue| queue.push(delivery));
        }
    }

    /// A new kernel knows no ids, so it passes on what outboxes replay.
    pub fn expect_repeats(&self) {
        let heard = &mut *self.heard.lock();
        heard.before = heard.latest.iter().copied().collect();
    }
}

/// Hashes of events' sources and ids.
#[derive(Default)]
struct Heard {
    hasher: RandomState,
    latest: VecDeque<u64>,
    /// The latest when the last connection ended.
    before: HashSet<u64>,
}

impl Heard {
    fn is_new(&mut self, source: &ModuleId, id: &str) -> bool {
        let key = self.hasher.hash_one((source, id));
        if self.before.contains(&key) {
            return false;
        }
        if self.latest.len() == REMEMBERED {
            self.latest.pop_front();
        }
        self.latest.push_back(key);
        true
    }
}

fn matches(pattern: &str, event: &str) -> bool {
    let (mut words, mut segments) = (pattern.split('.').peekable(), event.split('.'));
    while let Some(word) = words.next() {
        match (word, segments.next()) {
            ("*" | ">", Some(_)) if words.peek().is_none() => return true,
            (_, Some(segment)) if word == "*" || word == segment => {}
            _ => return false,
        }
    }
    segments.next().is_none()
}

#[cfg(test)]
mod tests {
    use kite_protocol::rpc::Text;

    use super::*;

    #[test]
    fn patterns_match_as_the_kernels_do() {
        let events = ["a", "a.b", "a.b.c", "x.b", "a.x.c"];
        for (pattern, expected) in [
            ("a", "a"),
            ("a.b", "a.b"),
            ("*.b", "a.b x.b"),
            ("a.*.c", "a.b.c a.x.c"),
            ("a.*", "a.b a.b.c a.x.c"),
            ("a.b.>", "a.b.c"),
            (">", "a a.b a.b.c x.b a.x.c"),
        ] {
            let found: Vec<_> = events.into_iter().filter(|it| matches(pattern, it)).collect();
            assert_eq!(found.join(" "), expected, "{pattern}");
        }
    }

    #[test]
    fn a_full_queue_drops_events_until_it_has_room_again() {
        let (events, mut queued) = mpsc::unbounded_channel();
        let room = Arc::new(Semaphore::new(2 * (OVERHEAD_BYTES + "null".len())));
        let queue = Queue { pattern: ">".into(), events, room, dropped: 0.into() };
        let push = |id: &str| {
            let (event_id, event) = (Text(id.into()), Text("a".into()));
            let source = ModuleId::kernel();
            queue.push(&Delivery { event_id, event, source, timestamp: 0, data: RawValue::NULL });
        };
        let mut take = || queued.try_recv().ok().map(|(event, _room)| event.id);

        ["1", "2", "3"].into_iter().for_each(push);
        assert_eq!(take().unwrap(), "1");
        push("4");
        assert_eq!([take(), take(), take()], [Some("2".into()), Some("4".into()), None]);
    }
}
