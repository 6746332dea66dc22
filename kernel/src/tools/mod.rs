//! Every way to a tool, a skill or a hook. Each begins by finding the `party` that it is for.

mod asking;
mod call;
mod hooks;
mod list;
mod party;
mod record;

pub use self::call::Call;
pub use self::hooks::hook_data;
pub use self::party::{Party, Principal, workspace};
