//! Names that Kite gives, and ids that platforms give.

use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

const MAX_NAME_BYTES: usize = 96;
const MAX_PLATFORM_ID_BYTES: usize = 512;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a valid {kind}: {rule}")]
pub struct InvalidId {
    text: String,
    kind: &'static str,
    rule: &'static str,
}

impl InvalidId {
    fn new(text: &str, kind: &'static str, rule: &'static str) -> Self {
        Self { text: text.chars().take(80).collect(), kind, rule }
    }
}

/// Names become folder names and parts of method names, so they hold no dot, slash or space.
pub(crate) fn check_name(text: &str) -> Result<(), &'static str> {
    let fits = (1..=MAX_NAME_BYTES).contains(&text.len());
    let plain = text.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
    (fits && plain).then_some(()).ok_or("use letters, digits, `-` and `_`, up to 96 bytes")
}

fn check_platform_id(text: &str) -> Result<(), &'static str> {
    (1..=MAX_PLATFORM_ID_BYTES).contains(&text.len()).then_some(()).ok_or("use 1 to 512 bytes")
}

/// Takes a whole number as its digits. A float has already lost some, so it is refused.
struct TextOrDigits;

impl de::Visitor<'_> for TextOrDigits {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an id in quotes")
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_u64<E>(self, number: u64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_i64<E>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $kind:literal, $check:path $(, $known:ident = $text:literal)*) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
        #[schemars(inline)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }

            $(pub fn $known() -> Self {
                Self($text.into())
            })*
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                $check(text).map_err(|rule| InvalidId::new(text, $kind, rule))?;
                Ok(Self(text.into()))
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(TextOrDigits)?.parse().map_err(de::Error::custom)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        #[cfg(feature = "sqlite")]
        impl rusqlite::ToSql for $name {
            fn to_sql(&self) -> rusqlite::Result<rusqlite::types::ToSqlOutput<'_>> {
                Ok(self.as_str().into())
            }
        }

        #[cfg(feature = "sqlite")]
        impl rusqlite::types::FromSql for $name {
            fn column_result(
                value: rusqlite::types::ValueRef<'_>,
            ) -> rusqlite::types::FromSqlResult<Self> {
                Ok(Self(value.as_str()?.into()))
            }
        }
    };
}

id!(
    ModuleId,
    "module name",
    check_name,
    kernel = "kernel",
    launcher = "launcher",
    operator = "operator",
    conversation = "conversation",
    mcp = "mcp",
    model = "model",
    tools = "tools",
    channel_bridge = "clawdbot-bridge",
    skills_bridge = "clawdbot-skills"
);
id!(AgentId, "agent name", check_name, main = "main");
id!(
    ChannelId,
    "channel name",
    check_name,
    cli = "cli",
    console = "console",
    http = "http",
    mcp = "mcp",
    rpc = "rpc"
);
id!(
    /// A person, who may have accounts on several channels.
    PeerId, "peer id", check_name, operator = "operator"
);
id!(Role, "role", check_name, owner = "owner", member = "member", guest = "guest");
id!(SessionId, "session id", check_name);
id!(
    /// Names one turn for good: the same in every attempt, and never used again.
    TurnId, "turn id", check_name
);
id!(
    /// A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
    PlatformId, "id", check_platform_id, default_account = "default"
);

impl ModuleId {
    /// Whether this is the first word of some of the kernel's own methods, or one of its names.
    pub fn is_kernel(&self) -> bool {
        let namespaces =
            ["channel", "event", "hook", "identity", "registry", "rpc", "session", "tool"];
        matches!(self.as_str(), "kernel" | "event_hub") || namespaces.contains(&self.as_str())
    }

    /// Whether no module may have this name.
    pub fn is_reserved(&self) -> bool {
        self.is_kernel() || matches!(self.as_str(), "launcher" | "operator")
    }
}

impl ChannelId {
    /// The id in an address such as `wecom:group:ID`, without this channel's name and the `kinds`.
    pub fn id_within<'a>(&self, address: &'a str, kinds: &[&str]) -> &'a str {
        [self.as_str()].iter().chain(kinds).fold(address, |rest, prefix| {
            rest.strip_prefix(prefix).and_then(|it| it.strip_prefix(':')).unwrap_or(rest)
        })
    }
}

impl Role {
    pub fn built_in() -> [Self; 3] {
        [Self::owner(), Self::member(), Self::guest()]
    }

    /// Whether they differ at most in case.
    pub fn is_like(&self, other: &Self) -> bool {
        self.as_str().eq_ignore_ascii_case(other.as_str())
    }

    pub fn is_owner(&self) -> bool {
        self.as_str() == "owner"
    }
}

/// A person's account on one channel, written `<channel>:<sender id>`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Account {
    pub channel: ChannelId,
    pub sender: PlatformId,
}

impl FromStr for Account {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        let (channel, sender) = text.split_once(':').ok_or_else(|| {
            InvalidId::new(text, "account", "write <channel>:<sender id>, as in telegram:1001")
        })?;
        Ok(Self { channel: channel.parse()?, sender: sender.parse()? })
    }
}

impl TryFrom<String> for Account {
    type Error = InvalidId;

    fn try_from(text: String) -> Result<Self, InvalidId> {
        text.parse()
    }
}

impl From<Account> for String {
    fn from(account: Account) -> Self {
        account.to_string()
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.channel, self.sender)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_numeric_id_keeps_every_digit_or_is_refused() {
        let read = |json| serde_json::from_str::<PlatformId>(json);
        assert_eq!(read("1234567890123456789").unwrap().as_str(), "1234567890123456789");
        assert_eq!(read("-1001234567890").unwrap().as_str(), "-1001234567890");
        assert!(read("123456789012345678901234567890").is_err());
    }

    #[test]
    fn a_name_cannot_leave_its_folder() {
        for text in ["", "..", "a/b", "a\\b", "a.b", "a b", "a\0"] {
            assert!(text.parse::<PeerId>().is_err(), "{text:?}");
        }
        assert_eq!("小助手".parse::<AgentId>().unwrap().as_str(), "小助手");
    }

    #[test]
    fn a_sender_id_may_hold_colons() {
        let account: Account = "matrix:@a:example.org".parse().unwrap();
        assert_eq!(account.sender.as_str(), "@a:example.org");
    }
}
