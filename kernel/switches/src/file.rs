//! The shape of one `switches.json`.

use kite_protocol::{PlatformId, Role};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use wildmatch::WildMatch;

use crate::Facts;
use crate::name::Name;

/// Where each key belongs, for error messages.
pub const PLACES: &[(&str, &[&str])] = &[
    ("inside a rule, as in \"rules\": [{ … }]", &["role", "chat", "space", "account"]),
    ("at the top of the file", &["rules"]),
    ("in a list, as in \"allow\": [\"talk\"]", &["talk"]),
];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Switches {
    allow: Vec<Name>,
    ask: Vec<Name>,
    deny: Vec<Name>,
    pub(crate) rules: Vec<Rule>,
}

/// A file under `permissions/`: switches that can only refuse, and settings for the provider.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions<Settings: Default> {
    allow: Vec<Name>,
    ask: Vec<Name>,
    deny: Vec<Name>,
    rules: Vec<Rule>,
    settings: Settings,
}

impl<Settings: Default> Permissions<Settings> {
    /// Fails with the first name that it allows.
    pub fn into_parts(self) -> Result<(Switches, Settings), Position> {
        let Self { allow, ask, deny, rules, settings } = self;
        let switches = Switches { allow, ask, deny, rules };
        let allowed = switches.names(List::Allow, |_| true).next().map(|(position, _)| position);
        allowed.map_or(Ok((switches, settings)), Err)
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rule {
    #[serde(deserialize_with = "never_null")]
    pub role: Option<Role>,
    #[serde(deserialize_with = "never_null")]
    chat: Option<ChatCondition>,
    #[serde(deserialize_with = "never_null")]
    space: Option<IdCondition>,
    #[serde(deserialize_with = "never_null")]
    account: Option<IdCondition>,
    allow: Vec<Name>,
    ask: Vec<Name>,
    deny: Vec<Name>,
}

/// A `null` condition would otherwise vanish, and its rule would count for everyone.
fn never_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

#[derive(Debug, Clone, Deserialize)]
#[serde(from = "PlatformId")]
struct IdCondition(WildMatch);

impl From<PlatformId> for IdCondition {
    fn from(id: PlatformId) -> Self {
        Self(WildMatch::new(id.as_str().trim()))
    }
}

#[derive(Debug, Clone)]
enum ChatCondition {
    Direct,
    Group(WildMatch),
}

impl<'de> Deserialize<'de> for ChatCondition {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = PlatformId::deserialize(input)?;
        let text = text.as_str().trim();
        match text.strip_prefix("group:").map(str::trim) {
            Some(id) if !id.is_empty() => Ok(Self::Group(WildMatch::new(id))),
            None if text == "direct" => Ok(Self::Direct),
            _ => Err(D::Error::custom(format!(
                "\"{text}\" is not a chat; write \"direct\", \"group:<id>\" or \"group:*\""
            ))),
        }
    }
}

impl Rule {
    pub fn counts(&self, facts: &Facts) -> bool {
        let chat = self.chat.as_ref().is_none_or(|chat| match (chat, facts.group) {
            (ChatCondition::Direct, group) => group.is_none(),
            (ChatCondition::Group(glob), group) => {
                group.is_some_and(|id| glob.matches(id.as_str()))
            }
        });
        let holds = |condition: &Option<IdCondition>, fact: Option<&PlatformId>| {
            condition.as_ref().is_none_or(|glob| fact.is_some_and(|id| glob.0.matches(id.as_str())))
        };
        self.role.as_ref().is_none_or(|role| role.is_like(facts.role))
            && chat
            && holds(&self.space, facts.space)
            && holds(&self.account, facts.account)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum List {
    Allow,
    Ask,
    Deny,
}

impl List {
    pub fn key(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

/// Where a name stands in its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    /// `None` for the lists at the top.
    pub rule: Option<usize>,
    pub list: List,
    pub index: usize,
}

impl Switches {
    /// The names in the top list, then those in each rule that `counts`.
    pub(crate) fn names(
        &self,
        list: List,
        counts: impl Fn(&Rule) -> bool,
    ) -> impl Iterator<Item = (Position, &Name)> {
        let rules = self.rules.iter().enumerate().filter(move |(_, rule)| counts(rule));
        let rules = rules.map(|(index, rule)| (Some(index), [&rule.allow, &rule.ask, &rule.deny]));
        [(None, [&self.allow, &self.ask, &self.deny])].into_iter().chain(rules).flat_map(
            move |(rule, lists)| {
                let names = lists[list as usize].iter().enumerate();
                names.map(move |(index, name)| (Position { rule, list, index }, name))
            },
        )
    }
}
