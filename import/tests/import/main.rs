//! Plans made from homes on disk, judged by Kite's real switches.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod access;
mod homes;
mod never_more;
mod reading;
mod settings;
