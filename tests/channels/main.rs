//! Any channel works after `npm install` and a restart: round trips through the real plugins, with
//! real servers or stand-ins on loopback.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod adding;
mod irc;
mod line;
mod login;
mod matrix;
mod parrot;
mod proxy;
mod round_trip;
mod servers;
mod slack;
mod slack_tools;
mod stage;
mod supervision;
mod webhooks;
mod wecom;
