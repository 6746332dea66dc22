//! The `skills` part of the bridge's `config.json`.

use std::collections::BTreeMap;

use kite_home::{Document, FileError, Home, Places, Secret, Variables};
use kite_plugin_host::{Dialect, clawdbot};
use serde::Deserialize;

const SKILLS: &str = "skills";
const PLACES: Places = &[("inside a skill's block", &["enabled", "env", "apiKey", "host"])];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SkillSettings {
    pub enabled: Option<bool>,
    pub env: BTreeMap<String, Secret>,
    /// The value of the variable that the skill names as its `primaryEnv`.
    pub api_key: Option<Secret>,
    /// Whose to take, where both hosts bundle one of this name.
    pub host: Option<Dialect>,
}

/// Each block is read by itself, so that a fault in one costs only its own skill.
#[derive(Clone)]
pub struct Config {
    document: Document,
    blocks: BTreeMap<String, Result<SkillSettings, FileError>>,
}

impl Config {
    pub fn load(home: &Home) -> Result<Self, FileError> {
        let document = Document::load(&home.skills_config())?.with_places(PLACES);
        let variables = Variables::load(home)?;
        let block =
            |key: &str| (key.to_owned(), document.read(&[SKILLS.into(), key.into()], &variables));
        let blocks = document.keys(&[SKILLS.into()]).into_iter().map(block).collect();
        Ok(Self { document, blocks })
    }

    pub fn of(&self, key: &str) -> Result<SkillSettings, FileError> {
        self.blocks.get(key).cloned().unwrap_or_else(|| Ok(SkillSettings::default()))
    }

    /// The skills that Clawdbot bundles, whose block names this `host` and does not switch them off.
    pub fn in_clawdbot(&self, host: Option<Dialect>) -> impl Iterator<Item = &'static str> {
        let is_wanted = move |name: &&str| match self.blocks.get(*name) {
            Some(Ok(block)) => block.enabled != Some(false) && block.host == host,
            _ => false,
        };
        clawdbot::SKILLS.iter().copied().filter(is_wanted)
    }

    /// The faults of the blocks that belong to none of these skills.
    pub fn strays(&self, keys: &[&str]) -> Vec<FileError> {
        let strays = self.blocks.iter().filter(|(key, _)| !keys.contains(&key.as_str()));
        let complain = |(key, block): (&String, &Result<SkillSettings, FileError>)| {
            let message = match block {
                _ if !clawdbot::SKILLS.contains(&key.as_str()) => {
                    let hint = kite_home::hint(key, keys.iter().chain(clawdbot::SKILLS).copied());
                    format!("there is no skill `{key}`{hint}")
                }
                Err(fault) => return Some(fault.clone()),
                Ok(block) if block.enabled == Some(false) => return None,
                Ok(block) if block.host == Some(Dialect::OpenClaw) => {
                    format!("OpenClaw has no skill `{key}`, but Clawdbot has; remove \"host\"")
                }
                Ok(_) => format!("the skill `{key}` waits for its host to be fetched"),
            };
            Some(self.document.error(&[SKILLS.into(), key.as_str().into()], message))
        };
        strays.filter_map(complain).collect()
    }
}
