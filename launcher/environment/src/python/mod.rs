//! A virtual environment for each set of requirements.

mod explain;
mod pyproject;
mod requirements;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::process::Command;

use crate::digest::Digest;
use crate::shelf::{Claim, Shelved, Writable};
use crate::{Failure, Installed, Installer, Sdk, folder, sources};
use requirements::Requirements;

const PYTHON: &str = "bin/python";
/// The first that installs into another environment, which spares each one a pip of its own.
const PIP: &str = "pip>=22.3";

pub fn python_on_path() -> Result<PathBuf> {
    let program = which::which("python3").or_else(|_| which::which("python")).ok();
    program.context("there is no python3 on PATH; install Python 3.10 or later")
}

struct Interpreter {
    program: PathBuf,
    digest: Digest,
}

/// The link dangles once its Python is uninstalled.
fn has_python(environment: &Path) -> bool {
    environment.join(PYTHON).is_file()
}

impl Installer<'_> {
    /// The `python` of the module's environment, unless it needs none.
    pub async fn python(&self, sdk: Sdk) -> Result<Option<Installed>> {
        let wanted = self.survey(move |folder| {
            let requirements = Requirements::read(folder)?;
            let is_wanted = sdk == Sdk::Needed
                || !requirements.is_empty()
                || folder::mentions(folder, &["py"], "kite_module_sdk");
            Ok(is_wanted.then_some(requirements))
        });
        let Some(requirements) = wanted.await? else { return Ok(None) };

        let interpreter = self.interpreter().await?;
        let digest = interpreter.digest.clone().and(sources::PYTHON.digest().name());
        let slot = self.slot("python", &digest.and(requirements.digest.name()))?;
        let environment = match self.claim(slot, has_python).await? {
            Claim::Ready(environment) => environment,
            Claim::Empty(environment) => {
                self.fill(&environment, &interpreter, &requirements).await?;
                // pip read the files for itself, later. What it installed must fit the folder's name.
                let now = self.survey(Requirements::read).await?;
                if now.digest.name() != requirements.digest.name() {
                    return Err(Failure::passing(
                        "the requirements changed during the install",
                        "Kite begins again",
                    )
                    .into());
                }
                environment.seal().await?
            }
        };
        Ok(Some(environment.with_file(PYTHON)))
    }

    /// The Python SDK, as `pip wheel` builds it.
    pub async fn wheel(&self) -> Result<Installed> {
        let slot = self.slot("python-sdk", &sources::PYTHON.digest())?;
        let shelved = match self.claim(slot, |it| folder::packed(it, "whl").is_some()).await? {
            Claim::Ready(shelved) => shelved,
            Claim::Empty(writable) => {
                let pip = self.pip(&self.interpreter().await?).await?;
                (self.say)("packing Kite's Python SDK");
                sources::PYTHON.unpack(writable.path())?;
                let mut wheel = self.pip_command(&pip.path, writable.path());
                wheel.args(["wheel", "--no-deps", "--wheel-dir=.", "."]);
                self.run_pip(wheel, &writable).await.context("cannot pack Kite's Python SDK")?;
                writable.seal().await?
            }
        };
        let wheel = folder::packed(&shelved.path, "whl").context("pip left no wheel")?;
        Ok(shelved.with_file(wheel))
    }

    async fn fill(
        &self,
        environment: &Writable,
        interpreter: &Interpreter,
        requirements: &Requirements,
    ) -> Result<()> {
        let (pip, wheel) = (self.pip(interpreter).await?, self.wheel().await?);
        let what = requirements.origin();
        (self.say)(&format!("installing {what}"));
        self.make_venv(interpreter, environment, &["--without-pip"]).await?;

        // Given as a file, the SDK is the only candidate for its name: no index is asked for it.
        let (wheel, rest) = (wheel.path().as_os_str(), requirements.arguments());
        let install = ["install", "--no-user", "--no-warn-script-location"].map(AsRef::as_ref);
        let steps = if requirements.has_hashes {
            // pip then wants a hash for all that one command installs.
            let check = vec!["check".as_ref()];
            vec![[&install[..], &[wheel]].concat(), [&install[..], &rest].concat(), check]
        } else {
            vec![[&install[..], &[wheel], &rest].concat()]
        };
        for arguments in steps {
            let mut step = self.pip_command(&pip.path, self.folder);
            step.arg("--python").arg(environment.path().join(PYTHON)).args(arguments);
            self.run_pip(step, environment).await.context(format!("cannot install {what}"))?;
        }
        Ok(())
    }

    /// It is asked who it is, since a version manager's shim may stand for any Python.
    async fn interpreter(&self) -> Result<Interpreter> {
        let program = python_on_path()?;
        let mut ask = self.command(&program, self.folder);
        ask.args(["-I", "-S", "-c", "import sys; print(sys.base_prefix, sys.version_info[:2])"]);
        // One that does not work says why when it is to make an environment.
        let answer =
            ask.output().await.with_context(|| format!("cannot run {}", program.display()))?;
        Ok(Interpreter { program, digest: Digest::default().and(answer.stdout) })
    }

    /// An environment that holds pip.
    async fn pip(&self, interpreter: &Interpreter) -> Result<Shelved> {
        match self.claim(self.slot("pip", &interpreter.digest)?, has_python).await? {
            Claim::Ready(pip) => Ok(pip),
            Claim::Empty(pip) => {
                (self.say)("setting up pip");
                self.make_venv(interpreter, &pip, &[]).await?;
                let mut upgrade = self.pip_command(pip.path(), pip.path());
                upgrade.args(["install", "--no-user", PIP]);
                self.run_pip(upgrade, &pip).await.context("cannot set up pip")?;
                pip.seal().await
            }
        }
    }

    async fn make_venv(&self, with: &Interpreter, at: &Writable, options: &[&str]) -> Result<()> {
        let mut venv = self.command(&with.program, self.folder);
        // Isolated, so that none of the module's files is taken for a part of Python.
        venv.args(["-I", "-m", "venv"]).args(options).arg(at.path());
        let made = self.run(venv, Some(&at.lock), explain::venv).await;
        made.map(drop).context("cannot make a Python environment")
    }

    fn pip_command(&self, pip: &Path, folder: &Path) -> Command {
        let mut command = self.command(pip.join(PYTHON), folder);
        command.args(["-I", "-m", "pip", "--no-input", "--disable-pip-version-check"]);
        // pip would take what it finds there for installed.
        command.env_remove("PYTHONPATH").env("PIP_PROGRESS_BAR", "off");
        command
    }

    /// Only its own log tells an index that is down from a package that does not exist.
    async fn run_pip(&self, mut pip: Command, at: &Writable) -> Result<()> {
        let log = at.path().join("pip.log");
        pip.env("PIP_LOG", &log);
        let read_log = || String::from_utf8_lossy(&fs::read(&log).unwrap_or_default()).into_owned();
        let ran = self.run(pip, Some(&at.lock), |output| explain::pip(output, &read_log())).await;
        let _ = fs::remove_file(&log);
        ran.map(drop)
    }
}
