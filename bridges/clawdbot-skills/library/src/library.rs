//! All of a home's skills at one moment, each with whether it can be used.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use kite_home::{FileError, Home, Secret};
use kite_plugin_host::Dialect;
use kite_protocol::tool::SkillOffer;
use kite_protocol::{COMMANDS, RpcError, request};
use serde::{Deserialize, Serialize};

use crate::config::{Config, SkillSettings};
use crate::needs::Supply;
use crate::skill::Skill;
use crate::sources::{self, Found, Stamp};

const COMMAND_CHARACTERS: usize = 32;

#[derive(Debug, Serialize, Deserialize)]
pub struct GetSkills {}
request!(GetSkills, "skills.list" => SkillReport);

#[derive(Debug, Serialize, Deserialize)]
pub struct SkillReport {
    pub skills: Vec<SkillStatus>,
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SkillStatus {
    pub name: String,
    pub state: SkillState,
    pub file: PathBuf,
    pub bundled: bool,
    pub runs_commands: bool,
    /// What it lacks, and how to supply it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SkillState {
    Ready,
    Unavailable,
    Disabled,
}

impl std::fmt::Display for SkillState {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

pub struct Library {
    pub problems: Vec<String>,
    pub awaited_host: Option<Dialect>,
    entries: BTreeMap<String, Entry>,
    /// The last that loaded. Without one, nobody knows which skills are switched off.
    config: Option<Config>,
    stamp: Stamp,
}

struct Entry {
    skill: Skill,
    module_folder: Option<PathBuf>,
    environment: BTreeMap<String, Secret>,
    state: SkillState,
    missing: Vec<String>,
}

impl Library {
    pub fn load(home: &Home, last: Option<&Self>) -> Self {
        let (stamp, mut problems) = (Stamp::of(home), Vec::new());
        let config = Config::load(home).map_err(|error| problems.push(error)).ok();
        let config = config.or_else(|| last?.config.clone());

        let mut entries = BTreeMap::<String, Entry>::new();
        for Found { file, module_folder } in sources::find(home, config.as_ref()) {
            let Ok(skill) = read(file, module_folder.as_ref()).map_err(|it| problems.push(it))
            else {
                continue;
            };
            if let Some(first) = entries.get(&skill.name) {
                let message = format!(
                    "{} has the same name, and counts; rename one",
                    first.skill.file.display()
                );
                problems.extend(module_folder.map(|_| FileError::new(&skill.file, None, message)));
                continue;
            }
            let settings = config
                .as_ref()
                .and_then(|it| it.of(&skill.key).map_err(|it| problems.push(it)).ok());
            problems.extend(skill.flaws.iter().filter(|_| module_folder.is_some()).cloned());
            entries.insert(skill.name.clone(), Entry::new(skill, module_folder, settings));
        }

        let keys: Vec<_> = entries.values().map(|entry| entry.skill.key.as_str()).collect();
        problems.extend(config.iter().flat_map(|config| config.strays(&keys)));
        Self {
            problems: problems.iter().map(ToString::to_string).collect(),
            awaited_host: config.as_ref().and_then(|it| sources::awaited_host(it, &keys)),
            entries,
            config,
            stamp,
        }
    }

    pub fn is_stale(&self, home: &Home) -> bool {
        self.stamp != Stamp::of(home)
    }

    pub fn offers(&self) -> Vec<SkillOffer> {
        let own_commands = COMMANDS.iter().map(|command| command.name).chain(["start", "skill"]);
        let mut taken: BTreeSet<_> = own_commands.map(String::from).collect();
        let offer = |Entry { skill, module_folder, .. }: &Entry| SkillOffer {
            name: skill.name.clone(),
            description: skill.description.clone(),
            folder: skill.folder().to_owned(),
            runs_commands: skill.runs_commands,
            in_index: skill.in_index,
            command: skill.is_invocable.then(|| free_command(&skill.name, &mut taken)),
            command_tool: skill.command_tool.clone(),
            module_folder: module_folder.clone(),
        };
        self.entries.values().filter(|entry| entry.state == SkillState::Ready).map(offer).collect()
    }

    pub fn report(&self) -> SkillReport {
        let status = |Entry { skill, module_folder, state, missing, .. }: &Entry| SkillStatus {
            name: skill.name.clone(),
            state: *state,
            file: skill.file.clone(),
            bundled: module_folder.is_none(),
            runs_commands: skill.runs_commands,
            missing: missing.clone(),
        };
        SkillReport {
            skills: self.entries.values().map(status).collect(),
            problems: self.problems.clone(),
        }
    }

    /// Read anew each time, so that bodies cost no memory.
    pub fn body(&self, name: &str) -> Result<String, RpcError> {
        let (skill, body) = Skill::read(&self.ready(name)?.skill.file).map_err(|error| {
            RpcError::failed(format!("the skill does not load: {}", error.message))
        })?;
        Ok(body.replace("{baseDir}", &skill.folder().to_string_lossy()))
    }

    pub fn environment(&self, name: &str) -> Result<BTreeMap<String, String>, RpcError> {
        let variables = self.ready(name)?.environment.iter();
        Ok(variables.map(|(name, Secret(value))| (name.clone(), value.clone())).collect())
    }

    fn ready(&self, name: &str) -> Result<&Entry, RpcError> {
        let entry = self.entries.get(name).filter(|entry| entry.state == SkillState::Ready);
        entry.ok_or_else(|| RpcError::not_found(format!("the skill `{name}` is not available")))
    }
}

impl Entry {
    /// A skill gets only the variables that `config.json` gives it, whatever it asks for.
    fn new(skill: Skill, module_folder: Option<PathBuf>, settings: Option<SkillSettings>) -> Self {
        let is_sound = settings.is_some();
        let SkillSettings { enabled, env: mut environment, api_key, .. } =
            settings.unwrap_or_default();
        environment.extend(skill.primary_variable.clone().zip(api_key));
        let supply = Supply {
            system: if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS },
            has_program: &|name| which::which(name).is_ok(),
            has_variable: &|name| {
                environment.get(name).is_some_and(|Secret(value)| !value.is_empty())
            },
            is_wanted: enabled == Some(true),
        };
        let (state, missing) = match skill.needs.missing(&supply, &skill.key) {
            _ if enabled == Some(false) => (SkillState::Disabled, Vec::new()),
            _ if !is_sound => {
                (SkillState::Unavailable, vec!["its settings in config.json do not load".into()])
            }
            missing if missing.is_empty() => (SkillState::Ready, missing),
            missing => (SkillState::Unavailable, missing),
        };
        Self { skill, module_folder, environment, state, missing }
    }
}

/// Those who may use a skill may read its folder, so it must not be the one that holds the others.
fn read(file: PathBuf, module_folder: Option<&PathBuf>) -> Result<Skill, FileError> {
    if module_folder.is_some_and(|module| file.parent() == Some(&module.join("skills"))) {
        return Err(FileError::new(
            &file,
            None,
            "give the skill a folder of its own: skills/<name>/SKILL.md",
        ));
    }
    Skill::read(&file).map(|(skill, _)| skill)
}

/// As OpenClaw spells commands: `My-Skill` is `/my_skill`, or `/my_skill_2` if that is taken.
fn free_command(name: &str, taken: &mut BTreeSet<String>) -> String {
    let name = name.to_lowercase();
    let words: Vec<_> =
        name.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let base: String = words.join("_").chars().take(COMMAND_CHARACTERS).collect();
    let numbered = (2..).map(|number| format!("{base}_{number}"));
    let mut candidates = [base.clone()].into_iter().chain(numbered);
    candidates.find(|it| !it.is_empty() && taken.insert(it.clone())).unwrap_or(base)
}
