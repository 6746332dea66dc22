//! A module that offers whatever the test registers.

use std::sync::Arc;

use kite_protocol::RpcError;
use kite_sdk::{Client, Link, Router};
use kite_standins::Log;
use serde_json::Value;

use crate::Kite;

pub struct Provider {
    /// Each call's method and params.
    pub calls: Log<(String, Value)>,
    pub client: Client,
    _link: Link,
}

impl Provider {
    /// `answer` gets each call's method and params. With `None` the call is never answered.
    pub async fn open(
        kite: &Kite,
        id: &str,
        registration: Value,
        answer: impl Fn(&str, &Value) -> Option<Result<Value, RpcError>> + Send + Sync + 'static,
    ) -> Self {
        let calls = Log::new(format!("the calls to {id}"));
        let (log, answer) = (calls.clone(), Arc::new(answer));
        let router = Router::new().other_methods(move |method, params: Value, _| {
            let outcome = answer(method, &params);
            log.push((method.to_owned(), params));
            async move {
                match outcome {
                    Some(outcome) => outcome,
                    None => std::future::pending().await,
                }
            }
        });
        let (client, link) = kite.connect_as(id, None, router).await;
        let _: Value = client.call_method("registry.register", &registration).await.unwrap();
        Self { calls, client, _link: link }
    }

    /// One that answers each call with its params.
    pub async fn echo(kite: &Kite, id: &str, registration: Value) -> Self {
        Self::open(kite, id, registration, |_, params| Some(Ok(params.clone()))).await
    }
}
