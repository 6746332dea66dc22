//! Brings an OpenClaw or Clawdbot home over to Kite.
//!
//! [`Source`] and [`Existing`] read the two homes. [`Plan::new`] is a pure function of them, and
//! [`Plan::apply`] is all that writes.
//!
//! The source's access rules are not translated key by key. For each person and each chat that the
//! source tells apart, the plan works out what the source grants there, and writes switches that
//! grant that. What cannot be told apart by an id gets the least that any candidate has.

mod access;
mod agents;
mod apply;
mod channels;
mod existing;
mod models;
mod plan;
mod plugins;
mod skills;
mod source;
mod summary;
mod vault;

pub use existing::Existing;
pub use plan::{Person, Plan};
pub use source::{Environment, Source};
