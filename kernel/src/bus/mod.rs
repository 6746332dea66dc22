//! Events and calls between connections, in memory.

mod trie;
mod window;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kite_protocol::event::{DELIVER, Delivery};
use kite_protocol::rpc::{Caller, CallerKind, Message, Text, Version, to_raw};
use kite_protocol::{ModuleId, Request, RpcError};
use kite_sdk::link::{CloseReason, Frame, Outcome, Wire};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::RawValue;

use self::trie::Trie;
pub use self::trie::{Pattern, check_event_name};
use self::window::Window;

pub const DEFAULT_CALL_TIME: Duration = Duration::from_secs(120);
const LONGEST_CALL_TIME: Duration = Duration::from_secs(24 * 3600);

#[derive(Default)]
pub struct Bus {
    wires: Mutex<HashMap<ModuleId, Arc<Wire>>>,
    subscribers: Mutex<Trie<Subscriber>>,
    /// Kept when a module reconnects, which is when it repeats itself.
    recent_ids: Mutex<HashMap<ModuleId, Window>>,
}

impl Bus {
    pub fn join(&self, id: &ModuleId, wire: &Arc<Wire>) {
        if let Some(older) = self.wires.lock().insert(id.clone(), wire.clone()) {
            older.close(CloseReason::Replaced);
        }
    }

    /// Returns whether the id is now free: a newer connection may have taken it.
    pub fn leave(&self, caller: &Caller, wire: &Arc<Wire>) -> bool {
        let mut wires = self.wires.lock();
        let was_current = wires.get(&caller.id).is_some_and(|current| Arc::ptr_eq(current, wire));
        if was_current {
            wires.remove(&caller.id);
        }
        if caller.kind == CallerKind::Operator {
            self.recent_ids.lock().remove(&caller.id);
        }
        was_current
    }

    pub fn wire_of(&self, module: &ModuleId) -> Result<Arc<Wire>, RpcError> {
        let wire = self.wires.lock().get(module).cloned();
        wire.ok_or_else(|| RpcError::unavailable(format!("no module `{module}` is connected")))
    }

    /// The kernel's own call to a module.
    pub async fn call<R: Request>(
        &self,
        module: &ModuleId,
        request: &R,
        time: Duration,
    ) -> Outcome {
        self.call_method(module, R::METHOD, &to_raw(request), time).await
    }

    pub async fn call_method(
        &self,
        module: &ModuleId,
        method: &str,
        params: &RawValue,
        time: Duration,
    ) -> Outcome {
        let caller = Some(Caller { id: ModuleId::kernel(), kind: CallerKind::Kernel });
        let request = Message { caller, ..Message::request(None, method, params) };
        call(&self.wire_of(module)?, module.clone(), request, time).await
    }

    pub fn has_subscribers(&self, event: &str) -> bool {
        !self.subscribers.lock().matching(event).is_empty()
    }

    pub fn subscribe(&self, pattern: &Pattern, wire: &Arc<Wire>) {
        self.subscribers.lock().insert(pattern, Subscriber(wire.clone()));
    }

    pub fn unsubscribe(&self, pattern: &Pattern, wire: &Arc<Wire>) {
        self.subscribers.lock().remove(pattern, &Subscriber(wire.clone()));
    }

    pub fn is_repeat(&self, source: &ModuleId, event_id: &str) -> bool {
        !self.recent_ids.lock().entry(source.clone()).or_default().insert(event_id)
    }

    /// Queues one shared frame for each subscriber, and adds to `congested` those that are behind.
    pub fn deliver(
        &self,
        source: &ModuleId,
        event_id: Option<&str>,
        event: &str,
        data: &RawValue,
        congested: &mut Vec<Arc<Wire>>,
    ) {
        let subscribers = self.subscribers.lock();
        let subscribers = subscribers.matching(event);
        if subscribers.is_empty() {
            return;
        }
        let fresh_id = || format!("{:032x}", rand::random::<u128>()).into();
        let frame = notification(&Delivery {
            event_id: Text(event_id.map_or_else(fresh_id, Into::into)),
            event: Text(event.into()),
            source: source.clone(),
            timestamp: kite_protocol::now(),
            data,
        });
        for Subscriber(wire) in subscribers {
            wire.push(frame.clone());
            congested.extend(wire.is_congested().then(|| wire.clone()));
        }
    }

    /// Delivers an event that no connection waits on. A subscriber that is behind is still held to
    /// account, or the kernel's own events could fill its queue to the brim.
    pub fn announce(
        &self,
        source: &ModuleId,
        event_id: Option<&str>,
        event: &str,
        data: &RawValue,
    ) {
        let mut congested = Vec::new();
        self.deliver(source, event_id, event, data, &mut congested);
        for wire in congested {
            tokio::spawn(async move { wire.relieve().await });
        }
    }
}

/// Sends the request at once. The call fails when its time is up or its target goes.
pub fn call(
    target: &Arc<Wire>,
    module: ModuleId,
    request: Message,
    time: Duration,
) -> impl Future<Output = Outcome> + use<> {
    let time = time.min(LONGEST_CALL_TIME);
    let answer = tokio::time::timeout(time, target.call(request));
    async move { answer.await.map_err(|_| RpcError::timeout(module.as_str(), time))? }
}

fn notification(delivery: &Delivery<&RawValue>) -> Frame {
    #[derive(Serialize)]
    struct Notification<'a> {
        jsonrpc: Version,
        method: &'static str,
        params: &'a Delivery<'a, &'a RawValue>,
    }
    let notification = Notification { jsonrpc: Version::Two, method: DELIVER, params: delivery };
    kite_protocol::rpc::encode(&notification, delivery.data.get().len()).into()
}

/// A connection, told from others by its address.
struct Subscriber(Arc<Wire>);

impl Ord for Subscriber {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        Arc::as_ptr(&self.0).cmp(&Arc::as_ptr(&other.0))
    }
}

impl PartialOrd for Subscriber {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Subscriber {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Subscriber {}
