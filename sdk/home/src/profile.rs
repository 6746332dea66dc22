//! An agent's `profile.md`.

use kite_protocol::{AgentId, ModuleId, PeerId};
use serde::Deserialize;

use crate::{FileError, Home, Watched, frontmatter, read_text};

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub name: Option<String>,
    /// A name under `models` in `kite.json`.
    pub model: Option<String>,
    /// Peers who count as owner for this agent.
    #[serde(deserialize_with = "frontmatter::list")]
    pub owners: Vec<PeerId>,
    pub mode: Mode,
    /// The module that takes this agent's turns. Defaults to `conversation`.
    pub module: Option<ModuleId>,
    /// The file's body.
    #[serde(skip)]
    pub prompt: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Answers at once.
    #[default]
    Authorized,
}

impl Profile {
    /// Only `main` exists without a file, so that a misspelt agent cannot escape its switches.
    pub fn load(home: &Home, agent: &AgentId) -> Result<Self, FileError> {
        let path = home.profile_file(agent);
        match read_text(&path)? {
            Some(text) => {
                let (profile, prompt) = frontmatter::parse(&path, &text, &[])?;
                Ok(Self { prompt, ..profile })
            }
            None if *agent == AgentId::main() => Ok(Self::default()),
            None => Err(FileError::new(
                &path,
                None,
                format!("there is no agent `{agent}`; create this file"),
            )),
        }
    }

    pub fn watch(home: &Home, agent: &AgentId) -> Watched<Self> {
        let (home, agent) = (home.clone(), agent.clone());
        Watched::new([home.profile_file(&agent)], move || Self::load(&home, &agent))
    }
}
