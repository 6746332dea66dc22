//! The conversation agent, as the kernel sees it.
#![cfg(test)]

mod failures;
mod history;
mod limits;
mod rig;
