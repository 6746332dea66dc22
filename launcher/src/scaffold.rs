//! Writes a working module or tool into the home.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use kite_home::{Home, create_new, hint};
use kite_protocol::ModuleId;
use kite_protocol::layout::{TOOL_FILE, check_tool_name};

use crate::plan::{Module, Plan};
use crate::{Launcher, Runtime, manifest};

macro_rules! template {
    ($name:literal) => {
        include_str!(concat!("../templates/", $name))
    };
}

/// A tool that has been written.
pub struct Written {
    pub module: ModuleId,
    pub tool: String,
    pub handler: PathBuf,
}

/// Where a new tool goes.
pub enum Destination {
    Module(ModuleId),
    /// The module `<runtime>-tools`, which is written if it is not there.
    Shared(Runtime),
}

impl Launcher {
    /// A module with one tool, `<id>_hello`.
    pub async fn new_module(&self, id: &ModuleId, runtime: Runtime) -> Result<Written> {
        let is_built_in = self.built_in_manifests().any(|(built_in, _)| built_in == *id);
        ensure!(
            !id.is_reserved() && !is_built_in,
            "`{id}` is a name of Kite's own; choose another"
        );
        if Plan::load(self).modules.contains_key(id) {
            let add = self.home.command(&format!("new tool NAME --module {id}"));
            bail!(
                "there is already a module `{id}`; choose another name, or add a tool with: {add}"
            );
        }
        write_module(&self.home, id, runtime, &format!("{id}_hello")).await
    }

    pub async fn new_tool(&self, name: &str, destination: Destination) -> Result<Written> {
        let mut modules = Plan::load(self).modules;
        let id = match &destination {
            Destination::Module(id) => id.clone(),
            Destination::Shared(Runtime::Binary) => "rust-tools".parse()?,
            Destination::Shared(runtime) => format!("{runtime}-tools").parse()?,
        };
        let Module { manifest, folder, layout, .. } = match (modules.remove(&id), destination) {
            (Some(module), _) => module.map_err(|fault| anyhow!("mend {id} first: {fault}"))?,
            (None, Destination::Shared(runtime)) => {
                return write_module(&self.home, &id, runtime, name).await;
            }
            (None, Destination::Module(_)) => {
                let hint = hint(id.as_str(), modules.keys().map(ModuleId::as_str));
                let write = self.home.command(&format!("new module {id}"));
                bail!("there is no module `{id}`{hint} (write it with: {write})");
            }
        };
        let folder = folder.with_context(|| format!("{id} is built in; leave out --module"))?;
        ensure!(!layout.tools.contains_key(name), "{id} already has `{name}`; choose another name");
        let handler = write_tool(&folder, name, manifest.runtime)?;
        Ok(Written { module: id, tool: name.into(), handler })
    }
}

/// `module.md` comes last, since a running Kite starts the module as soon as it is there.
async fn write_module(home: &Home, id: &ModuleId, runtime: Runtime, tool: &str) -> Result<Written> {
    let folder = home.service_folder(id);
    refuse_if_there(&folder)?;
    let handler = write_tool(&folder, tool, runtime)?;
    let files: &[(&str, &str)] = match runtime {
        Runtime::Python => &[("requirements.txt", "# Kite installs what is listed here.\n")],
        Runtime::Node => {
            &[("package.json", "{\n  \"private\": true,\n  \"type\": \"module\"\n}\n")]
        }
        Runtime::Deno => &[("kite.d.ts", include_str!("../../runtimes/deno/kite.d.ts"))],
        Runtime::Binary => &[
            ("Cargo.toml", &template!("rust/manifest.toml").replace("NAME", id.as_str())),
            ("build.rs", template!("rust/build.rs")),
            ("src/main.rs", template!("rust/main.rs")),
        ],
    };
    let ignored = (".gitignore", ".cargo/\n__pycache__/\nconfig.json\nnode_modules/\ntarget/\n");
    for (name, text) in files.iter().chain([&ignored]) {
        create_new(&folder.join(name), text)?;
    }
    if runtime == Runtime::Binary {
        kite_environment::link_rust_sdk(&kite_home::cache_dir()?, &folder).await?;
    }
    let keys = template!("module.md").replace("RUNTIME", &runtime.to_string());
    create_new(&folder.join(manifest::FILE), &keys)?;
    Ok(Written { module: id.clone(), tool: tool.into(), handler })
}

fn write_tool(module: &Path, name: &str, runtime: Runtime) -> Result<PathBuf> {
    check_tool_name(name).map_err(|rule| anyhow!("a tool cannot be named {name:?}: {rule}"))?;
    let folder = module.join("tools").join(name);
    refuse_if_there(&folder)?;
    let code = match runtime {
        Runtime::Python => template!("handler.py"),
        Runtime::Node => template!("node.js"),
        Runtime::Deno => template!("deno.js"),
        Runtime::Binary => template!("rust/handler.rs"),
    };
    let handler = folder.join("handler").with_extension(runtime.endings()[0]);
    create_new(&handler, code)?;
    create_new(&folder.join(TOOL_FILE), template!("tool.md"))?;
    Ok(handler)
}

fn refuse_if_there(folder: &Path) -> Result<()> {
    ensure!(!folder.exists(), "{} is already there; choose another name", folder.display());
    Ok(())
}
