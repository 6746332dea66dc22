//! The types on Kite's wire.
