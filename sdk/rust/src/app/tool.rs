//! A tool: its offer, its own check, and its work.

use std::ops::Deref;
use std::sync::Arc;

use futures_util::FutureExt;
use kite_protocol::rpc::{CallerKind, parse_params};
use kite_protocol::tool::{self, Invocation, ToolOffer};
use kite_protocol::{ErrorCode, RpcError};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::methods::{Answer, Call, Method, answer};
use super::{Handle, Result};

/// What a tool gets beside its arguments. It also has the members of its `party`.
#[derive(Clone, Serialize)]
pub struct Context {
    /// Whom the call is for, and where.
    #[serde(flatten)]
    pub party: tool::Context,
    pub call_id: String,
    /// From the tool's file under `permissions/`, or else `{}`.
    pub settings: Value,
    #[serde(skip)]
    pub module: Handle,
}

impl Deref for Context {
    type Target = tool::Context;

    fn deref(&self) -> &Self::Target {
        &self.party
    }
}

type Step = Arc<dyn Fn(&RawValue, Context) -> Result<Answer, RpcError> + Send + Sync>;

#[must_use = "add it to an app"]
pub struct Tool {
    pub(super) offer: ToolOffer,
    check: Option<Step>,
    execute: Step,
}

impl Tool {
    pub fn new<Args, T, F>(execute: impl Fn(Args, Context) -> F + Send + Sync + 'static) -> Self
    where
        Args: DeserializeOwned + Send + 'static,
        T: Serialize,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        Self { offer: ToolOffer::default(), check: None, execute: step(execute) }
    }

    /// Runs first, and any error refuses the call. [`refuse`](crate::refuse) gives a reason.
    pub fn check_permission<Args, F>(
        self,
        check: impl Fn(Args, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        Args: DeserializeOwned + Send + 'static,
        F: Future<Output = Result<()>> + Send + 'static,
    {
        Self { check: Some(step(check)), ..self }
    }

    /// `parameters` is JSON Schema, or the short form `{"path": "string", "limit": "integer?"}`.
    pub fn describe(self, description: impl Into<String>, parameters: Value) -> Self {
        let offer = ToolOffer { description: description.into(), parameters, ..self.offer };
        Self { offer, ..self }
    }

    /// Sets all that is registered, such as `ask` and `timeout_ms`.
    pub fn offer(self, offer: ToolOffer) -> Self {
        Self { offer, ..self }
    }

    pub(super) fn into_method(self) -> Method {
        let method = Method::raw(move |params, Call { module, .. }| {
            let Invocation::<Box<RawValue>> { args, context: party, call_id, settings } =
                parse_params(params)?;
            let settings = if settings.is_null() { json!({}) } else { settings };
            let context = Context { party, call_id, settings, module };
            let (check, execute) = (self.check.clone(), self.execute.clone());
            Ok(async move {
                if let Some(check) = check {
                    check(&args, context.clone())?.await.map_err(refusal)?;
                }
                execute(&args, context)?.await
            }
            .boxed())
        });
        method.only_for(CallerKind::Kernel)
    }
}

/// The check of a tool's folder that has none.
pub async fn allow_all(_: IgnoredAny, _: Context) -> Result<()> {
    Ok(())
}

fn step<Args, T, F>(handler: impl Fn(Args, Context) -> F + Send + Sync + 'static) -> Step
where
    Args: DeserializeOwned + Send + 'static,
    T: Serialize,
    F: Future<Output = Result<T>> + Send + 'static,
{
    let handler = Arc::new(handler);
    Arc::new(move |args, context| {
        let args = serde_json::from_str(args.get()).map_err(|error| {
            let wanted = std::any::type_name::<Args>().rsplit("handler::").next();
            let wanted = wanted.unwrap_or_default();
            RpcError::invalid(format!("the arguments do not fit the handler's `{wanted}`: {error}"))
        })?;
        let handler = handler.clone();
        Ok(answer(async move { handler(args, context).await }))
    })
}

fn refusal(error: RpcError) -> RpcError {
    if error.code != ErrorCode::FORBIDDEN {
        tracing::error!("check_permission failed: {error}");
    }
    RpcError { code: ErrorCode::FORBIDDEN, ..error }
}
