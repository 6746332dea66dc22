//! A module's settings. The launcher keeps the values, so most methods only pass a call on.

use std::mem::replace;
use std::sync::Arc;

use futures_util::FutureExt;
use kite_protocol::rpc::CallerKind;
use kite_protocol::settings::{
    ApplySettings, GetSettings, LoadSettings, ResetSettings, UpdateSettings,
};
use kite_protocol::{Done, ModuleId, Request, RpcError};
use serde_json::{Value, json};

use super::failure::log_failure;
use super::methods::{Call, Method, Methods};
use super::{Callback, Handle};
use crate::{Client, Error};

#[derive(Clone)]
pub struct Settings {
    module: Handle,
    listeners: Arc<[Callback]>,
}

impl Settings {
    pub fn new(module: Handle, listeners: Vec<Callback>) -> Self {
        Self { module, listeners: listeners.into() }
    }

    /// Returns whether they differ from those that were known.
    pub async fn load(&self, client: &Client) -> Result<bool, RpcError> {
        let values = client.call_module(&ModuleId::launcher(), &LoadSettings {}).await?;
        Ok(replace(&mut *self.module.shared.settings.write(), values.clone()) != values)
    }

    pub async fn tell_listeners(self) {
        for listener in &*self.listeners {
            log_failure("on_settings", async { listener(self.module.clone()).await }).await;
        }
    }

    /// Adds the methods, and returns their entry for `tools.rpc.module.config`.
    pub fn serve(&self, methods: &mut Methods) -> Result<Value, Error> {
        let settings = self.clone();
        let apply = Method::new(move |ApplySettings { values }, _: Call| {
            *settings.module.shared.settings.write() = values;
            settings.clone().tell_listeners().map(|()| Ok(Done {}))
        });
        methods.add(ApplySettings::METHOD, apply.only_for(CallerKind::Launcher))?;
        Ok(json!({
            "get": pass_on::<GetSettings>(methods, "Shows this module's settings.")?,
            "update": pass_on::<UpdateSettings>(methods, "Changes the settings that it names.")?,
            "reset": pass_on::<ResetSettings>(methods, "Brings back the default settings.")?,
        }))
    }
}

fn pass_on<R: Request + Sync>(methods: &mut Methods, description: &str) -> Result<Value, Error> {
    let method = Method::new(|request: R, Call { module, .. }| async move {
        Ok(module.client().call_module(&ModuleId::launcher(), &request).await?)
    });
    methods.add(R::METHOD, method)?;
    Ok(json!({ "method": R::METHOD, "description": description }))
}
