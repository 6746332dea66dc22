//! Skills, and their settings.

use kite_plugin_host::{Dialect, clawdbot};

use crate::plan::Draft;
use crate::source::{Block, members};

impl Draft<'_> {
    pub fn add_skills(&mut self) {
        let (source, existing) = (self.source, self.existing);
        for workspace in source.workspaces.values() {
            for fault in &workspace.broken_skills {
                self.leave("A skill that does not load", fault);
            }
            for (name, folder) in &workspace.skills {
                let what = format!("The skill in {}", folder.display());
                if existing.skills.contains(name) {
                    self.leave(what, format!("Kite has a `{name}` already"));
                } else if self.plan.skills.entry(name.clone()).or_insert(folder.clone()) != folder {
                    self.leave(what, format!("another agent has a different `{name}`"));
                }
            }
        }

        for (key, entry) in members(source.at("/skills/entries")) {
            if existing.skill_entries.contains_key(key) {
                continue;
            }
            self.leave_keys(
                &format!("skills.entries.{key}."),
                entry,
                &["enabled", "env", "apiKey"],
            );
            // In Kite, `"enabled": true` would also waive what the skill requires.
            let kept = members(entry).filter(|(setting, value)| match setting.as_str() {
                "enabled" => **value == false,
                other => other == "env" || other == "apiKey",
            });
            let kept: Block =
                kept.map(|(setting, value)| (setting.clone(), value.clone())).collect();
            // A skill that only Clawdbot has is fetched for having an entry.
            let is_clawdbots =
                source.dialect == Dialect::Clawdbot && clawdbot::SKILLS.contains(&&**key);
            if !kept.is_empty() || is_clawdbots {
                let entry = self.conceal(&[key], &kept.into());
                self.plan.skill_entries.insert(key.clone(), entry);
            }
        }
    }
}
