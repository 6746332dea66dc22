//! Adds plugins to both bridges, and removes them.
//!
//! A package is fetched into a folder of its own and tried there, and the operator is asked for its
//! settings. Only then is anything in the home changed.

mod add;
mod fetch;
mod field;
mod form;
mod installed;

use anyhow::Result;
use kite_plugin_host::{Dialect, Host};

pub use crate::add::{Added, Channel, add};
pub use crate::fetch::official_package;
pub use crate::field::{Field, Kind};
pub use crate::form::{Block, Form};
pub use crate::installed::{channel_schema, removable, remove};
pub use kite_clawdbot_channels::comes_with_kite;

/// Whoever is adding the plugin.
pub trait Operator {
    fn provision(&self, dialect: Dialect) -> impl Future<Output = Result<Host>>;

    fn tell(progress: String);

    /// The answers, by each field's key. `None` leaves the block to the operator.
    fn fill(&self, form: &Form) -> Result<Option<Block>>;
}
