//! Decides what switches.json allows.
