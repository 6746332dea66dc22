//! Fetches and runs Node and the plugin hosts.

pub mod clawdbot;
mod dialect;
mod fit;
mod fleet;
pub mod layout;
mod package;
mod process;
mod project;
mod provision;
mod proxy;
mod releases;
mod schema;
mod scripts;
mod secrets;

pub use dialect::Dialect;
pub use fit::{Misfit, Release};
pub use fleet::Fleet;
pub use package::Package;
pub use process::{FamilyLock, NodeCommand, NodeProcess, lines};
pub use project::{Project, Source};
pub use provision::{Amount, Host, Progress, Provisioner, Step, installed_host, provision};
pub use releases::{Choice, WrongVersion};
pub use schema::{Remark, Schema, properties};
pub use scripts::{LOADER, Script, unpack_scripts};
pub use secrets::Secrets;
