//! One `SKILL.md`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kite_home::{FileError, closest, frontmatter, read_text};
use serde_json::Value;

use crate::front::{self, Field};
use crate::needs::Needs;

const MAX_FILE_BYTES: usize = 256 << 10;
const NAME_CHARACTERS: usize = 100;
const DESCRIPTION_CHARACTERS: usize = 1024;
const SHELLS: [&str; 6] = ["bash", "sh", "shell", "zsh", "console", "powershell"];
const HOSTS: [&str; 4] = ["openclaw", "moltbot", "clawdbot", "clawdis"];
const KEYS: [&str; 8] = [
    "name",
    "description",
    "metadata",
    "user-invocable",
    "disable-model-invocation",
    "command-dispatch",
    "command-tool",
    "runs-commands",
];

#[derive(Debug, Clone)]
pub struct Skill {
    pub file: PathBuf,
    pub name: String,
    /// Its key under `skills` in `config.json`.
    pub key: String,
    pub description: String,
    pub is_invocable: bool,
    pub in_index: bool,
    pub command_tool: Option<String>,
    pub runs_commands: bool,
    pub primary_variable: Option<String>,
    pub needs: Needs,
    /// What is wrong with the file, though it loads.
    pub flaws: Vec<FileError>,
}

impl Skill {
    /// Returns the skill and its body.
    pub fn read(file: &Path) -> Result<(Self, String), FileError> {
        let (mut skill, body) = Self::parse(file, &read_text(file)?.unwrap_or_default())?;
        skill.runs_commands |= skill.ships_programs();
        Ok((skill, body))
    }

    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    fn ships_programs(&self) -> bool {
        self.needs.runs_commands.is_none()
            && ["scripts", "bin"].iter().any(|it| self.folder().join(it).is_dir())
    }

    fn parse(file: &Path, text: &str) -> Result<(Self, String), FileError> {
        if text.len() > MAX_FILE_BYTES {
            let message = "the file is over the limit of 256 KiB; move parts into files beside it";
            return Err(FileError::new(file, Some(1), message));
        }
        let frontmatter::Parts { front, first_line, body } = frontmatter::split(file, text)?;
        let mut reader =
            Reader { file, fields: front::fields(&front, first_line), flaws: Vec::new() };
        reader.look_for_slips();

        let folder_name =
            file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let name = reader.text("name").unwrap_or_else(|| folder_name.into());
        if name.chars().count() > NAME_CHARACTERS {
            return Err(reader.error("name", "the name is over 100 characters; shorten it"));
        }
        let description = reader.description(&body)?;
        let metadata = reader.metadata();
        let needs = Needs::read(&metadata, reader.flag("runs-commands"));
        let text_of = |key: &str| metadata[key].as_str().map(String::from);
        let skill = Self {
            file: file.to_owned(),
            key: text_of("skillKey").unwrap_or_else(|| name.clone()),
            name,
            description: description.chars().take(DESCRIPTION_CHARACTERS).collect(),
            is_invocable: reader.flag("user-invocable").unwrap_or(true),
            in_index: !reader.flag("disable-model-invocation").unwrap_or(false),
            command_tool: reader.command_tool(),
            runs_commands: needs
                .runs_commands
                .unwrap_or(needs.names_programs() || shows_commands(&body)),
            primary_variable: text_of("primaryEnv"),
            needs,
            flaws: reader.flaws,
        };
        Ok((skill, body))
    }
}

fn shows_commands(body: &str) -> bool {
    let mut languages = body.lines().filter_map(|line| line.trim().strip_prefix("```"));
    languages.any(|language| SHELLS.contains(&language.trim().to_lowercase().as_str()))
}

struct Reader<'a> {
    file: &'a Path,
    fields: BTreeMap<String, Field>,
    flaws: Vec<FileError>,
}

impl Reader<'_> {
    fn text(&self, key: &str) -> Option<String> {
        self.fields.get(key)?.text()
    }

    fn flag(&mut self, key: &str) -> Option<bool> {
        let flag = self.fields.get(key)?.flag();
        if flag.is_none() {
            self.note(key, format!("`{key}` is ignored; write true or false"));
        }
        flag
    }

    /// Skills carry keys for many hosts, so only one that is nearly a known key is a mistake.
    fn look_for_slips(&mut self) {
        let absent: Vec<_> =
            KEYS.into_iter().filter(|key| !self.fields.contains_key(*key)).collect();
        let slip = |key: &String| {
            let meant = closest(key, absent.iter().copied())
                .filter(|it| it.len().abs_diff(key.len()) < 2)?;
            (!KEYS.contains(&key.as_str()))
                .then(|| self.error(key, format!("`{key}` is ignored; did you mean `{meant}`?")))
        };
        self.flaws = self.fields.keys().filter_map(slip).collect();
    }

    fn description(&mut self, body: &str) -> Result<String, FileError> {
        if let Some(description) = self.text("description") {
            return Ok(description);
        }
        let advice = "add `description:`, between two lines of `---`, to say when to use the skill";
        let lines = || body.lines().map(str::trim).filter(|line| !line.is_empty());
        let first = lines().find(|line| !line.starts_with('#')).or_else(|| lines().next());
        let first = first
            .ok_or_else(|| self.error("description", format!("the skill is empty; {advice}")))?;
        self.note("description", format!("its first line stands in for a description; {advice}"));
        Ok(first.trim_start_matches(['#', ' ']).into())
    }

    /// The block for OpenClaw, under any of its names.
    fn metadata(&mut self) -> Value {
        let metadata = match self.fields.get("metadata").map(|field| &field.value) {
            Some(Value::String(text)) => front::json5(text),
            other => Some(other.cloned().unwrap_or_default()),
        };
        if metadata.is_none() {
            self.note(
                "metadata",
                "`metadata` is ignored, as it is neither JSON nor YAML; check its brackets",
            );
        }
        let metadata = metadata.unwrap_or_default();
        HOSTS.iter().find_map(|host| metadata.get(host)).cloned().unwrap_or_default()
    }

    fn command_tool(&mut self) -> Option<String> {
        let dispatches =
            self.text("command-dispatch").is_some_and(|it| it.eq_ignore_ascii_case("tool"));
        let tool = self.text("command-tool");
        if dispatches != tool.is_some() {
            let key = if dispatches { "command-dispatch" } else { "command-tool" };
            self.note(key, "to call a tool, give both `command-dispatch: tool` and `command-tool`");
        }
        tool.filter(|_| dispatches)
    }

    fn note(&mut self, key: &str, message: impl Into<String>) {
        self.flaws.push(self.error(key, message));
    }

    fn error(&self, key: &str, message: impl Into<String>) -> FileError {
        FileError::new(self.file, Some(self.fields.get(key).map_or(1, |field| field.line)), message)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(front: &str) -> Skill {
        let text = format!("---\n{front}\n---\n# Title\n\nDo it.\n");
        Skill::parse(Path::new("folder/SKILL.md"), &text).unwrap().0
    }

    #[test]
    fn a_description_need_not_be_yaml() {
        for (typed, meant) in [
            ("Orders food. Triggers: order, reorder", "Orders food. Triggers: order, reorder"),
            ("\"Quoted\" at first, then not", "\"Quoted\" at first, then not"),
            ("*Bold* start, and `code`", "*Bold* start, and `code`"),
            (">\n  Folded over\n  two lines", "Folded over two lines"),
            ("Goes on\nwith no indent", "Goes on with no indent"),
            ("'点外卖：下单'", "点外卖：下单"),
        ] {
            let skill = parse(&format!("description: {typed}\nname: food"));
            assert_eq!((&*skill.name, &*skill.description, skill.flaws), ("food", meant, vec![]));
        }
    }

    #[test]
    fn metadata_is_read_in_each_of_its_forms() {
        for metadata in [
            r#" {"clawdbot":{"requires":{"bins":["jq"]}}}"#,
            " {openclaw:{requires:{bins:['jq',],},x:'${HOME}'}} // JSON5",
            "\n  {\n\t\"openclaw\": { \"requires\": { \"bins\": [\"jq\"] } },\n}",
            "\n  moltbot:\n    requires:\n      bins: jq",
            r#" '{"openclaw": {"requires": {"bins": ["jq"]}}}'"#,
        ] {
            let skill = parse(&format!("description: a: b\nmetadata:{metadata}"));
            assert!(skill.runs_commands && skill.flaws.is_empty(), "{metadata}: {skill:?}");
        }
    }

    #[test]
    fn a_flawed_file_loads_and_says_where() {
        let skill =
            parse("descripton: x\nuser-invocable: perhaps\nmetadata: {\"a\": [}\nlicense: MIT");
        assert_eq!((&*skill.name, &*skill.description), ("folder", "Do it."));
        let lines: Vec<_> = skill.flaws.iter().map(|flaw| flaw.line.unwrap()).collect();
        assert_eq!(lines, [2, 1, 4, 3], "{:?}", skill.flaws);
    }

    #[test]
    fn a_hopeless_file_gets_its_line() {
        let error = |text| Skill::parse(Path::new("a/SKILL.md"), text).unwrap_err().to_string();
        assert!(error("\n---\nname: a\n").starts_with("a/SKILL.md:2: this `---` is never closed"));
        assert!(error("").starts_with("a/SKILL.md:1: the skill is empty"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_description_spoils_the_keys_around_it(text in r##"[ -~风🪁]{0,30}(\n  [ -,.-~]{0,10}){0,2}"##) {
            let skill = parse(&format!("name: n\ndescription: {text}\nuser-invocable: no"));
            prop_assert_eq!((&*skill.name, skill.is_invocable), ("n", false));
        }
    }
}
