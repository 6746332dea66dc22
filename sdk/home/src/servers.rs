//! The MCP servers in `kite.json`, in the shape that other MCP clients use.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use crate::{Document, FileError, Home, Places, Secret, Settings, Step, Variables};

pub(crate) const KEY: &str = "mcpServers";
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(120);
const MAX_NAME_CHARACTERS: usize = 40;
const EXAMPLE: &str = r#""mcpServers": { "<name>": { "command": … } }"#;
const PLACES: Places = &[
    ("at the top of the file", &[KEY]),
    (
        "in switches.json, which alone decides who may use a tool",
        &["alwaysAllow", "autoApprove", "excludeTools", "includeTools", "tools", "trust"],
    ),
];

/// By name. A mistake in one entry is that entry's alone.
pub type McpServers = BTreeMap<String, Result<McpServer, FileError>>;

#[derive(Debug, Clone, PartialEq)]
pub struct McpServer {
    pub transport: McpTransport,
    /// For one call.
    pub time_limit: Duration,
    /// The values of the `${VAR}`s in the entry.
    pub substituted: Vec<Secret>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum McpTransport {
    Stdio(McpProgram),
    Http(McpEndpoint),
}

#[derive(Debug, Clone, PartialEq)]
pub struct McpProgram {
    pub command: PathBuf,
    pub args: Vec<Secret>,
    pub env: BTreeMap<String, Secret>,
    pub cwd: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct McpEndpoint {
    pub url: Secret,
    pub headers: BTreeMap<String, Secret>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(rename = "type", alias = "transport")]
    kind: Option<Kind>,
    command: Option<PathBuf>,
    args: Option<Vec<Secret>>,
    env: Option<BTreeMap<String, Secret>>,
    cwd: Option<PathBuf>,
    #[serde(alias = "httpUrl", alias = "serverUrl")]
    url: Option<Secret>,
    headers: Option<BTreeMap<String, Secret>>,
    timeout_seconds: Option<NonZeroU32>,
    /// It is read before the rest, which may then need variables that are not set.
    #[serde(rename = "disabled")]
    _disabled: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Stdio,
    #[serde(alias = "streamable-http", alias = "streamable_http", alias = "streamableHttp")]
    Http,
    Sse,
}

impl Settings {
    /// Whether there is anything for the `mcp` module to run, or a mistake for it to report.
    pub fn names_mcp_servers(home: &Home) -> Result<bool, FileError> {
        Ok(Self::document(home)?.has_content(&[KEY.into()]))
    }

    /// Those that are not disabled.
    pub fn load_mcp_servers(home: &Home) -> Result<McpServers, FileError> {
        let document = Self::document(home)?.with_places(PLACES);
        // A fault in `.env` counts only where an entry needs one of its variables.
        let variables = Variables::load(home).unwrap_or_default();
        let names = document.keys(&[KEY.into()]);
        if names.is_empty() && document.has_content(&[KEY.into()]) {
            return Err(document.error(&[KEY.into()], format!("write it as {EXAMPLE}")));
        }
        let is_on = |name: &&&str| {
            document.read(&[KEY.into(), (**name).into(), "disabled".into()], &variables) != Ok(true)
        };
        let read = |name: &&str| {
            let reader = Reader { home, document: &document, variables: &variables, name };
            ((*name).to_owned(), reader.check_name(&names).and_then(|()| reader.server()))
        };
        Ok(names.iter().filter(is_on).map(read).collect())
    }
}

struct Reader<'a> {
    home: &'a Home,
    document: &'a Document,
    variables: &'a Variables,
    name: &'a str,
}

impl Reader<'_> {
    /// A tool is `<server>__<tool>`, so `<server>__*` must match no other server's.
    fn check_name(&self, all: &[&str]) -> Result<(), FileError> {
        let name = self.name;
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
        let fits = (1..=MAX_NAME_CHARACTERS).contains(&name.chars().count());
        let twin = all.iter().find(|it| **it != name && it.to_lowercase() == name.to_lowercase());
        let message = match (name, twin) {
            (KEY | "servers", _) => format!("`{name}` is one level too many; write {EXAMPLE}"),
            ("type" | "command" | "args" | "env" | "cwd" | "url" | "headers", _) => {
                format!("`{name}` belongs inside a named server, as in {EXAMPLE}")
            }
            _ if !is_plain || !fits || name.contains("__") || name.ends_with('_') => format!(
                "`{name}` cannot start a tool's name; use up to {MAX_NAME_CHARACTERS} letters and \
                 digits, with `-` or a single `_` between them"
            ),
            (_, Some(twin)) => format!("switches cannot tell `{name}` from `{twin}`; rename one"),
            _ => return Ok(()),
        };
        Err(self.document.error(&self.place(), message))
    }

    fn server(&self) -> Result<McpServer, FileError> {
        let entry: Entry = self.document.read(&self.place(), self.variables)?;
        let limit = entry.timeout_seconds.map(|it| Duration::from_secs(it.get().into()));
        let transport = self.transport(entry).map_err(|(key, message)| {
            self.document.error(&[&self.place()[..], &[key.into()]].concat(), message)
        })?;
        let references = self.document.references(&self.place());
        let substituted = references.iter().filter_map(|name| self.variables.get(name));
        Ok(McpServer {
            transport,
            time_limit: limit.unwrap_or(DEFAULT_TIME_LIMIT),
            substituted: substituted.map(Secret).collect(),
        })
    }

    /// An error has the key that it is about.
    fn transport(&self, entry: Entry) -> Result<McpTransport, (&str, &str)> {
        let Entry { kind, command, args, env, cwd, url, headers, .. } = entry;
        let (args, env) = (args.unwrap_or_default(), env.unwrap_or_default());
        let headers = headers.unwrap_or_default();
        let is_web = |url: &str| ["http://", "https://"].iter().any(|it| url.starts_with(it));
        let url = url.map(|url| Secret(url.0.trim().into()));
        match (command, url, kind) {
            (.., Some(Kind::Sse)) => Err((
                "type",
                "Kite does not speak the old `sse` transport; take `type` out, and give the \
                 server's streamable HTTP address, which often ends in /mcp",
            )),
            (Some(_), Some(_), _) => Err(("url", "give a `command` or a `url`, not both")),
            (Some(_), None, Some(Kind::Http)) | (None, Some(_), Some(Kind::Stdio)) => {
                Err(("type", "`stdio` goes with a `command`, and `http` with a `url`"))
            }
            (None, None, _) => Err(("command", "give a `command` to run, or a `url`")),
            (Some(_), ..) if !headers.is_empty() => {
                Err(("headers", "`headers` go with a `url`; a `command` takes `env`"))
            }
            (Some(command), ..) => {
                let cwd = cwd.map(|cwd| self.home.root().join(with_user_home(&cwd)));
                let command = with_user_home(&command);
                Ok(McpTransport::Stdio(McpProgram { command, args, env, cwd }))
            }
            _ if !args.is_empty() || !env.is_empty() || cwd.is_some() => {
                Err(("env", "`args`, `env` and `cwd` go with a `command`; a `url` takes `headers`"))
            }
            (_, Some(url), _) if is_web(&url.0.to_lowercase()) => {
                Ok(McpTransport::Http(McpEndpoint { url, headers }))
            }
            _ => Err(("url", "`url` must start with https:// or http://")),
        }
    }

    fn place(&self) -> [Step<'_>; 2] {
        [KEY.into(), self.name.into()]
    }
}

fn with_user_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(user)) => user.join(rest),
        _ => path.to_owned(),
    }
}
