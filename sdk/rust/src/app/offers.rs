//! Turns an app into its registration, and the methods behind that.

use std::mem::take;

use kite_protocol::layout::Layout;
use kite_protocol::registry::Registration;
use serde_json::json;

use super::health::{self, Health};
use super::methods::Methods;
use super::settings::Settings;
use super::{App, channel};
use crate::Error;

impl App {
    pub(super) fn offers(
        &mut self,
        layout: &Layout,
        health: &Health,
        settings: Option<&Settings>,
    ) -> Result<(Registration, Methods), Error> {
        let Layout { name, version, module_type, .. } = layout.clone();
        let mut registration = Registration { name, version, module_type, ..Default::default() };
        let mut methods = Methods::default();

        let mut rpc = json!({ "module": {
            "health": { "method": health::METHOD, "description": "Says whether this module is well." },
        } });
        methods.add(health::METHOD, health.method())?;
        if let Some(settings) = settings {
            rpc["module"]["config"] = settings.serve(&mut methods)?;
        }
        for (name, method) in take(&mut self.methods) {
            methods.add(name, method)?;
        }
        for (name, offer) in take(&mut self.descriptions) {
            // Keys there hold no dots, and `module` is the SDK's own branch.
            let key = name.replace('.', "_");
            if !methods.has(&name) || rpc.get(&key).is_some() {
                let rule = "describe each of the app's methods once, and none named `module`";
                return Err(Error::Misuse(format!("cannot describe `{name}`: {rule}")));
            }
            rpc[key] = json!({
                "method": name, "description": offer.description, "parameters": offer.parameters,
            });
        }
        registration.tools.insert("rpc".into(), rpc);

        for (name, tool) in take(&mut self.tools) {
            if registration.tools.insert(name.clone(), json!(tool.offer)).is_some() {
                return Err(Error::NameTaken(name));
            }
            methods.add(name, tool.into_method())?;
        }
        for (point, offer, method) in take(&mut self.hooks) {
            registration.hooks.insert(point.to_string(), json!(offer));
            methods.add(point.method(), method)?;
        }
        registration.channels = channel::serve(take(&mut self.channels), &mut methods)?;
        Ok((registration, methods))
    }
}
