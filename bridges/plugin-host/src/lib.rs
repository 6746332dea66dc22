//! Fetches and runs Node and the plugin host.

mod provision;

pub use provision::{Amount, Host, OPENCLAW_VERSION, Progress, Provisioner, Step, provision};
