//! Write a Kite module in Rust.
