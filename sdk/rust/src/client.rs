//! The calling side of a connection.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Sink, SinkExt, Stream};
use kite_protocol::boot::Credentials;
use kite_protocol::event::{PUBLISH, Publish, Published, Subscribe};
use kite_protocol::rpc::{Message, Text, to_raw};
use kite_protocol::{ErrorCode, Event, ModuleId, Request, RpcError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use crate::link::{Frame, Link, Wire};
use crate::{Error, Router, socket};

/// Makes calls on whichever link is attached. Clones share it, and outlive reconnections.
///
/// With no link a call fails at once, as [`ErrorCode::UNAVAILABLE`]. Dropping a call cancels it.
#[derive(Clone, Default)]
pub struct Client {
    wire: watch::Sender<Option<Arc<Wire>>>,
    timeout: Option<Duration>,
}

impl Client {
    pub fn new() -> Self {
        Self::default()
    }

    /// Connects to a kernel and subscribes to the router's events, until the link is dropped.
    pub async fn connect(&self, credentials: &Credentials, router: Router) -> Result<Link, Error> {
        let (incoming, outgoing) = socket::open(credentials).await?;
        let events = router.subscriptions().to_vec();
        let link = Link::spawn(incoming, outgoing, router);
        self.adopt(&link);
        if !events.is_empty() {
            self.call(&Subscribe { events }).await?;
        }
        Ok(link)
    }

    /// Speaks JSON-RPC over any transport that carries one message per text.
    pub fn attach<In, Out>(&self, incoming: In, outgoing: Out, router: Router) -> Link
    where
        In: Stream<Item: AsRef<str> + Send> + Send + 'static,
        Out: Sink<String, Error: Send> + Send + 'static,
    {
        let outgoing = outgoing.with(|frame: Frame| ready(Ok::<_, Out::Error>(frame.to_string())));
        let link = Link::spawn(incoming, outgoing, router);
        self.adopt(&link);
        link
    }

    pub(crate) fn adopt(&self, link: &Link) {
        self.wire.send_replace(Some(link.wire.clone()));
    }

    /// A client whose calls the kernel lets run this long, in place of its default.
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { wire: self.wire.clone(), timeout: Some(timeout) }
    }

    /// Waits until a link is up. A module's is up once it has registered.
    pub async fn connected(&self) {
        let mut wire = self.wire.subscribe();
        // The sender lives in `self`, so the wait cannot fail.
        let _ = wire.wait_for(|wire| wire.as_ref().is_some_and(|wire| wire.is_open())).await;
    }

    /// Waits until the link that is up now has closed.
    pub async fn disconnected(&self) {
        if let Ok(wire) = self.current() {
            wire.closed().await;
        }
    }

    /// Calls one of the other end's own methods.
    pub async fn call<R: Request>(&self, request: &R) -> Result<R::Response, RpcError> {
        self.call_method(R::METHOD, request).await
    }

    /// Calls a module's method, through the kernel.
    pub async fn call_module<R: Request>(
        &self,
        module: &ModuleId,
        request: &R,
    ) -> Result<R::Response, RpcError> {
        self.call_method(&format!("{module}.{}", R::METHOD), request).await
    }

    pub async fn call_method<T: DeserializeOwned>(
        &self,
        method: &str,
        params: &(impl Serialize + ?Sized),
    ) -> Result<T, RpcError> {
        let timeout_ms = self.timeout.and_then(|timeout| timeout.as_millis().try_into().ok());
        let params = to_raw(params);
        let request = Message { timeout_ms, ..Message::request(None, method, &params) };
        let result = self.current()?.call(request).await?;
        serde_json::from_str(result.get()).map_err(|error| {
            RpcError::new(ErrorCode::INTERNAL, format!("{method} gave an odd result: {error}"))
        })
    }

    /// Sends a request that gets no answer.
    pub fn notify<R: Request>(&self, request: &R) -> Result<(), RpcError> {
        self.current()?.send(&Message::request(None, R::METHOD, &to_raw(request)))
    }

    /// Publishes an event, and waits for the kernel to take it.
    pub async fn publish<E: Event>(&self, data: &E) -> Result<Published, RpcError> {
        self.publish_once(&new_event_id(), data).await
    }

    /// Publishes an event that may be a repeat: the kernel drops it if it knows the id.
    pub async fn publish_once<E: Event>(&self, id: &str, data: &E) -> Result<Published, RpcError> {
        let (event_id, event) = (Some(Text(id.into())), Text(E::NAME.into()));
        self.call_method(PUBLISH, &Publish { event_id, event, data: Some(data) }).await
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.current().is_ok_and(|wire| wire.is_open())
    }

    /// Waits while much is queued to be sent.
    pub(crate) async fn room(&self) {
        if let Ok(wire) = self.current() {
            wire.room().await;
        }
    }

    pub(crate) fn current(&self) -> Result<Arc<Wire>, RpcError> {
        self.wire.borrow().clone().ok_or_else(|| RpcError::unavailable("not connected"))
    }
}

pub(crate) fn new_event_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}
