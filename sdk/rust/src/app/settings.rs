//! The settings' methods. The launcher keeps the values, so most of these only pass a call on.

use std::sync::Arc;

use kite_protocol::rpc::CallerKind;
use kite_protocol::settings::{ApplySettings, GetSettings, ResetSettings, UpdateSettings};
use kite_protocol::{Done, ModuleId, Request};
use serde_json::{Value, json};

use super::Callback;
use super::failure::log_failure;
use super::methods::{Call, Method, Methods};
use crate::Error;

/// Adds the methods, and returns their entry for `tools.rpc.module.config`.
pub fn serve(listeners: Vec<Callback>, methods: &mut Methods) -> Result<Value, Error> {
    let listeners = Arc::<[Callback]>::from(listeners);
    let apply = Method::new(move |ApplySettings { values }, Call { module, .. }| {
        *module.shared.settings.write() = values;
        let listeners = listeners.clone();
        async move {
            for listener in &*listeners {
                log_failure("on_settings", async { listener(module.clone()).await }).await;
            }
            Ok(Done {})
        }
    });
    methods.add(ApplySettings::METHOD, apply.only_for(CallerKind::Launcher))?;
    Ok(json!({
        "get": pass_on::<GetSettings>(methods, "Shows this module's settings, and their schema.")?,
        "update": pass_on::<UpdateSettings>(methods, "Changes the settings that it names.")?,
        "reset": pass_on::<ResetSettings>(methods, "Brings back the default settings.")?,
    }))
}

fn pass_on<R: Request + Sync>(methods: &mut Methods, description: &str) -> Result<Value, Error> {
    let method = Method::new(|request: R, Call { module, .. }| async move {
        Ok(module.client().call_module(&ModuleId::launcher(), &request).await?)
    });
    methods.add(R::METHOD, method)?;
    Ok(json!({ "method": R::METHOD, "description": description }))
}
