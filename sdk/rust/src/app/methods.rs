//! The methods that an app answers, and who may call each.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use kite_protocol::rpc::{Caller, CallerKind, parse_params};
use kite_protocol::{ErrorCode, RpcError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use super::failure::contain;
use super::{Handle, Result};
use crate::link::Outcome;
use crate::{Error, Router};

/// What a method gets beside its params.
#[derive(Clone)]
pub struct Call {
    /// The kernel sets it, so it can be trusted.
    pub caller: Caller,
    pub module: Handle,
}

pub(super) type Answer = BoxFuture<'static, Outcome>;
type Handler = dyn Fn(Option<&RawValue>, Call) -> Result<Answer, RpcError> + Send + Sync;

pub(super) struct Method {
    handler: Box<Handler>,
    only_for: Option<CallerKind>,
}

impl Method {
    pub fn new<Params, T, F>(handler: impl Fn(Params, Call) -> F + Send + Sync + 'static) -> Self
    where
        Params: DeserializeOwned + Send + 'static,
        T: Serialize,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let handler = Arc::new(handler);
        Self::raw(move |params, call| {
            let (handler, params) = (handler.clone(), parse_params(params)?);
            Ok(answer(async move { handler(params, call).await }))
        })
    }

    pub fn raw(
        handler: impl Fn(Option<&RawValue>, Call) -> Result<Answer, RpcError> + Send + Sync + 'static,
    ) -> Self {
        Self { handler: Box::new(handler), only_for: None }
    }

    pub fn only_for(self, kind: CallerKind) -> Self {
        Self { only_for: Some(kind), ..self }
    }

    fn admit(&self, name: &str, caller: Option<Caller>) -> Result<Caller, RpcError> {
        let only = if self.only_for == Some(CallerKind::Launcher) { "launcher" } else { "kernel" };
        caller
            .filter(|caller| self.only_for.is_none_or(|kind| kind == caller.kind))
            .ok_or_else(|| RpcError::forbidden(format!("only the {only} may call `{name}`")))
    }
}

/// Runs an author's code, and makes JSON of its result.
pub(super) fn answer<T: Serialize>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Answer {
    async { to_json(&contain(work).await?) }.boxed()
}

/// For an author's values, which unlike the protocol's may have no JSON form.
pub(super) fn to_json(value: &(impl Serialize + ?Sized)) -> Outcome {
    to_raw_value(value).map_err(|error| RpcError::failed(format!("this is not JSON: {error}")))
}

#[derive(Default)]
pub(super) struct Methods(BTreeMap<String, Method>);

impl Methods {
    pub fn add(&mut self, name: impl Into<String>, method: Method) -> Result<(), Error> {
        let name = name.into();
        match self.0.insert(name.clone(), method) {
            None if name != kite_protocol::event::DELIVER => Ok(()),
            _ => Err(Error::NameTaken(name)),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn into_router(self, module: &Handle) -> Router {
        self.0.into_iter().fold(Router::new(), |router, (name, method)| {
            let (module, shared_name) = (module.clone(), Arc::<str>::from(&*name));
            router.raw_method(name, move |params, caller| {
                let (name, module) = (shared_name.clone(), module.clone());
                let call = Call { caller: method.admit(&name, caller)?, module: module.clone() };
                let answer = (method.handler)(params, call)?;
                Ok(async move {
                    let outcome = answer.await;
                    if let Err(error @ RpcError { code: ErrorCode::FAILED, .. }) = &outcome {
                        tracing::error!("{name} failed: {error}");
                    }
                    module.client().room().await;
                    outcome
                })
            })
        })
    }
}
