//! What a skill requires of the machine, and how to supply it.

use serde_json::Value;

use crate::front::list;

#[derive(Debug, Clone, Default)]
pub struct Needs {
    /// What the skill says itself, if it does.
    pub runs_commands: Option<bool>,
    /// Only the system is checked.
    always: bool,
    systems: Vec<String>,
    programs: Vec<String>,
    any_program: Vec<String>,
    variables: Vec<String>,
    settings: Vec<String>,
    installers: Vec<Value>,
}

/// What there is.
pub struct Supply<'a> {
    /// As Node names it.
    pub system: &'a str,
    pub has_program: &'a dyn Fn(&str) -> bool,
    pub has_variable: &'a dyn Fn(&str) -> bool,
    /// Whether the operator has switched the skill on by name.
    pub is_wanted: bool,
}

impl Needs {
    pub fn read(metadata: &Value, runs_commands: Option<bool>) -> Self {
        let requires = &metadata["requires"];
        Self {
            runs_commands,
            always: metadata["always"] == true,
            systems: list(&metadata["os"]),
            programs: list(&requires["bins"]),
            any_program: list(&requires["anyBins"]),
            variables: list(&requires["env"]),
            settings: list(&requires["config"]),
            installers: metadata["install"].as_array().cloned().unwrap_or_default(),
        }
    }

    pub fn names_programs(&self) -> bool {
        !self.programs.is_empty() || !self.any_program.is_empty()
    }

    /// Each thing that is lacking, with the way to supply it. `key` is the skill's in `config.json`.
    pub fn missing(&self, supply: &Supply, key: &str) -> Vec<String> {
        if !is_for(&self.systems, supply.system) {
            return vec![format!("it runs only on {}", self.systems.join(" or "))];
        }
        if self.always {
            return Vec::new();
        }
        let mut programs: Vec<_> =
            self.programs.iter().filter(|it| !(supply.has_program)(it)).cloned().collect();
        if !self.any_program.is_empty()
            && !self.any_program.iter().any(|it| (supply.has_program)(it))
        {
            programs.push(self.any_program.join(" or "));
        }
        let variables = self.variables.iter().filter(|name| !(supply.has_variable)(name));
        let variables: Vec<_> =
            variables.map(|name| format!(r#""{name}": "${{{name}}}""#)).collect();

        let add =
            |block: String| format!(r#"add "{key}": {{ {block} }} under "skills" in config.json"#);
        let lacks = [
            (!programs.is_empty()).then(|| {
                format!("it needs {} on PATH{}", programs.join(", "), self.advice(supply))
            }),
            (!variables.is_empty()).then(|| {
                format!(
                    "it needs variables; {}",
                    add(format!(r#""env": {{ {} }}"#, variables.join(", ")))
                )
            }),
            (!self.settings.is_empty() && !supply.is_wanted).then(|| {
                let settings = self.settings.join(", ");
                format!(
                    "it needs OpenClaw's {settings}; to use it anyway, {}",
                    add(r#""enabled": true"#.into())
                )
            }),
        ];
        lacks.into_iter().flatten().collect()
    }

    fn advice(&self, supply: &Supply) -> String {
        let installers =
            self.installers.iter().filter(|it| is_for(&list(&it["os"]), supply.system));
        let commands: Vec<_> = installers.filter_map(install_command).collect();
        if commands.is_empty() {
            String::new()
        } else {
            format!("; to install: {}", commands.join(", or "))
        }
    }
}

fn is_for(systems: &[String], system: &str) -> bool {
    systems.is_empty() || systems.iter().any(|it| it.eq_ignore_ascii_case(system))
}

fn install_command(installer: &Value) -> Option<String> {
    let (command, keys): (_, &[_]) =
        match installer["kind"].as_str().or(installer["type"].as_str())? {
            "brew" => ("brew install", &["formula", "cask"]),
            "node" => ("npm install -g", &["package"]),
            "go" => ("go install", &["module"]),
            "uv" => ("uv tool install", &["package"]),
            "apt" => ("apt install", &["package"]),
            "download" => ("curl -LO", &["url"]),
            _ => return None,
        };
    let what = keys.iter().find_map(|key| installer[key].as_str())?;
    Some(format!("{command} {}", kite_home::quote(what.as_ref())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn missing(metadata: Value) -> Vec<String> {
        let has = |name: &str| name.eq_ignore_ascii_case("here");
        let supply =
            Supply { system: "linux", has_program: &has, has_variable: &has, is_wanted: false };
        Needs::read(&metadata, None).missing(&supply, "key")
    }

    #[test]
    fn what_is_lacking_is_named_with_the_way_to_get_it() {
        let requires =
            json!({ "bins": ["here", "gh"], "anyBins": ["a", "here"], "env": ["HERE", "KEY"] });
        let install = json!([{ "kind": "brew", "formula": "gh; rm x" }, { "kind": "go", "module": "m", "os": "darwin" }]);
        assert_eq!(
            missing(json!({ "requires": requires, "install": install })),
            [
                "it needs gh on PATH; to install: brew install 'gh; rm x'",
                r#"it needs variables; add "key": { "env": { "KEY": "${KEY}" } } under "skills" in config.json"#,
            ]
        );
    }

    #[test]
    fn always_waives_all_but_the_system() {
        let requires = json!({ "bins": ["gh"], "config": ["a.b"] });
        assert_eq!(missing(json!({ "requires": requires })).len(), 2);
        assert!(missing(json!({ "always": true, "requires": requires })).is_empty());
        assert_eq!(
            missing(json!({ "always": true, "os": ["darwin"] })),
            ["it runs only on darwin"]
        );
    }
}
