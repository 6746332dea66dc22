//! The `skills` part of the bridge's `config.json`.

use std::collections::BTreeMap;

use kite_home::{Document, FileError, Home, Places, Secret, Variables};
use serde::Deserialize;

const SKILLS: &str = "skills";
const PLACES: Places = &[("inside a skill's block", &["enabled", "env", "apiKey"])];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SkillSettings {
    pub enabled: Option<bool>,
    pub env: BTreeMap<String, Secret>,
    /// The value of the variable that the skill names as its `primaryEnv`.
    pub api_key: Option<Secret>,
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

    /// The blocks that belong to none of these skills.
    pub fn strays(&self, keys: &[&str]) -> Vec<FileError> {
        let strays = self.blocks.keys().filter(|key| !keys.contains(&key.as_str()));
        let complain = |key: &String| {
            let hint = kite_home::hint(key, keys.iter().copied());
            self.document.error(
                &[SKILLS.into(), key.as_str().into()],
                format!("there is no skill `{key}`{hint}"),
            )
        };
        strays.map(complain).collect()
    }
}
