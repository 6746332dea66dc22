//! The kernel's peers, sessions, inbox and outbox.
