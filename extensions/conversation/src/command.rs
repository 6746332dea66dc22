//! Skills as chat commands.

use kite_protocol::ModuleId;
use kite_protocol::model::ToolCall;
use kite_protocol::tool::SkillOffer;
use serde_json::{Value, json};

use crate::kit::Kit;

pub struct Command<'a> {
    pub skill: &'a SkillOffer,
    /// What follows the command.
    text: &'a str,
}

impl<'a> Command<'a> {
    /// `None` for ordinary text. A skill that the sender may not use is like one that is not there.
    pub fn parse(content: &'a str, skills: &'a [SkillOffer]) -> Option<Result<Self, &'static str>> {
        let find = |(word, text): (&str, &'a str)| {
            let word = word.to_lowercase();
            let is_meant = |skill: &&SkillOffer| {
                skill
                    .command
                    .as_ref()
                    .is_some_and(|it| *it == word || skill.name.to_lowercase() == word)
            };
            skills.iter().find(is_meant).map(|skill| Self { skill, text })
        };
        match first_word(content.trim().strip_prefix('/')?) {
            (word, rest) if word.eq_ignore_ascii_case("skill") => {
                Some(find(first_word(rest)).ok_or(
                    "Send /skill NAME, with a skill that you may use here. /help lists them.",
                ))
            }
            command => find(command).map(Ok),
        }
    }

    /// The call that takes the model's place, if the skill names a tool.
    pub fn tool_call(&self, kit: &Kit) -> Option<ToolCall> {
        let name = self.skill.command_tool.clone()?;
        let is_strict = kit.tool(&name).is_some_and(|tool| {
            let schema: Value = serde_json::from_str(tool.parameters.get()).unwrap_or_default();
            tool.module == ModuleId::tools() || schema["additionalProperties"] == false
        });
        let mut args = json!({ "command": self.text });
        if !is_strict {
            args["commandName"] = json!(self.skill.command);
            args["skillName"] = json!(self.skill.name);
        }
        Some(ToolCall { id: "command".into(), name, args })
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}
