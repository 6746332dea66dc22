//! `module.md`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kite_home::{FileError, Places, Startup, frontmatter};
use kite_protocol::ModuleId;
use kite_protocol::hook::{HookOffer, Point};
use kite_protocol::layout::Sandbox;
use kite_schema::Schema;
use serde::de::{self, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

pub use crate::runtime::Runtime;

pub const FILE: &str = "module.md";
const PLACES: Places = &[
    ("under `sandbox:`, indented", &["read", "write", "net", "memory_mb"]),
    ("under its point in `hooks:`, indented", &["priority", "required", "timeout_ms"]),
    ("under `launch:`, indented", &["cmd", "env", "cwd", "boot_stdin", "timeout"]),
    (
        "at the top level, with no indent",
        &[
            "name",
            "type",
            "state",
            "runtime",
            "entry",
            "depends_on",
            "restart",
            "preferred_port",
            "reload",
            "hooks",
            "settings",
            "sandbox",
        ],
    ),
];
const DEFAULT_READY_TIME: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    /// Defaults to the folder's name.
    pub name: Option<ModuleId>,
    pub state: Startup,
    pub runtime: Runtime,
    pub entry: Option<PathBuf>,
    pub preferred_port: u16,
    #[serde(deserialize_with = "frontmatter::list")]
    pub depends_on: Vec<ModuleId>,
    pub restart: Restart,
    #[serde(deserialize_with = "or_default")]
    pub launch: Launch,
    /// Whether a save restarts it. `None` means yes.
    pub reload: Option<bool>,
    #[serde(deserialize_with = "or_default")]
    pub hooks: BTreeMap<Point, Option<HookKeys>>,
    /// JSON Schema, or the short form.
    pub settings: Option<Value>,
    pub sandbox: Option<Sandbox>,

    // These describe the module to people and models.
    pub display_name: Option<String>,
    pub version: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<Kind>,
    #[serde(rename = "events")]
    _events: IgnoredAny,
    #[serde(rename = "subscriptions")]
    _subscriptions: IgnoredAny,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HookKeys {
    priority: i64,
    required: bool,
    timeout_ms: Option<u64>,
}

pub type RequiredHooks = Vec<(Point, HookOffer)>;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Channel,
    Infrastructure,
    Kernel,
    Service,
    Agent,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// When a module that has exited is started again.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Restart {
    #[default]
    #[serde(alias = "true", alias = "yes")]
    Always,
    #[serde(alias = "on_failure")]
    OnFailure,
    #[serde(alias = "false", alias = "no")]
    Never,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Launch {
    /// The program and its arguments, in place of the runtime and the entry.
    #[serde(deserialize_with = "words")]
    pub cmd: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub env: BTreeMap<String, String>,
    pub cwd: Option<PathBuf>,
    pub boot_stdin: bool,
    /// How long the module may take to get ready.
    #[serde(deserialize_with = "seconds")]
    pub timeout: Duration,
}

impl Default for Launch {
    fn default() -> Self {
        let (cmd, env, cwd) = Default::default();
        Self { cmd, env, cwd, boot_stdin: true, timeout: DEFAULT_READY_TIME }
    }
}

impl Manifest {
    pub fn parse(path: &Path, text: &str) -> Result<Self, FileError> {
        let (mut manifest, _about): (Self, _) = frontmatter::parse_required(path, text, PLACES)?;
        let fault = |key, message| FileError::new(path, frontmatter::line_of(text, key), message);
        if let Some(settings) = manifest.settings.clone() {
            Schema::new(settings)
                .check_itself()
                .map_err(|error| fault("settings", format!("`settings`: {error}")))?;
        }
        manifest.check_confinement().map_err(|(key, message)| fault(key, message.into()))?;
        manifest.depends_on.retain(|id| !id.is_kernel() && *id != ModuleId::launcher());
        Ok(manifest)
    }

    pub fn hook(&self, point: Point) -> HookOffer {
        let keys = self.hooks.get(&point).cloned().flatten();
        let HookKeys { priority, required, timeout_ms } = keys.unwrap_or_default();
        HookOffer { priority, required, timeout_ms, plugin: None }
    }

    pub fn required_hooks(&self) -> RequiredHooks {
        let hooks = self.hooks.keys().map(|&point| (point, self.hook(point)));
        hooks.filter(|(_, offer)| offer.required).collect()
    }

    /// A module that seems confined must be so. The error has the key at fault.
    fn check_confinement(&self) -> Result<(), (&'static str, &'static str)> {
        let loads_code = |name: &String| name.starts_with("LD_") || name.starts_with("DYLD_");
        match self.runtime {
            Runtime::Deno if !self.launch.cmd.is_empty() => {
                Err(("launch", "`launch.cmd` would run outside the sandbox; remove it"))
            }
            Runtime::Deno if self.launch.env.keys().any(loads_code) => {
                Err(("launch", "a variable of the loader's would get past the sandbox; remove it"))
            }
            Runtime::Deno => Ok(()),
            _ if self.sandbox.is_some() => {
                Err(("sandbox", "`sandbox` confines only `runtime: deno`; set that, or remove it"))
            }
            _ => Ok(()),
        }
    }
}

/// A key with nothing after it counts as absent.
fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + Deserialize<'de>,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let seconds = f64::deserialize(deserializer)?;
    if !(0.0..=86_400.0).contains(&seconds) {
        return Err(de::Error::custom("give a number of seconds, from 0 to 86400"));
    }
    Ok(Duration::from_secs_f64(seconds))
}

/// A list of words, or one line that is split as a shell would split it.
fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    struct Words;

    impl<'de> de::Visitor<'de> for Words {
        type Value = Vec<String>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a command, as in [python3, main.py]")
        }

        fn visit_str<E: de::Error>(self, line: &str) -> Result<Self::Value, E> {
            shlex::split(line).ok_or_else(|| E::custom("a quote in the command is never closed"))
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
            Deserialize::deserialize(de::value::SeqAccessDeserializer::new(list))
        }
    }

    deserializer.deserialize_any(Words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(keys: &str) -> Result<Manifest, FileError> {
        Manifest::parse(Path::new("module.md"), &format!("---\n{keys}\n---\nAbout it.\n"))
    }

    #[test]
    fn values_need_no_quotes() {
        let keys = "version: 1.10\nrestart: false\ndepends_on: model\nlaunch:\n  \
                    cmd: [sleep, 1.50]\n  env: {PORT: 080, DEBUG: true}\n  timeout: 0.5";
        let Manifest { restart, depends_on, launch, .. } = parse(keys).unwrap();
        assert_eq!((restart, depends_on), (Restart::Never, vec![ModuleId::model()]));
        assert_eq!(launch.cmd, ["sleep", "1.50"]);
        assert_eq!(launch.env.into_values().collect::<Vec<_>>(), ["true", "080"]);
        assert_eq!(launch.timeout, Duration::from_millis(500));
    }

    #[test]
    fn a_command_may_be_one_line() {
        let launch = parse("launch:\n  cmd: python3 'my file.py'").unwrap().launch;
        assert_eq!(launch.cmd, ["python3", "my file.py"]);
    }

    #[test]
    fn a_module_cannot_only_seem_confined() {
        for keys in [
            "sandbox: {net: []}",
            "runtime: deno\nlaunch: {cmd: sh}",
            "runtime: deno\nlaunch: {env: {LD_PRELOAD: a.so}}",
        ] {
            assert!(parse(keys).unwrap_err().message.contains("sandbox"), "{keys}");
        }
        parse("runtime: deno\nsandbox: {env: [A]}\nlaunch: {env: {A: b}}").unwrap();
    }

    #[test]
    fn the_kernel_is_always_there() {
        assert_eq!(parse("depends_on: [kernel, event_hub, registry]").unwrap().depends_on, []);
    }

    #[test]
    fn a_mistake_gets_its_line_and_the_fix() {
        let error = |keys| parse(keys).unwrap_err().to_string();
        assert_eq!(
            error("name: a\ndepend_on: [b]"),
            "module.md:3: unknown key `depend_on`; did you mean `depends_on`?"
        );
        assert_eq!(
            error("timeout: 5"),
            "module.md:2: unknown key `timeout`; it belongs under `launch:`, indented"
        );
        assert_eq!(
            error("state: disable"),
            "module.md:2: unknown value `disable`; did you mean `disabled`?"
        );
    }
}
