//! Decides what `switches.json` allows. Nothing here does I/O.
//!
//! A decision looks at every [`Layer`] that applies. Any deny wins; otherwise some layer must
//! allow; and an `ask` turns an allow into a question.

mod catalog;
mod decide;
mod file;
mod flags;
mod name;

pub use catalog::{Catalog, Origin, Subject, Tool};
pub use decide::{Decision, Facts, Layer, decide};
pub use file::{List, PLACES, Permissions, Position, Switches};
pub use flags::{Flag, flags};
