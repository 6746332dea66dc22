//! Plugins, and their settings.

use kite_home::quote;
use kite_installer::{comes_with_kite, official_package};
use kite_plugin_host::{Dialect, clawdbot};
use serde_json::json;

use crate::Source;
use crate::plan::Draft;
use crate::source::{members, texts};

impl Draft<'_> {
    pub fn add_plugins(&mut self) {
        let (source, home) = (self.source, &self.existing.home);
        for channel in self.plan.channels.keys().cloned().collect::<Vec<_>>() {
            let is_bundled =
                source.dialect == Dialect::Clawdbot && clawdbot::CHANNELS.contains(&&*channel);
            let is_missing = !is_bundled && source.package_of(&channel).is_none();
            if let Some(package) = official_package(&channel).filter(|_| is_missing) {
                self.install(package);
            }
        }

        for (id, _) in members(&source.state.installs) {
            let Some(package) = source.package_of(id) else { continue };
            if !source.runs_plugin(id) {
                self.leave(format!("The plugin {id}"), "it is switched off");
            } else if self.install(package.into()) {
                self.add_plugin_settings(id);
            }
        }
        for folder in &source.local_plugins {
            let id = folder.file_name().unwrap_or_default().to_string_lossy();
            if source.package_of(&id).is_none() && !comes_with_kite(&id) {
                let add = home.command(&format!("add {}", quote(folder)));
                self.leave(format!("The plugin {id}"), format!("it is not from npm; run: {add}"));
            }
        }

        let others = members(source.at("/plugins/entries")).filter(|(id, _)| {
            source.runs_plugin(id)
                && source.package_of(id).is_none()
                && source.at("/channels").get(id).is_none()
        });
        let others: Vec<_> = others.map(|(id, _)| format!("plugins.entries.{id}")).collect();
        if !others.is_empty() {
            let add = home.command("add ID");
            self.leave(others.join(", "), format!("switch on one that has tools with: {add}"));
        }
    }

    /// Whether it is new to the home.
    fn install(&mut self, package: String) -> bool {
        !self.existing.packages.contains(&package) && self.plan.packages.insert(package)
    }

    fn add_plugin_settings(&mut self, id: &str) {
        let settings = &self.source.at("/plugins/entries")[id]["config"];
        let is_channel = self.source.at("/channels").get(id).is_some();
        if members(settings).next().is_some()
            && !is_channel
            && !self.existing.plugin_entries.contains_key(id)
        {
            let entry = self.conceal(&[id], &json!({ "config": settings }));
            self.plan.plugin_entries.insert(id.into(), entry);
        }
    }
}

impl Source {
    pub(crate) fn runs_plugin(&self, id: &str) -> bool {
        let (plugins, is_installed) = (self.at("/plugins"), self.state.installs.get(id).is_some());
        let allowed: Vec<_> = texts(&plugins["allow"]).collect();
        // OpenClaw starts a bundled channel that has a block, whether or not it is on that list.
        let needs_listing = is_installed || self.dialect == Dialect::Clawdbot;
        plugins["enabled"] != false
            && plugins["entries"][id]["enabled"] != false
            && !texts(&plugins["deny"]).any(|denied| denied == id)
            && (allowed.is_empty() || allowed.contains(&id) || !needs_listing)
    }

    /// The npm package that a plugin was installed from, unless Kite comes with the plugin.
    fn package_of(&self, id: &str) -> Option<&str> {
        let record = &self.state.installs[id];
        let spec = record["spec"].as_str().filter(|_| record["source"] == "npm")?;
        let name =
            spec.rsplit_once('@').map(|(name, _)| name).filter(|it| !it.is_empty()).unwrap_or(spec);
        Some(name).filter(|name| !comes_with_kite(id) && !name.starts_with("@clawdbot/"))
    }
}
