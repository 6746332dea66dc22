//! `kite call` and `kite watch`.

use anyhow::{Context, Result, anyhow, bail};
use kite_home::Home;
use kite_sdk::Router;
use serde_json::value::RawValue;

use crate::connection::Connection;
use crate::output;

pub async fn call(home: &Home, method: &str, params: Option<String>) -> Result<()> {
    let params = read_json(params)?;
    let kite = Connection::open(home).await?;
    let result: Box<RawValue> = kite.call_method(method, &params).await.map_err(|error| {
        let data = error.data.as_ref().map(|data| format!(", data {data}")).unwrap_or_default();
        anyhow!("{error} (code {}{data})", error.code.0)
    })?;
    output::json(&result)
}

pub async fn watch(home: &Home, patterns: Vec<String>) -> Result<()> {
    let router = Router::new().any_event(|event| drop(output::json(event)));
    let kite =
        Connection::with_router(home, patterns.iter().fold(router, Router::subscribe)).await?;
    output::aside(format_args!("Watching {}", patterns.join(" ")));
    kite.disconnected().await;
    bail!("the kernel closed the connection; see: {}", home.command("status"))
}

/// An argument that is JSON, `-` for stdin, or absent for `{}`.
pub fn read_json(argument: Option<String>) -> Result<Box<RawValue>> {
    let text = match argument {
        Some(dash) if dash == "-" => std::io::read_to_string(std::io::stdin())?,
        given => given.unwrap_or_else(|| "{}".into()),
    };
    serde_json::from_str(&text)
        .context(r#"that is not JSON; quote it whole, as in '{"key":"value"}'"#)
}
