//! Fills the cache safely, between processes and across interruptions.
//!
//! A [`Slot`] is a folder that counts only once it is sealed. Its writers take turns by a
//! [`CacheLock`], and the installers that they run are on a [`Leash`].

mod leash;
mod lock;
mod slot;

pub use leash::Leash;
pub use lock::CacheLock;
pub use slot::{Slot, allow_missing, unwritable};
