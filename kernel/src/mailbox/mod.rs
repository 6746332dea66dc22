//! A message's way from a channel to an agent, and its reply's way back.

mod command;
mod control;
mod delivery;
mod inbound;
mod lanes;
mod outbound;
mod sessions;
mod spawn;
mod turns;

pub use delivery::deliver;
pub use inbound::Arrival;
pub use lanes::Lanes;
pub use turns::run_turns;
