use kite_sdk::{Context, Result};

/// They fit `parameters` in tool.md.
#[derive(serde::Deserialize)]
pub struct Args {
    name: Option<String>,
}

/// The switches have allowed the call. Return `kite_sdk::refuse(reason)` to refuse it all the same.
pub async fn check_permission(_args: Args, _context: Context) -> Result<()> {
    Ok(())
}

/// Return text, or anything else that serialises.
pub async fn execute(Args { name }: Args, context: Context) -> Result<String> {
    Ok(format!("Hello, {}!", name.as_deref().unwrap_or(context.peer_identity.as_str())))
}
