//! Fetches and runs Node and the plugin host.
