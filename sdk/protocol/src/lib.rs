//! The types on Kite's wire, defined once for the kernel and every module.
//!
//! A call's parameters are a type that implements [`Request`], which ties it to its method name and
//! its result. An event's data implements [`Event`] in the same way.

pub mod action;
pub mod boot;
pub mod channel;
pub mod event;
pub mod hook;
pub mod identity;
mod ids;
pub mod launcher;
pub mod layout;
pub mod media;
pub mod model;
pub mod oversight;
pub mod registry;
pub mod rpc;
pub mod session;
pub mod settings;
pub mod tool;

pub use channel::{AccountStatus, COMMANDS};
pub use ids::*;
pub use rpc::{ErrorCode, RpcError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The parameters of one method.
pub trait Request: Serialize + DeserializeOwned + Send + 'static {
    /// The kernel's methods are named in full. A module's are named without the module.
    const METHOD: &'static str;
    type Response: Serialize + DeserializeOwned + Send + 'static;
}

/// The data of one event.
pub trait Event: Serialize + DeserializeOwned + Send + 'static {
    const NAME: &'static str;
}

/// The result of a method that has nothing to say.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Done {}

/// Milliseconds since the Unix epoch.
pub type Timestamp = i64;

pub fn now() -> Timestamp {
    let since_epoch = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    Timestamp::try_from(since_epoch.as_millis()).unwrap_or(Timestamp::MAX)
}

/// Implements [`Request`]: `request!(Params, "method" => Response)`.
#[macro_export]
macro_rules! request {
    ($params:ty, $method:literal => $response:ty) => {
        impl $crate::Request for $params {
            const METHOD: &'static str = $method;
            type Response = $response;
        }
    };
}

/// Implements [`Event`]: `event!(Data, "event.name")`.
#[macro_export]
macro_rules! event {
    ($data:ty, $name:literal) => {
        impl $crate::Event for $data {
            const NAME: &'static str = $name;
        }
    };
}
