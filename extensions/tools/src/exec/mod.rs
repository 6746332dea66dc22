//! `exec` and `process`: shell commands, confined to a workspace.

mod confine;
mod environment;
mod grants;
mod job;
mod jobs;
mod mask;
mod process;
mod shell;
mod transcript;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kite_protocol::RpcError;
use kite_protocol::tool::{CallTool, Claim, GetSkillEnvironment, Toolbox};
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::confine::Confinement;
use self::grants::Grants;
pub use self::jobs::Jobs;
use self::mask::Masker;
pub use self::process::Process;
use self::shell::Script;
use crate::files::Place;
use crate::tool::{Call, Result, Tool, blocking, failed};

const USUAL_WAIT: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const USUAL_LIFE: Duration = Duration::from_secs(1800);
const LONGEST_LIFE: Duration = Duration::from_secs(24 * 3600);
/// A skill may wait five minutes for an owner's yes.
const GATE_TIME: Duration = Duration::from_secs(330);

type Variables = BTreeMap<String, String>;

/// Run a shell command, confined to the workspace. After yieldMs (10000) it goes on in the
/// background: see process.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Exec {
    command: String,
    /// The skill being followed, to get its variables
    skill: Option<String>,
    #[serde(default, alias = "cwd")]
    workdir: String,
    #[serde(default)]
    env: Variables,
    yield_ms: Option<u64>,
    #[serde(default)]
    background: bool,
    #[serde(alias = "timeout")]
    timeout_seconds: Option<u64>,
}

impl Tool for Exec {
    const TIME_LIMIT: Option<Duration> = Some(GATE_TIME.saturating_add(LONGEST_WAIT));

    async fn run(mut self, call: Call) -> Result {
        let config = call.config()?;
        let (shared, context) = (call.shared.clone(), &call.context);
        shared.confinement.check_unchanged(config.exec.confine, &shared.home)?;
        environment::check_names(&self.env)?;
        self.skill = self.skill.filter(|name| !name.is_empty());

        let toolbox = call.toolbox().await?;
        let (wait, life) =
            self.times(toolbox.tools.iter().any(|it| it.full_name == "tools/process"))?;
        let workdir = workdir(&call, &self.workdir).await?;
        let secrets = match &self.skill {
            Some(name) => skill_variables(&call, &toolbox, name).await?,
            None => Variables::new(),
        };
        let masker = Masker::new(secrets.values().cloned());
        let skills = toolbox.skills.iter();
        let skills = skills.filter(|it| !it.ask || Some(&it.skill.name) == self.skill.as_ref());
        let skills: Vec<_> =
            skills.filter_map(|it| call.folder_of(it)).map(Path::to_owned).collect();

        let (command, workspace) = (self.command.clone(), context.workspace.clone());
        let shell = blocking(move || {
            let mut variables = environment::for_workspace(&workspace).map_err(failed)?;
            variables.extend(config.exec.env.clone().into_iter().chain(secrets));
            let grants = || Grants::new(&shared.home, &config.exec, workspace, skills);
            let script = Script { command, workdir, variables, overrides: self.env };
            script.spawn(shared.confinement, grants)
        });
        let shell = shell.await?;
        let job = call.shared.jobs.admit(context, &self.command)?;
        job.start(shell, masker, life, self.background);

        let if_cancelled = job.kill_on_drop();
        job.wait(wait).await;
        if_cancelled.disarm();
        Ok(call.shared.jobs.first_report(&job))
    }
}

impl Exec {
    /// How long the call waits, and how long the command may run. With no `process` to follow it,
    /// a command ends within its call.
    fn times(&self, has_process: bool) -> Result<(Duration, Duration)> {
        let life = match self.timeout_seconds {
            None => USUAL_LIFE,
            Some(0) => LONGEST_LIFE,
            Some(seconds) => Duration::from_secs(seconds).min(LONGEST_LIFE),
        };
        let wait = self.yield_ms.map_or(USUAL_WAIT, Duration::from_millis).min(LONGEST_WAIT);
        match (has_process, self.background) {
            (true, true) => Ok((Duration::ZERO, life)),
            (true, false) => Ok((wait, life)),
            (false, false) => Ok((Duration::MAX, life.min(LONGEST_WAIT))),
            (false, true) => Err(RpcError::forbidden(
                "`background` needs the tool `process`, which is not allowed here; leave it out",
            )),
        }
    }
}

async fn workdir(call: &Call, typed: &str) -> Result<PathBuf> {
    Place::readable(call, typed).await?.check_folder(typed)?;
    Ok(call.context.workspace.join(typed))
}

async fn skill_variables(call: &Call, toolbox: &Toolbox, name: &str) -> Result<Variables> {
    let context = Claim::from(&call.context);
    let gate = CallTool { name: format!("skill:{name}"), context, ..CallTool::default() };
    call.kernel().with_timeout(GATE_TIME).call(&gate).await?;
    let listed = toolbox.skills.iter().find(|listed| listed.skill.name == name);
    let listed =
        listed.ok_or_else(|| RpcError::not_found(format!("there is no skill `{name}`")))?;
    call.kernel().call_module(&listed.module, &GetSkillEnvironment { name: name.into() }).await
}
