//! SQLite with migrations and group commit, for async code.
