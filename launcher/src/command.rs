//! The command line and environment of a module's process.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kite_home::Variables;
use kite_protocol::boot::{self, Credentials};
use kite_protocol::layout::LAYOUT_VARIABLE;
use tokio::process::Command;

use crate::Launcher;
use crate::manifest::Runtime;
use crate::plan::Module;

pub fn for_kernel(launcher: &Launcher) -> Command {
    own(launcher, &["kernel"])
}

/// What a module needs before it can run.
pub struct Prepared {
    layout: Option<PathBuf>,
}

/// Dropping it stops the work. `say` tells the operator what takes time.
pub async fn prepare(
    launcher: &Launcher,
    module: &Module,
    _say: impl Fn(String) + Send + Sync,
) -> Result<Prepared> {
    let layout = module.folder.as_ref().map(|_| launcher.home.layout_file(&module.id));
    Ok(Prepared { layout })
}

pub fn for_module(
    launcher: &Launcher,
    module: &Module,
    prepared: &Prepared,
    given: &Credentials,
) -> Result<Command> {
    let Module { id, manifest, folder, .. } = module;
    let mut command = match folder {
        None => own(launcher, &["module", id.as_str()]),
        Some(folder) => installed(launcher, module, folder, given.kernel_port)?,
    };

    let data = launcher.home.module_data(id);
    std::fs::create_dir_all(&data).with_context(|| format!("cannot create {}", data.display()))?;
    command.env(boot::DATA_VARIABLE, data);
    if let Some(file) = &prepared.layout {
        std::fs::write(file, serde_json::to_vec(&module.layout)?)
            .with_context(|| format!("cannot write {}", file.display()))?;
        command.env(LAYOUT_VARIABLE, file);
    }
    if manifest.preferred_port != 0 {
        command.env(boot::PREFERRED_PORT_VARIABLE, manifest.preferred_port.to_string());
    }
    for (name, value) in [
        (boot::TOKEN_VARIABLE, given.token.0.clone()),
        (boot::PORT_VARIABLE, given.kernel_port.to_string()),
        (boot::MODULE_ID_VARIABLE, id.to_string()),
    ] {
        if manifest.launch.boot_stdin {
            command.env_remove(name)
        } else {
            command.env(name, value)
        };
    }
    Ok(command)
}

fn own(launcher: &Launcher, arguments: &[&str]) -> Command {
    let mut command = Command::new(&launcher.program);
    // Whoever needs more of a broken `.env` reports it.
    command.args(arguments).envs(Variables::load(&launcher.home).unwrap_or_default().network());
    command
}

fn installed(launcher: &Launcher, module: &Module, folder: &Path, port: u16) -> Result<Command> {
    let launch = &module.manifest.launch;
    let cwd = launch.cwd.as_ref().map_or_else(|| folder.to_owned(), |cwd| folder.join(cwd));
    ensure!(cwd.is_dir(), "there is no folder {}; mend `cwd` in module.md", cwd.display());

    let mut command = match launch.cmd.split_first() {
        Some((program, arguments)) => {
            let is_path = program.contains('/');
            let mut command =
                Command::new(if is_path { cwd.join(program) } else { program.into() });
            command.args(arguments);
            command
        }
        None => {
            let mut command = with_runtime(launcher, module, folder)?;
            command.args(["--registry-port", &port.to_string()]);
            command
        }
    };
    // Python would otherwise hold back what it prints, and lose it in a crash.
    command.current_dir(cwd).env("PYTHONUNBUFFERED", "1").envs(&launch.env);
    Ok(command)
}

fn with_runtime(launcher: &Launcher, module: &Module, folder: &Path) -> Result<Command> {
    let runtime = module.manifest.runtime;
    let usual_entry = match runtime {
        Runtime::Python => "entry.py",
        Runtime::Node | Runtime::Deno => "entry.js",
        Runtime::Binary => "entry",
    };
    let entry = folder.join(module.manifest.entry.as_deref().unwrap_or(usual_entry.as_ref()));
    ensure!(entry.is_file(), "there is no file {}; set `entry` in module.md", entry.display());

    let on_path = |name| -> Option<PathBuf> { which::which(name).ok() };
    let interpreter = match runtime {
        Runtime::Deno => return Ok(Command::new("kite-deno")),
        Runtime::Binary => return Ok(Command::new(entry)),
        Runtime::Python => (on_path("python3").or_else(|| on_path("python")))
            .context("there is no python3 on PATH; install Python, or set `launch.cmd`")?,
        Runtime::Node => on_path("node").or_else(launcher.spare_node).with_context(|| {
            format!("there is no node on PATH; fetch one with: {}", launcher.home.command("setup"))
        })?,
    };
    let mut command = Command::new(interpreter);
    command.arg(entry);
    Ok(command)
}
