//! The command line and environment of a module's process.

mod prepare;

use std::env;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kite_home::Variables;
use kite_protocol::boot::{self, Credentials};
use kite_protocol::layout::LAYOUT_VARIABLE;
use tokio::process::Command;

use crate::Launcher;
use crate::plan::Module;
pub use prepare::{Prepared, may_pass, prepare};

pub fn for_kernel(launcher: &Launcher) -> Command {
    own(launcher, &["kernel"])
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
        Some(folder) => installed(module, folder, prepared, given.kernel_port)?,
    };

    let data = launcher.home.module_data(id);
    std::fs::create_dir_all(&data).with_context(|| format!("cannot create {}", data.display()))?;
    command.env(boot::DATA_VARIABLE, data);
    if folder.is_some() {
        let file = launcher.home.layout_file(id);
        std::fs::write(&file, serde_json::to_vec(&module.layout)?)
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

fn installed(module: &Module, folder: &Path, prepared: &Prepared, port: u16) -> Result<Command> {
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
            let mut command = Command::new(&prepared.program);
            command.args(&prepared.arguments).args(["--registry-port", &port.to_string()]);
            command
        }
    };
    // Python would otherwise hold back what it prints, and lose it in a crash.
    command.current_dir(cwd).env("PYTHONUNBUFFERED", "1");
    command.envs(&prepared.variables).envs(&launch.env);
    if !prepared.bins.is_empty() {
        let path = launch.env.get("PATH").map(Into::into).or_else(|| env::var_os("PATH"));
        let rest = path.iter().flat_map(env::split_paths);
        let path = env::join_paths(prepared.bins.iter().cloned().chain(rest));
        command
            .env("PATH", path.context("a folder with `:` in its path cannot be on PATH; move it")?);
    }
    Ok(command)
}
