//! Write a Kite module in Rust.
//!
//! A [`Module`] reads its credentials from the launcher, connects, subscribes, registers and says
//! that it is ready, and does all that again after a kernel restart. A [`Router`] holds the methods
//! and events that it answers, and a [`Client`] makes its calls.
//!
//! ```no_run
//! use kite_sdk::protocol::{registry::Registration, request};
//! use kite_sdk::{Module, Router};
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Greet {
//!     name: String,
//! }
//! request!(Greet, "greet" => String);
//!
//! #[tokio::main]
//! async fn main() -> Result<(), kite_sdk::Error> {
//!     let router = Router::new().method(|Greet { name }, _| async move { Ok(format!("Hi {name}")) });
//!     Module::boot().await?.serve(Registration::default(), router).await
//! }
//! ```

mod backoff;
mod client;
pub mod link;
mod module;
mod router;
mod socket;

pub use backoff::Backoff;
pub use client::Client;
pub use kite_protocol as protocol;
pub use link::Link;
pub use module::Module;
pub use router::Router;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "this module got no credentials ({0}). Kite's launcher gives them: put the module's \
         folder under `extensions/` in the home and start Kite"
    )]
    NotLaunched(String),
    #[error("cannot connect to the kernel on port {port}: {cause}")]
    Connect { port: u16, cause: String },
    #[error("the kernel refused this module: {0}")]
    Refused(#[from] protocol::RpcError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
