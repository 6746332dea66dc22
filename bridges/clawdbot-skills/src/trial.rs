//! Lets a plugin register, in a process of its own and without starting its services.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use kite_home::Variables;
use kite_plugin_host::{Dialect, Host};
use kite_protocol::RpcError;
use kite_sdk::Router;

use crate::node::{Ground, Line};
use crate::plan::Plugin;
use crate::wire::Loaded;

/// Tries each host that the plugin may run on, and gives the last one's answer.
pub async fn load(
    mut plugin: Arc<Plugin>,
    variables: &Variables,
    scratch: &Path,
    fetch: &impl AsyncFn(Dialect) -> Result<Host>,
) -> Result<Result<Loaded, RpcError>> {
    loop {
        let ground = Ground::new(fetch(plugin.host).await?, scratch)?;
        let process = ground.spawn(std::slice::from_ref(&plugin), variables, Router::new()).await?;
        let line = Line::new(plugin.clone(), process.client(), Arc::default());
        let loaded = ground.load(&line, false).await;
        process.stop().await;
        if loaded.is_ok() || !plugin.may_move {
            return Ok(loaded);
        }
        plugin = Arc::new(plugin.moved());
    }
}
