//! Tests of the whole product's tools and skills.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod approvals;
mod attachments;
mod gate;
mod hooks;
mod own;
mod plugins;
mod rig;
mod script;
mod skills;
mod tokens;
mod turns;
