//! `kite new`.

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use kite_home::{Home, Lock, quote};
use kite_launcher::{Destination, Runtime, Written};
use kite_protocol::ModuleId;
use kite_protocol::launcher::Restart;

use crate::connection::call_launcher;
use crate::output::{aside, say};
use crate::{extensions, start};

#[derive(Subcommand)]
pub enum Kind {
    /// A program with one tool, NAME_hello, to which you can add tools, hooks and channels
    Module {
        name: ModuleId,
        #[arg(long, default_value = "python")]
        runtime: Language,
    },
    /// A function that agents can call
    Tool {
        name: String,
        /// Puts it in the module python-tools, node-tools, rust-tools or deno-tools
        #[arg(long, default_value = "python")]
        runtime: Language,
        /// Puts it in this module of yours
        #[arg(long, conflicts_with = "runtime")]
        module: Option<ModuleId>,
    },
    /// Instructions that an agent reads and follows
    Skill { name: String },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    Python,
    Node,
    /// Rust
    #[value(alias = "rust")]
    Binary,
    /// JavaScript in a sandbox
    Deno,
}

impl From<Language> for Runtime {
    fn from(language: Language) -> Self {
        match language {
            Language::Python => Self::Python,
            Language::Node => Self::Node,
            Language::Binary => Self::Binary,
            Language::Deno => Self::Deno,
        }
    }
}

pub async fn run(home: &Home, kind: Kind) -> Result<()> {
    home.create()?;
    let launcher = start::launcher(home.clone())?;
    let written = match kind {
        Kind::Skill { name } => return skill(home, &name).await,
        Kind::Module { name, runtime } => launcher.new_module(&name, runtime.into()).await?,
        Kind::Tool { name, runtime, module } => {
            let shared = Destination::Shared(runtime.into());
            launcher.new_tool(&name, module.map_or(shared, Destination::Module)).await?
        }
    };
    present(home, written).await
}

async fn present(home: &Home, Written { module, tool, handler }: Written) -> Result<()> {
    say(format_args!("Wrote {}, and tool.md beside it. A save reloads them.", handler.display()));
    let name = format!("{module}/{tool}");
    say(format_args!("Owners can use it. For others, allow \"{name}\" in a switches.json."));
    if Lock::holder(&home.launcher_lock()).is_some() {
        aside(format_args!("Starting {module}. The first time, Kite installs what it needs."));
        call_launcher(home, &Restart { module: Some(module) }).await?;
    } else {
        say(format_args!("Start Kite with: {}", home.command("start")));
    }
    let call = format!("tool {} '{{\"name\":\"world\"}}'", quote(name.as_ref()));
    say(format_args!("To try it: {}", home.command(&call)));
    Ok(())
}

async fn skill(home: &Home, name: &str) -> Result<()> {
    let skill = kite_skills::create(home, name)?;
    extensions::catch_up(home).await;
    say(format_args!("Wrote {}", skill.file.display()));
    say(format_args!(
        "Owners can use it now. For others, allow \"skill:{name}\" in a switches.json."
    ));
    say(format_args!("To try it: echo '/skill {name}' | {}", home.command("chat")));
    Ok(())
}
