//! Agents: their profiles, and what their tool policy allows anywhere.

use std::collections::BTreeSet;

use anyhow::Result;
use kite_protocol::AgentId;
use kite_protocol::identity::PeerStatus;
use kite_protocol::model::Complete;
use serde_json::Value;

use crate::access::{Rule, Toolbox};
use crate::plan::Draft;
use crate::source::{items, roster, texts};

const READ: [&str; 10] = [
    "agentDir",
    "default",
    "id",
    "identity",
    "model",
    "name",
    "sandbox",
    "skills",
    "tools",
    "workspace",
];
const READ_IN_DEFAULTS: [&str; 6] = ["model", "models", "sandbox", "skills", "tools", "workspace"];

pub struct Agent {
    pub id: AgentId,
    /// Its id in the source.
    pub was: String,
    /// Whether it answers where no binding says otherwise.
    pub is_default: bool,
    pub tools: Toolbox,
    /// The skills that it had and that Kite is known to have.
    pub skills: BTreeSet<String>,
    /// Whether it had every skill of the host's.
    pub has_bundled_skills: bool,
}

impl Draft<'_> {
    pub fn add_agents(&mut self) -> Result<Vec<Agent>> {
        let source = self.source;
        let mut roster = roster(&source.config);
        let is_alone = roster.len() == 1;
        // Only the older form, a list, has a default without saying so.
        let implied = (is_alone || source.at("/agents/list").is_array()).then_some(0);
        let default = roster.iter().position(|(_, it)| it["default"] == true).or(implied);
        // It goes first, so that its model becomes `default`.
        roster.swap(0, default.unwrap_or_default());

        let mut agents = Vec::new();
        for (was, entry) in roster {
            let id = if is_alone { AgentId::main() } else { was.parse()? };
            let model = source.model_of(entry);
            let tools = self.toolbox(&was, entry, model.as_ref())?;
            let model = model.and_then(|model| self.add_model(&model, &was));
            let (skills, has_bundled_skills) = self.skills_of(&was, entry)?;
            let is_default = default.is_some() && agents.is_empty();
            let agent = Agent { id, was, is_default, tools, skills, has_bundled_skills };
            self.add_profile(&agent, entry, model);
            self.restrict(&agent);
            self.leave_keys(&format!("agents.{}.", agent.was), entry, &READ);
            agents.push(agent);
        }
        let defaults = source.at("/agents/defaults");
        self.leave_keys("agents.defaults.", defaults, &READ_IN_DEFAULTS);
        if items(&defaults["model"]["fallbacks"]).next().is_some() {
            self.leave("agents.defaults.model.fallbacks", "an agent in Kite has one model");
        }
        Ok(agents)
    }

    fn skills_of(&self, id: &str, entry: &Value) -> Result<(BTreeSet<String>, bool)> {
        let source = self.source;
        let listed = entry.get("skills").unwrap_or(source.at("/agents/defaults/skills"));
        let listed: Option<Vec<String>> = source.typed(listed, &format!("agents.{id}.skills"))?;
        let own = source.workspaces[id].skills.iter();
        let brought = own.filter(|(name, folder)| self.plan.skills.get(*name) == Some(folder));
        let skills = brought.map(|(name, _)| name.clone()).filter(|name| {
            listed.as_ref().is_none_or(|listed| listed.contains(name))
                && source.at("/skills/entries")[name]["enabled"] != false
                && !name.contains(['*', '?'])
        });
        let is_limited =
            listed.is_some() || texts(source.at("/skills/allowBundled")).next().is_some();
        Ok((skills.collect(), !is_limited))
    }

    fn add_profile(&mut self, agent: &Agent, entry: &Value, model: Option<String>) {
        let workspace = &self.source.workspaces[&agent.was];
        let name = entry["identity"]["name"].as_str().or(entry["name"].as_str());
        let name = name.filter(|name| *name != agent.was);
        let model = model.as_deref().filter(|model| *model != Complete::DEFAULT_MODEL);
        // A JSON string is also one in YAML.
        let line =
            |(key, text): (&str, Option<&str>)| Some(format!("{key}: {}\n", Value::from(text?)));
        let front: String =
            [("name", name), ("model", model)].into_iter().filter_map(line).collect();
        let soul = workspace.soul.as_deref().unwrap_or_default().trim();

        if workspace.folder.is_dir() {
            let why = "only SOUL.md and the skills come along, since in Kite each person has a workspace of their own";
            self.leave(workspace.folder.display(), why);
        }
        if front.is_empty() && soul.is_empty() && agent.id == AgentId::main() {
            return;
        }
        let (file, text) =
            (self.existing.home.profile_file(&agent.id), format!("---\n{front}---\n\n{soul}\n"));
        match self.existing.files.get(&file) {
            None => drop(self.plan.profiles.insert(file, text)),
            Some(present) if *present == text => {}
            Some(_) => {
                let what = format!("The name, model and SOUL.md of the agent {}", agent.was);
                self.leave(what, format!("{} stays as it is", file.display()));
            }
        }
    }

    /// Makes the agent's policy hold for people who come later too. It would also take tools from
    /// those whom Kite has already, so with any of them only the imported people are held to it.
    fn restrict(&mut self, agent: &Agent) {
        if self
            .existing
            .peers
            .iter()
            .all(|peer| peer.status != PeerStatus::Approved || peer.accounts.is_empty())
        {
            let file = self.existing.home.agent_switches(&agent.id);
            self.add_switches(
                file,
                format!("everyone, with the agent {}", agent.id),
                Rule::for_agent(&agent.tools),
            );
        }
    }
}
