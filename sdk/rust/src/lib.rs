//! Write a Kite module in Rust.
//!
//! An [`App`] is a module's tools, hooks, channels, methods and listeners. It boots, registers,
//! reconnects and stops cleanly, and gives each handler a [`Handle`] to call and publish with.
//!
//! ```no_run
//! use kite_sdk::{App, Context, Result, Tool, json};
//!
//! #[derive(serde::Deserialize)]
//! struct Args {
//!     name: String,
//! }
//!
//! async fn greet(args: Args, context: Context) -> Result<String> {
//!     context.module.publish("greeter.greeted", &args.name).await?;
//!     Ok(format!("Hello, {}", args.name))
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     let tool = Tool::new(greet).describe("Greets someone.", json!({ "name": "string" }));
//!     App::new().tool("greet", tool).run()
//! }
//! ```
//!
//! With [`app!`], the handlers in the module's `tools/` and `hooks/` need no such code.
//!
//! Under an app are three parts, which Kite's built-in modules use alone: a [`Module`] keeps the
//! connection, a [`Router`] answers on it, and a [`Client`] makes calls.

mod app;
mod backoff;
mod client;
pub mod link;
mod module;
mod router;
mod socket;

#[doc(hidden)]
pub use app::allow_all;
pub use app::{
    App, Call, Channel, Context, Event, Failure, Handle, HookContext, Result, Tool, layout, refuse,
};
pub use backoff::Backoff;
pub use client::Client;
pub use kite_protocol as protocol;
pub use link::Link;
pub use module::Module;
pub use router::Router;
pub use serde_json::{Value, json};

/// An [`App`] that has the handlers in `tools/` and `hooks/`. The module's `build.rs` must call
/// `kite_sdk_build::find_handlers()`.
#[macro_export]
macro_rules! app {
    () => {
        include!(concat!(
            env!("OUT_DIR", "add a build.rs that calls kite_sdk_build::find_handlers()"),
            "/kite_app.rs"
        ))
    };
}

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
    #[error("cannot use {}: {cause}", path.display())]
    File { path: std::path::PathBuf, cause: std::io::Error },
    #[error(
        "two things answer the method `{0}`. Tools and methods share their names with each other \
         and with the SDK's own methods, so rename one"
    )]
    NameTaken(String),
    #[error("the background work failed: {0}")]
    Background(protocol::RpcError),
    #[error("{0}")]
    Misuse(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
