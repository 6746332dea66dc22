//! Starts, watches and restarts Kite's processes.
