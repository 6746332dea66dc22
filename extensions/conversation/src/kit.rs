//! What the model is offered in a turn, and what each of its calls means.

use std::cmp::Reverse;

use kite_protocol::ModuleId;
use kite_protocol::model::{ToolCall, ToolDefinition};
use kite_protocol::tool::{ListedSkill, ListedTool, SkillOffer};
use serde_json::{Value, json};

/// The agent's own two tools.
const SKILL: &str = "skill";
const MORE_TOOLS: &str = "more_tools";

/// OpenAI takes 128, and those two count.
const MAX_DEFINED: usize = 126;
const INDEX_BYTES: usize = 4_000;
const SUMMARY_BYTES: usize = 240;
const MAX_MATCHES: usize = 10;

#[derive(Default)]
pub struct Kit {
    /// Kite's own come first.
    tools: Vec<ListedTool>,
    skills: Vec<SkillOffer>,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Through the gate.
    Call {
        name: String,
        args: Value,
    },
    Answer(String),
}

impl Action {
    pub fn load(skill: &SkillOffer) -> Self {
        Self::Call { name: format!("skill:{}", skill.name), args: json!({}) }
    }
}

impl Kit {
    pub fn new(mut tools: Vec<ListedTool>, skills: Vec<ListedSkill>) -> Self {
        tools.sort_by_key(|tool| tool.module != ModuleId::tools());
        for tool in tools.iter_mut().filter(|tool| [SKILL, MORE_TOOLS].contains(&&*tool.name)) {
            tool.name.clone_from(&tool.full_name);
        }
        Self { tools, skills: skills.into_iter().map(|listed| listed.skill).collect() }
    }

    pub fn skills(&self) -> &[SkillOffer] {
        &self.skills
    }

    pub fn tool(&self, name: &str) -> Option<&ListedTool> {
        self.tools.iter().find(|tool| tool.name == name || tool.full_name == name)
    }

    pub fn offers(&self, name: &str) -> bool {
        match name {
            SKILL => self.indexed().next().is_some(),
            MORE_TOOLS => !self.undefined().is_empty(),
            name => self.tool(name).is_some(),
        }
    }

    pub fn definitions(&self) -> Vec<ToolDefinition> {
        let own = |name: &str, description: String, properties: Value| {
            let parameters = json!({ "type": "object", "properties": properties });
            self.offers(name).then(|| ToolDefinition { name: name.into(), description, parameters })
        };
        let text = json!({ "type": "string" });
        let skill = "Load a skill's instructions by its name. Other words search the skills.";
        let more = format!(
            "There are {} more tools. Find one by `search`, then call it by `name` with `args`.",
            self.undefined().len()
        );
        let own = [
            own(SKILL, skill.into(), json!({ "name": text })),
            own(
                MORE_TOOLS,
                more,
                json!({ "search": text, "name": text, "args": { "type": "object" } }),
            ),
        ];
        self.tools.iter().take(MAX_DEFINED).map(define).chain(own.into_iter().flatten()).collect()
    }

    /// For the prompt. The more skills there are, the less is said of each.
    pub fn index(&self) -> Option<String> {
        let count = self.indexed().count();
        let names: usize = self.indexed().map(|skill| skill.name.len() + "\n- : ".len()).sum();
        let share = INDEX_BYTES.saturating_sub(names).checked_div(count)?.min(SUMMARY_BYTES);
        let mut room = INDEX_BYTES;
        let lines = self.indexed().map(|skill| format!("\n- {}", summary(skill, share)));
        let lines = lines.map_while(|line| {
            room = room.checked_sub(line.len())?;
            Some(line)
        });
        let lines: Vec<_> = lines.collect();
        let mut index = format!("When one of these skills fits, first load it with `{SKILL}`:");
        index += &lines.concat();
        if lines.len() < count {
            index += &format!("\n{} more can be found by search.", count - lines.len());
        }
        Some(index)
    }

    /// A name that is not on offer goes to the gate too, which refuses it and keeps a record.
    pub fn resolve(&self, ToolCall { name, args, .. }: &ToolCall) -> Action {
        let text = |key: &str| args[key].as_str().unwrap_or_default().trim();
        match name.as_str() {
            SKILL => match self.indexed().find(|skill| skill.name == text("name")) {
                Some(skill) => Action::load(skill),
                None => Action::Answer(search(
                    text("name"),
                    self.indexed().map(|skill| summary(skill, usize::MAX)),
                )),
            },
            MORE_TOOLS if text("name").is_empty() => Action::Answer(search(
                text("search"),
                self.undefined().iter().map(|tool| json!(define(tool)).to_string()),
            )),
            MORE_TOOLS => self.call(text("name"), args.get("args").unwrap_or(&json!({}))),
            name => self.call(name, args),
        }
    }

    fn call(&self, name: &str, args: &Value) -> Action {
        // Or a model could load a skill that is for people to invoke.
        if name.starts_with("skill:") {
            return Action::Answer(format!("Error: load a skill with the tool `{SKILL}`."));
        }
        let name = self.tool(name).map_or(name, |tool| &tool.full_name);
        Action::Call { name: name.into(), args: args.clone() }
    }

    fn indexed(&self) -> impl Iterator<Item = &SkillOffer> {
        self.skills.iter().filter(|skill| skill.in_index)
    }

    fn undefined(&self) -> &[ListedTool] {
        self.tools.get(MAX_DEFINED..).unwrap_or_default()
    }
}

fn define(tool: &ListedTool) -> ToolDefinition {
    let parameters = serde_json::from_str(tool.parameters.get()).unwrap_or_default();
    ToolDefinition { name: tool.name.clone(), description: tool.description.clone(), parameters }
}

/// One line, with at most `bytes` of the description.
fn summary(skill: &SkillOffer, bytes: usize) -> String {
    let about = skill.description.split_whitespace().collect::<Vec<_>>().join(" ");
    match about.split_at(about.floor_char_boundary(bytes)).0 {
        "" => skill.name.clone(),
        about => format!("{}: {about}", skill.name),
    }
}

/// The lines that hold the most of the query's words.
fn search(query: &str, lines: impl Iterator<Item = String>) -> String {
    let query = query.to_lowercase();
    let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<_> = words.take(MAX_MATCHES).collect();
    let hits = |line: &str| words.iter().filter(|word| line.contains(**word)).count();
    let mut found: Vec<_> = lines.map(|line| (Reverse(hits(&line.to_lowercase())), line)).collect();
    found.retain(|(Reverse(hits), _)| *hits > 0 || words.is_empty());
    found.sort();
    match found.into_iter().take(MAX_MATCHES).map(|(_, line)| line).collect::<Vec<_>>() {
        none if none.is_empty() => "Nothing that can be used here matches.".into(),
        lines => format!("These match:\n{}", lines.join("\n")),
    }
}
