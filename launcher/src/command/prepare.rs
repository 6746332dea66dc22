//! What has to be there before a module can run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kite_environment::{Failure, Installed, Installer, Sdk, in_cargo_bin};
use kite_home::{Home, Variables};
use parking_lot::Mutex;

use crate::log::Log;
use crate::plan::Module;
use crate::{Launcher, Runtime, strays};

/// These may also come from the home's `.env`.
const REGISTRIES: [&str; 6] = [
    "PIP_CERT",
    "PIP_EXTRA_INDEX_URL",
    "PIP_INDEX_URL",
    "NPM_CONFIG_REGISTRY",
    "NPM_TOKEN",
    "npm_config_registry",
];
const DENO: &str = "kite-deno";

/// How to run a module. Its environments stay in the cache for as long as this is kept.
#[derive(Default)]
pub struct Prepared {
    /// With `arguments`, for a module that has no `launch.cmd`.
    pub(super) program: PathBuf,
    pub(super) arguments: Vec<OsString>,
    /// What comes first on its `PATH`.
    pub(super) bins: Vec<PathBuf>,
    pub(super) variables: BTreeMap<String, OsString>,
    in_use: Vec<Installed>,
}

/// Dropping it stops the work. `say` tells the operator what takes time.
pub async fn prepare(
    launcher: &Launcher,
    module: &Module,
    say: impl Fn(String) + Send + Sync,
) -> Result<Prepared> {
    let (home, id) = (&launcher.home, &module.id);
    let Some(folder) = &module.folder else { return Ok(Prepared::default()) };

    let log = Mutex::new(Log::new(home.log_file(id)));
    let log = |line: &str| log.lock().write(line);
    // Whoever needs more of a broken `.env` reports it.
    let variables = Variables::load(home).unwrap_or_default();
    let settings = variables.network().into_iter().chain(variables.among(&REGISTRIES));
    let marks = [(strays::VARIABLE, strays::mark(home, id)), (Home::VARIABLE, home.root().into())];
    let installer = Installer {
        cache: &kite_home::cache_dir()?,
        folder,
        variables: settings.map(|(name, value)| (name, value.into())).chain(marks).collect(),
        say: &|news| {
            log(news);
            say(news.into());
        },
        log: &log,
    };
    let preparation = Preparation { launcher, module, installer, prepared: Prepared::default() };
    preparation.run(&variables).await.map_err(|error| match error.downcast_ref::<Failure>() {
        Some(failure) => {
            let logs = home.command(&format!("logs {id}"));
            let text = format!("{error:#} (all that it printed: {logs})");
            Told { text, may_pass: failure.may_pass }.into()
        }
        None => error,
    })
}

/// Whether a [`prepare`] that failed is worth another attempt with nothing changed.
pub fn may_pass(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Told>().is_some_and(|told| told.may_pass)
}

/// An installer's failure, as the operator is told it.
#[derive(Debug, thiserror::Error)]
#[error("{text}")]
struct Told {
    text: String,
    may_pass: bool,
}

struct Preparation<'a> {
    launcher: &'a Launcher,
    module: &'a Module,
    installer: Installer<'a>,
    prepared: Prepared,
}

impl Preparation<'_> {
    async fn run(mut self, variables: &Variables) -> Result<Prepared> {
        let manifest = &self.module.manifest;
        let has_crate = self.installer.folder.join("Cargo.toml").is_file();
        match manifest.runtime {
            // Nothing is installed for it: an install script would run outside the sandbox.
            Runtime::Deno => self.deno(variables)?,
            // There is no telling what the command runs, so the folder's files decide.
            runtime if !manifest.launch.cmd.is_empty() => {
                self.install_python(Sdk::IfUsed).await?;
                self.install_node(Sdk::IfUsed).await?;
                if runtime == Runtime::Binary && has_crate {
                    self.build().await?;
                }
            }
            Runtime::Python => self.python().await?,
            Runtime::Node => self.node().await?,
            Runtime::Binary if has_crate => self.build().await?,
            Runtime::Binary => {
                let fix = "add it or a Cargo.toml, or set `entry` in module.md";
                let missing = || format!("there is no file `entry` to run; {fix}");
                self.prepared.program = self.entry("entry")?.with_context(missing)?;
            }
        }
        Ok(self.prepared)
    }

    async fn python(&mut self) -> Result<()> {
        let entry = self.entry("entry.py")?;
        let own = self.install_python(sdk_for(&entry)).await?;
        self.prepared.program = own.map_or_else(kite_environment::python_on_path, Ok)?;
        self.prepared.arguments = match entry {
            Some(entry) => vec![entry.into()],
            None => vec!["-m".into(), "kite_module_sdk".into()],
        };
        Ok(())
    }

    async fn node(&mut self) -> Result<()> {
        let entry = self.entry("entry.js")?;
        let sdk = self.install_node(sdk_for(&entry)).await?;
        self.prepared.program = find_node(self.launcher)?;
        let main = entry.or(sdk.map(|sdk| sdk.join("dist/main.js")));
        self.prepared.arguments.extend(main.map(Into::into));
        Ok(())
    }

    fn deno(&mut self, variables: &Variables) -> Result<()> {
        let beside = Some(self.launcher.program.with_file_name(DENO)).filter(|it| it.is_file());
        let found = beside.or_else(|| which::which(DENO).ok()).or_else(|| in_cargo_bin(DENO));
        self.prepared.program = found.with_context(|| {
            let script = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("scripts/deno");
            format!(
                "{DENO} is not installed (where V8 cannot be downloaded from GitHub, put --quickjs \
                 before `install`); install it with: {} install",
                kite_home::quote(&script)
            )
        })?;
        let granted: Vec<_> = self.module.layout.sandbox.env.iter().map(String::as_str).collect();
        let given = variables.among(&granted).into_iter().chain(variables.network());
        self.prepared.variables.extend(given.map(|(name, value)| (name.into(), value.into())));
        Ok(())
    }

    /// Returns the environment's `python`, if there is one.
    async fn install_python(&mut self, sdk: Sdk) -> Result<Option<PathBuf>> {
        let Some(python) = self.installer.python(sdk).await? else { return Ok(None) };
        let root = python.path().ancestors().nth(2);
        self.prepared.variables.extend(root.map(|root| ("VIRTUAL_ENV".into(), root.into())));
        self.prepared.bins.extend(python.path().parent().map(Into::into));
        Ok(Some(self.keep(python)))
    }

    /// Returns the SDK's folder, if there is one.
    async fn install_node(&mut self, sdk: Sdk) -> Result<Option<PathBuf>> {
        let launcher = self.launcher;
        let Some(sdk) = self.installer.node(sdk, || find_node(launcher)).await? else {
            return Ok(None);
        };
        self.prepared.bins.push(self.installer.folder.join("node_modules/.bin"));
        if which::which("node").is_err() {
            self.prepared.bins.extend(find_node(launcher)?.parent().map(Into::into));
        }
        Ok(Some(self.keep(sdk)))
    }

    async fn build(&mut self) -> Result<()> {
        let name = self.module.manifest.entry.as_deref().and_then(|it| it.file_name()?.to_str());
        let program = self.installer.rust(name).await?;
        self.prepared.bins.extend(program.path().parent().map(Into::into));
        self.prepared.program = self.keep(program);
        Ok(())
    }

    fn keep(&mut self, installed: Installed) -> PathBuf {
        let path = installed.path().to_owned();
        self.prepared.in_use.push(installed);
        path
    }

    /// The file that `module.md` names, which must be there, or else the usual one if it is.
    fn entry(&self, usual: &str) -> Result<Option<PathBuf>> {
        let named = self.module.manifest.entry.as_deref();
        let entry = self.installer.folder.join(named.unwrap_or(usual.as_ref()));
        ensure!(
            named.is_none() || entry.is_file(),
            "there is no file {}; set `entry` in module.md",
            entry.display()
        );
        Ok(entry.is_file().then_some(entry))
    }
}

fn sdk_for(entry: &Option<PathBuf>) -> Sdk {
    if entry.is_some() { Sdk::IfUsed } else { Sdk::Needed }
}

fn find_node(launcher: &Launcher) -> Result<PathBuf> {
    which::which("node").ok().or_else(launcher.spare_node).with_context(|| {
        format!("there is no node on PATH; fetch one with: {}", launcher.home.command("setup"))
    })
}
