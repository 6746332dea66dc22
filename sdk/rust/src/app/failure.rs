//! How a handler fails, and what its caller hears of that.

use std::error::Error;
use std::panic::{AssertUnwindSafe, Location};
use std::{any, fmt, iter};

use futures_util::FutureExt;
use kite_protocol::RpcError;

use super::origin;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Any error, with the line on which `?` or `into` made it one. An [`RpcError`] stays as it is.
#[derive(Debug)]
pub struct Failure(RpcError);

/// Refuses a call, from `check_permission` or any other handler.
pub fn refuse<T>(reason: impl Into<String>) -> Result<T> {
    Err(Failure(RpcError::forbidden(reason)))
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for Failure {
    #[track_caller]
    fn from(error: E) -> Self {
        let error = match error.into().downcast::<RpcError>() {
            Ok(error) => return Self(*error),
            Err(error) => error,
        };
        let causes = iter::successors(Some::<&dyn Error>(&*error), |error| (*error).source());
        let text = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
        let place = origin::of(Location::caller());
        Self(RpcError::failed(format!("{}: {text} ({place})", short_name::<E>())))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

fn short_name<E>() -> &'static str {
    let path = any::type_name::<E>().split('<').next().unwrap_or_default();
    match path.rsplit("::").next() {
        None | Some("&str" | "String" | "Box" | "Cow") => "Error",
        Some(name) => name,
    }
}

/// Runs an author's code. A panic in it becomes an error that names the line.
pub(super) async fn contain<T>(work: impl Future<Output = Result<T>>) -> Result<T, RpcError> {
    match AssertUnwindSafe(work).catch_unwind().await {
        Ok(result) => result.map_err(|Failure(error)| error),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref().copied()).unwrap_or("no message");
            Err(RpcError::failed(match origin::of_last_panic() {
                Some(place) => format!("panic: {text} ({place})"),
                None => format!("panic: {text}"),
            }))
        }
    }
}

/// Runs an author's code that has no caller to fail.
pub(super) async fn log_failure(what: impl fmt::Display, work: impl Future<Output = Result<()>>) {
    if let Err(error) = contain(work).await {
        tracing::error!("{what} failed: {error}");
    }
}
