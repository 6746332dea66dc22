//! Strict loopback stand-ins for the services that Kite talks to.
//!
//! Each stand-in listens on a free port of 127.0.0.1 until it is dropped, and refuses what the real
//! service refuses, with the same status and error body. A test plays the people through a typed
//! handle, and reads what arrived from a [`Log`]. Every wait ends within [`DEADLINE`], in a panic
//! that shows what was seen instead.

mod backends;
mod client;
pub mod discord;
mod fault;
pub mod line;
mod log;
pub mod model;
mod observed;
mod params;
mod picture;
mod proxy;
mod server;
pub mod slack;
pub mod telegram;
pub mod wecom;
mod weixin;

pub use backends::{Graphiti, OllamaWeb};
pub use client::http_client;
pub use discord::Discord;
pub use fault::Fault;
pub use line::Line;
pub use log::Log;
pub use model::Model;
pub use observed::DEADLINE;
pub use params::{Call, Upload};
pub use picture::png;
pub use proxy::{Passage, Proxy};
pub use slack::Slack;
pub use telegram::Telegram;
pub use wecom::WeCom;
pub use weixin::Weixin;
