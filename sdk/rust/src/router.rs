//! The answering side of a connection.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::FutureExt;
use kite_protocol::event::{DELIVER, Delivery};
use kite_protocol::rpc::{Caller, Message, parse_params, to_raw};
use kite_protocol::{ErrorCode, Event, ModuleId, Request, RpcError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio_util::task::TaskTracker;

use crate::link::{Dispatch, Outcome, Reply};

type Method = dyn Fn(&str, Option<&RawValue>, Option<Caller>) -> Reply + Send + Sync;
type Listener = dyn Fn(&Delivery<&RawValue>) + Send + Sync;

/// Methods to answer and events to hear.
#[derive(Clone, Default)]
pub struct Router {
    methods: BTreeMap<String, Arc<Method>>,
    other_methods: Option<Arc<Method>>,
    listeners: Vec<Arc<Listener>>,
    subscriptions: Vec<String>,
    /// The calls that are being answered. Clones share it.
    in_flight: TaskTracker,
}

impl Router {
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers `R`. Handlers are called in the order of arrival, and their futures then run side by
    /// side. A future is dropped if its caller cancels or the link closes.
    pub fn method<R, F>(
        mut self,
        handler: impl Fn(R, Option<Caller>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        R: Request,
        F: Future<Output = Result<R::Response, RpcError>> + Send + 'static,
    {
        let method = self.typed(move |_, request, caller| handler(request, caller));
        self.methods.insert(R::METHOD.into(), method);
        self
    }

    /// Answers the methods that have no handler of their own, such as tools that come and go. The
    /// handler gets the method's name.
    pub fn other_methods<Params, T, F>(
        mut self,
        handler: impl Fn(&str, Params, Option<Caller>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        Params: DeserializeOwned,
        T: Serialize,
        F: Future<Output = Result<T, RpcError>> + Send + 'static,
    {
        self.other_methods = Some(self.typed(handler));
        self
    }

    /// Answers `name` with a handler that reads the params for itself.
    pub(crate) fn raw_method<F: Future<Output = Outcome> + Send + 'static>(
        mut self,
        name: String,
        handler: impl Fn(Option<&RawValue>, Option<Caller>) -> Result<F, RpcError>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let in_flight = self.in_flight.clone();
        let method: Arc<Method> =
            Arc::new(move |_, params, caller| match handler(params, caller) {
                Ok(answer) => Reply::Later(in_flight.track_future(answer).boxed()),
                Err(error) => Reply::Now(Err(error)),
            });
        self.methods.insert(name, method);
        self
    }

    fn typed<Params, T, F>(
        &self,
        handler: impl Fn(&str, Params, Option<Caller>) -> F + Send + Sync + 'static,
    ) -> Arc<Method>
    where
        Params: DeserializeOwned,
        T: Serialize,
        F: Future<Output = Result<T, RpcError>> + Send + 'static,
    {
        let in_flight = self.in_flight.clone();
        Arc::new(move |name, params, caller| match parse_params(params) {
            Ok(params) => {
                let answer = handler(name, params, caller).map(|result| Ok(to_raw(&result?)));
                Reply::Later(in_flight.track_future(answer).boxed())
            }
            Err(error) => Reply::Now(Err(error)),
        })
    }

    /// Hears `E`, with its source. Listeners run in order on the link's task, so they must be quick.
    pub fn event<E: Event>(self, listener: impl Fn(E, &ModuleId) + Send + Sync + 'static) -> Self {
        self.subscribe(E::NAME).any_event(move |delivery| {
            if &*delivery.event == E::NAME {
                match serde_json::from_str(delivery.data.get()) {
                    Ok(data) => listener(data, &delivery.source),
                    Err(error) => tracing::warn!("ignored an odd {}: {error}", E::NAME),
                }
            }
        })
    }

    /// Hears every event that is subscribed to.
    pub fn any_event(
        mut self,
        listener: impl Fn(&Delivery<&RawValue>) + Send + Sync + 'static,
    ) -> Self {
        self.listeners.push(Arc::new(listener));
        self
    }

    pub fn subscribe(mut self, pattern: impl Into<String>) -> Self {
        self.subscriptions.push(pattern.into());
        self
    }

    pub(crate) fn subscriptions(&self) -> &[String] {
        &self.subscriptions
    }

    /// Waits until no call is being answered.
    pub(crate) async fn idle(&self) {
        self.in_flight.close();
        self.in_flight.wait().await;
    }
}

impl Dispatch for Router {
    fn dispatch(&mut self, method: &str, request: &Message) -> Reply {
        let other = self.other_methods.as_ref().filter(|_| method != DELIVER);
        if let Some(handler) = self.methods.get(method).or(other) {
            return handler(method, request.params, request.caller.clone());
        }
        if method == DELIVER {
            return Reply::Now(parse_params(request.params).map(|delivery| {
                self.listeners.iter().for_each(|listener| listener(&delivery));
                RawValue::NULL.to_owned()
            }));
        }
        let known = self.methods.keys().cloned().collect::<Vec<_>>().join(", ");
        let message = format!("no method `{method}` here; there are: {known}");
        Reply::Now(Err(RpcError::new(ErrorCode::METHOD_NOT_FOUND, message)))
    }
}
