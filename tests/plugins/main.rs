//! Tests of the whole product with the real channel plugins, against stand-ins on loopback.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]
