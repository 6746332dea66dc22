//! The status of tool plugins, MCP servers and skills.

use std::time::Duration;

use kite_clawdbot_skills::status::{ListPlugins, PluginStatus};
use kite_mcp::{ListServers, ServerStatus};
use kite_protocol::ModuleId;
use kite_sdk::Client;
use kite_skills::{GetSkills, SkillState, SkillStatus};
use serde::Serialize;

use super::section;
use crate::output::{say, table};

const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Serialize)]
pub struct Offers {
    plugins: Vec<PluginStatus>,
    mcp_servers: Vec<ServerStatus>,
    skills: Vec<SkillStatus>,
    tools_url: Option<String>,
}

impl Offers {
    /// Empty where a module is down, which the list of modules shows.
    pub async fn fetch(kite: &Client) -> Self {
        let (kite, bridge) = (kite.with_timeout(PATIENCE), ModuleId::skills_bridge());
        let mcp = ModuleId::mcp();
        let (plugins, servers, skills) = tokio::join!(
            kite.call_module(&bridge, &ListPlugins {}),
            kite.call_module(&mcp, &ListServers {}),
            kite.call_module(&bridge, &GetSkills {})
        );
        let (plugins, tools_url) = plugins.ok().map(|it| (it.plugins, it.base_url)).unzip();
        let skills = skills.map(|report| report.skills).unwrap_or_default();
        let mcp_servers = servers.unwrap_or_default();
        Self { plugins: plugins.unwrap_or_default(), mcp_servers, skills, tools_url }
    }

    pub fn print(&self, all_skills: bool) {
        if !self.plugins.is_empty() {
            say("");
            let row = |it: &PluginStatus| [it.id.clone(), it.state.to_string(), it.summary()];
            table(["PLUGIN", "STATE", ""], self.plugins.iter().map(row));
            self.tools_url.iter().for_each(|url| say(format_args!("Over HTTP: {url}/tools")));
        }
        let unserved = self.plugins.iter().filter(|plugin| !plugin.unserved.is_empty());
        let unserved = unserved.map(|it| format!("{}: {}", it.id, it.unserved_in_words()));
        section("Registered, and not served by Kite", unserved);
        if !self.mcp_servers.is_empty() {
            say("");
            let row = |it: &ServerStatus| [it.name.clone(), it.state.to_string(), it.summary()];
            table(["MCP SERVER", "STATE", ""], self.mcp_servers.iter().map(row));
        }
        self.print_skills(all_skills);
    }

    fn print_skills(&self, all: bool) {
        let shown: Vec<_> = self.skills.iter().filter(|skill| all || !skill.bundled).collect();
        if !shown.is_empty() {
            say("");
            let row =
                |it: &&SkillStatus| [it.name.clone(), it.state.to_string(), it.missing.join("; ")];
            table(["SKILL", "STATE", ""], shown.iter().map(row));
        }
        let hidden = self.skills.len() - shown.len();
        if hidden > 0 {
            let ready = self.skills.iter().filter(|it| it.bundled && it.state == SkillState::Ready);
            let ready = ready.count();
            say(format_args!(
                "\n{ready} of {hidden} bundled skills are ready; --skills lists them."
            ));
        }
    }
}
