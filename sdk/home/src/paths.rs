//! Where everything is.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use kite_protocol::{AgentId, ChannelId, ModuleId, PeerId};

const SWITCHES: &str = "switches.json";

/// The folder that holds all that is the operator's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    root: PathBuf,
}

impl Home {
    pub const VARIABLE: &str = "KITE_HOME";

    /// `KITE_HOME`, or else `~/.kite`.
    pub fn locate() -> io::Result<Self> {
        folder_from(Self::VARIABLE, default_root()).map(Self::at)
    }

    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// Creates the folders that Kite writes in, closed to other users.
    pub fn create(&self) -> io::Result<()> {
        for folder in [self.workspace(), self.data(), self.logs(), self.run()] {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder).map_err(|error| {
                let (folder, fix) =
                    (folder.display(), "set KITE_HOME to a folder that you can write");
                io::Error::new(error.kind(), format!("cannot create {folder}: {error}; {fix}"))
            })?;
        }
        Ok(())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn settings_file(&self) -> PathBuf {
        self.root.join("kite.json")
    }

    pub fn env_file(&self) -> PathBuf {
        self.root.join(".env")
    }

    pub fn global_switches(&self) -> PathBuf {
        self.root.join(SWITCHES)
    }

    pub fn channels(&self) -> PathBuf {
        self.root.join("channels")
    }

    pub fn channel_switches(&self, channel: &ChannelId) -> PathBuf {
        self.channels().join(channel.as_str()).join(SWITCHES)
    }

    pub fn agents(&self) -> PathBuf {
        self.root.join("agents")
    }

    pub fn agent_switches(&self, agent: &AgentId) -> PathBuf {
        self.agents().join(agent.as_str()).join(SWITCHES)
    }

    pub fn profile_file(&self, agent: &AgentId) -> PathBuf {
        self.agents().join(agent.as_str()).join("profile.md")
    }

    pub fn peers(&self) -> PathBuf {
        self.root.join("peers")
    }

    pub fn peer_switches(&self, peer: &PeerId) -> PathBuf {
        self.peers().join(peer.as_str()).join(SWITCHES)
    }

    pub fn extensions(&self) -> PathBuf {
        self.root.join("extensions")
    }

    /// Where channel plugins are installed and configured.
    pub fn channel_bridge(&self) -> PathBuf {
        self.extensions().join("channels/clawdbot-bridge")
    }

    pub fn channel_config(&self) -> PathBuf {
        self.channel_bridge().join("config.json")
    }

    /// Where tool plugins and skills are installed and configured.
    pub fn skills_bridge(&self) -> PathBuf {
        self.service_folder(&ModuleId::skills_bridge())
    }

    pub fn skills_config(&self) -> PathBuf {
        self.skills_bridge().join("config.json")
    }

    /// The folder of a built-in service, which holds its `permissions/` and its own settings.
    pub fn service_folder(&self, module: &ModuleId) -> PathBuf {
        self.extensions().join("services").join(module.as_str())
    }

    pub fn workspace(&self) -> PathBuf {
        self.root.join("workspace")
    }

    pub fn data(&self) -> PathBuf {
        self.root.join("data")
    }

    pub fn kernel_database(&self) -> PathBuf {
        self.data().join("kernel.db")
    }

    pub fn audit_database(&self) -> PathBuf {
        self.data().join("audit.db")
    }

    /// Copies of the files that wait to be sent.
    pub fn outbox_files(&self) -> PathBuf {
        self.data().join("outbox")
    }

    pub fn module_data(&self, module: &ModuleId) -> PathBuf {
        self.data().join("modules").join(module.as_str())
    }

    pub fn logs(&self) -> PathBuf {
        self.root.join("logs")
    }

    pub fn log_file(&self, module: &ModuleId) -> PathBuf {
        self.logs().join(format!("{module}.log"))
    }

    pub fn run(&self) -> PathBuf {
        self.root.join("run")
    }

    /// What the launcher found in a module's folder, for its SDK.
    pub fn layout_file(&self, module: &ModuleId) -> PathBuf {
        self.run().join(format!("{module}.layout.json"))
    }

    /// Held by the launcher.
    pub fn launcher_lock(&self) -> PathBuf {
        self.run().join("kite.lock")
    }

    pub fn kernel_lock(&self) -> PathBuf {
        self.run().join("kernel.lock")
    }

    /// The running kernel's port and the operator's token.
    pub fn operator_credentials(&self) -> PathBuf {
        self.run().join("operator.json")
    }

    /// A `kite` command that works as printed, for this home and in any terminal.
    pub fn command(&self, arguments: &str) -> String {
        let this = std::env::current_exe().unwrap_or_else(|_| "kite".into());
        let on_path = which::which("kite").and_then(which::CanonicalPath::new);
        let program =
            if on_path.is_ok_and(|found| found == this) { "kite".into() } else { quote(&this) };
        let home = match default_root() {
            Some(default) if default == self.root => String::new(),
            _ => format!("{}={} ", Self::VARIABLE, quote(&self.root)),
        };
        format!("{home}{program} {arguments}").trim_end().to_owned()
    }
}

/// `KITE_CACHE`, or else `kite` in the platform's cache folder.
pub fn cache_dir() -> io::Result<PathBuf> {
    folder_from("KITE_CACHE", dirs::cache_dir().map(|cache| cache.join("kite")))
}

fn default_root() -> Option<PathBuf> {
    dirs::home_dir().map(|home| home.join(".kite"))
}

fn folder_from(variable: &str, default: Option<PathBuf>) -> io::Result<PathBuf> {
    let chosen = std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = chosen
        .or(default)
        .ok_or_else(|| io::Error::other(format!("this user has no home folder; set {variable}")))?;
    std::path::absolute(folder)
}

/// A path as one word of a shell command.
pub fn quote(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), Into::into)
}
