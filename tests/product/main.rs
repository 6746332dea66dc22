//! Tests of the whole product, as far as it needs no plugin.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod commands;
mod conversation;
mod fixture;
mod identity;
mod mailbox;
mod modules;
mod setup;
mod socket;
mod supervision;
mod switches;
mod wire;
