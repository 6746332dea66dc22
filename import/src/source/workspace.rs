//! The folders that agents take their character, skills and plugins from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use kite_home::{FileError, read_text};
use kite_plugin_host::{Dialect, Package};
use serde_json::Value;

use super::locate::Location;
use super::{roster, texts};

pub struct Workspace {
    pub folder: PathBuf,
    /// `SOUL.md`.
    pub soul: Option<String>,
    /// The folder of each skill that the agent has, beside the host's own.
    pub skills: BTreeMap<String, PathBuf>,
    pub broken_skills: Vec<FileError>,
}

pub fn of_each_agent(location: &Location, config: &Value) -> Result<BTreeMap<String, Workspace>> {
    let agents = roster(config);
    let first = agents.iter().position(|(_, entry)| entry["default"] == true).unwrap_or_default();
    let workspace = |(index, (id, entry)): (usize, (String, &Value))| {
        let suffix = if index == first { String::new() } else { format!("-{id}") };
        let usual = match location.dialect {
            Dialect::OpenClaw => location.root.join(format!("workspace{suffix}")),
            Dialect::Clawdbot => location.user_home.join(format!("clawd{suffix}")),
        };
        let shared = config["agents"]["defaults"]["workspace"].as_str().filter(|_| index == first);
        let folder = entry["workspace"].as_str().or(shared).map_or(usual, |it| location.path(it));
        Ok((id, Workspace::read(folder, location, config)?))
    };
    agents.into_iter().enumerate().map(workspace).collect()
}

impl Workspace {
    fn read(folder: PathBuf, location: &Location, config: &Value) -> Result<Self> {
        let is_usual_home =
            location.user_home.join(".openclaw").canonicalize().is_ok_and(|it| it == location.root);
        // Of two skills with one name, the later counts.
        let shelves = (texts(&config["skills"]["load"]["extraDirs"]).map(|it| location.path(it)))
            .chain([location.root.join("skills")])
            .chain(is_usual_home.then(|| location.user_home.join(".agents/skills")))
            .chain((location.dialect == Dialect::OpenClaw).then(|| folder.join(".agents/skills")))
            .chain([folder.join("skills")]);
        let (mut skills, mut broken_skills) = (BTreeMap::new(), Vec::new());
        for skill in shelves.flat_map(|shelf| kite_skills::skills_in(&shelf)) {
            match skill {
                Ok((name, folder)) => drop(skills.insert(name, folder)),
                Err(fault) => broken_skills.push(fault),
            }
        }
        Ok(Self { soul: read_text(&folder.join("SOUL.md"))?, folder, skills, broken_skills })
    }
}

pub fn local_plugins(location: &Location, config: &Value) -> BTreeSet<PathBuf> {
    let beside =
        std::fs::read_dir(location.root.join("extensions")).into_iter().flatten().flatten();
    let named = texts(&config["plugins"]["load"]["paths"]).map(|path| location.path(path));
    let folders = beside.map(|entry| entry.path()).chain(named);
    folders.filter(|folder| Package::read(folder).is_ok_and(|it| it.is_some())).collect()
}
