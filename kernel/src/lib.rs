//! Kite's bus and gate.
