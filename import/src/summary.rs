//! A plan in words.

use std::fmt::{self, Display, Formatter};

use crate::access::Rule;
use crate::source::members;
use crate::{Person, Plan};

impl Display for Plan {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "From {}, into {}", self.origin, self.home.root().display())?;

        let channels = self.channels.iter().map(|(id, block)| {
            let accounts = block.get("accounts").into_iter().flat_map(members);
            match list(accounts.map(|(name, _)| name)) {
                Some(accounts) => format!("{id}, with the accounts {accounts}"),
                None => id.clone(),
            }
        });
        section(f, "Channels", channels)?;
        let models = self.models.iter().map(|(name, model)| {
            let text = |key: &str| model[key].as_str().unwrap_or_default();
            format!("{name}: {} ({})", text("model"), text("provider"))
        });
        section(f, "Models", models)?;
        let agents = self.profiles.keys().filter_map(|file| file.parent()?.file_name());
        section(f, "Agents", list(agents.map(|name| name.display())))?;

        let people =
            self.people.iter().map(|Person { account, role, rules, .. }| match role.is_owner() {
                true if rules.is_empty() => format!("{account} is an owner"),
                true => with_rules(format_args!("{account} is an owner, but"), rules),
                false if rules.is_empty() => format!("{account} may do nothing"),
                false => with_rules(account, rules),
            });
        let others = self.switches.values().map(|(whom, rules)| with_rules(whom, rules));
        section(f, "Who may do what", people.chain(others))?;

        section(f, "Skills", list(self.skills.keys()))?;
        section(f, "Plugins to install from npm", list(&self.packages))?;
        let entries = self.plugin_entries.keys().chain(self.skill_entries.keys());
        section(f, "Settings of plugins and skills", list(entries))?;
        section(f, "Secrets, into .env", list(self.secrets.keys()))?;
        section(f, "Left behind", &self.left)
    }
}

fn with_rules(whom: impl Display, rules: &[Rule]) -> String {
    rules.iter().fold(whom.to_string(), |text, rule| format!("{text}\n    {rule}"))
}

/// `None` if there are no names.
fn list(names: impl IntoIterator<Item: Display>) -> Option<String> {
    names.into_iter().map(|name| name.to_string()).reduce(|list, name| format!("{list}, {name}"))
}

fn section(
    f: &mut Formatter,
    heading: &str,
    lines: impl IntoIterator<Item: Display>,
) -> fmt::Result {
    let lines: String = lines.into_iter().map(|line| format!("\n  {line}")).collect();
    if lines.is_empty() { Ok(()) } else { write!(f, "\n\n{heading}{lines}") }
}
