//! Tests of the whole product with the real channel plugins, against stand-ins on loopback.
//!
//! Loading the plugins takes seconds, so a test often runs several checks on one Kite. A chat keeps
//! its order, so that "no answer" is shown by the answer to a later message coming first.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod accounts;
mod chat;
mod clawdbot;
mod commands;
mod containment;
mod conversations;
mod crashes;
mod delivery;
mod first_run;
mod identity;
mod importing;
mod installing;
mod messages;
mod restarts;
mod stage;
