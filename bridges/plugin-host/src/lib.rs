//! Fetches and runs Node and the plugin host.

mod process;
mod provision;
mod scripts;
mod secrets;

pub use process::{FamilyLock, NodeCommand, NodeProcess};
pub use provision::{
    Amount, Host, OPENCLAW_VERSION, Progress, Provisioner, Step, installed_host, provision,
};
pub use scripts::{Script, unpack_scripts};
pub use secrets::Secrets;
