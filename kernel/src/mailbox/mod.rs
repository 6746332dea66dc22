//! A message's way from a channel to an agent, and its reply's way back.

mod abilities;
mod attachments;
mod command;
mod control;
mod delivery;
mod enclosures;
pub mod files;
mod inbound;
mod lanes;
mod outbound;
mod quotes;
mod sessions;
mod spawn;
mod turns;
mod typing;

pub use delivery::deliver;
pub use inbound::Arrival;
pub use lanes::Lanes;
pub use turns::run_turns;
