//! Carries a plan out.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use kite_home::{Variables, create_new, edit_json};
use kite_plugin_host::Schema;
use kite_protocol::identity::AddPeer;
use serde_json::Value;

use crate::access::Rule;
use crate::source::Block;
use crate::{Person, Plan};

impl Plan {
    /// Writes all but the channels' blocks. Restrictions go before the people whom they restrict,
    /// so a run that is cut short grants too little, and the next one finishes it.
    ///
    /// Returns what could not be brought over after all.
    pub async fn apply(
        &self,
        add_peer: impl AsyncFn(AddPeer) -> Result<()>,
    ) -> Result<Vec<String>> {
        let home = &self.home;
        home.create()?;
        for (name, value) in &self.secrets {
            Variables::save(home, name, value)?;
        }
        for (file, text) in &self.profiles {
            create_new(file, text)?;
        }
        home.write_first_files()?;
        kite_clawdbot_channels::create_folder(home)?;
        kite_clawdbot_skills::create_folder(home)?;
        add_entries(&home.settings_file(), "models", &self.models)?;
        add_entries(&home.skills_config(), "plugins", &self.plugin_entries)?;
        add_entries(&home.skills_config(), "skills", &self.skill_entries)?;

        let (of_agents, of_channels): (Vec<_>, Vec<_>) =
            self.switches.iter().partition(|(file, _)| file.starts_with(home.agents()));
        for (file, (_, rules)) in of_agents {
            create_new(file, &Rule::file(rules))?;
        }
        for Person { account, id, role, rules } in &self.people {
            if !rules.is_empty() {
                create_new(&home.peer_switches(id), &Rule::file(rules))?;
            }
            let (id, role) = (Some(id.clone()), Some(role.clone()));
            add_peer(AddPeer { account: account.clone(), id, role }).await?;
        }
        for (file, (_, rules)) in of_channels {
            create_new(file, &Rule::file(rules))?;
        }

        let failures = self.skills.iter().filter_map(|(name, folder)| {
            Some(format!("The skill {name}: {:#}", kite_skills::install(home, folder).err()?))
        });
        Ok(failures.collect())
    }

    /// Writes the channels' blocks, which starts the bots if Kite runs. `schema_of` gives what a
    /// channel's plugin takes, now that it is installed.
    ///
    /// Returns the keys that it no longer takes.
    pub fn open_channels(&self, schema_of: impl Fn(&str) -> Option<Value>) -> Result<Vec<String>> {
        let (mut blocks, mut left) = (BTreeMap::new(), Vec::new());
        let variables = Variables::load(&self.home)?;
        for (channel, mut block) in self.channels.clone() {
            let schema = Schema::new(schema_of(&channel));
            let mut prune = |place: String, block: &mut Block| {
                let faults = prune(block, &schema, &variables).into_iter();
                left.extend(
                    faults.map(|key| format!("{place}.{key}: the plugin does not take it")),
                );
            };
            prune(format!("channels.{channel}"), &mut block);
            for (name, account) in
                block.get_mut("accounts").and_then(Value::as_object_mut).into_iter().flatten()
            {
                if let Value::Object(account) = account {
                    prune(format!("channels.{channel}.accounts.{name}"), account);
                }
            }
            blocks.insert(channel, block.into());
        }
        add_entries(&self.home.channel_config(), "channels", &blocks)?;
        Ok(left)
    }
}

/// Takes out each key that the bridge would refuse, and returns their names.
fn prune(block: &mut Block, schema: &Schema, variables: &Variables) -> Vec<String> {
    let mut refused = Vec::new();
    block.retain(|key, value| {
        // A value that waits for its variable cannot be judged yet.
        let Some(value) = variables.fill(value).filter(|_| key != "kite" && key != "accounts")
        else {
            return true;
        };
        let is_taken = schema.check(&Block::from_iter([(key.clone(), value)]), |_, _| None).is_ok();
        refused.extend((!is_taken).then(|| key.clone()));
        is_taken
    });
    refused
}

fn add_entries(file: &Path, section: &str, entries: &BTreeMap<String, Value>) -> Result<()> {
    if !entries.is_empty() {
        edit_json(file, |root| {
            entries.iter().for_each(|(key, entry)| root.object(section).add(key, entry.clone()));
        })?;
    }
    Ok(())
}
