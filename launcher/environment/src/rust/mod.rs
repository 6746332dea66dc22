//! Builds a module's crate, in one target folder for all modules, and shelves the program.

mod explain;
mod inputs;
mod link;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use kite_cache::unwritable;
use serde::Deserialize;

use crate::digest::Digest;
use crate::shelf::{Claim, Shelved, Writable};
use crate::{Installed, Installer, folder, sources};
use inputs::Inputs;
pub use link::link_rust_sdk;

/// By the digest of the code, which files go into its program.
const INPUTS: &str = "rust-inputs";
/// By the digest of the code and of those files.
const PROGRAMS: &str = "rust";
/// Holds the program alone, under its own name.
const BIN: &str = "bin";
/// Enough for a backtrace to name the author's line. More would cost time and much disk.
const SETTINGS: [&str; 3] = [
    "--config=profile.dev.debug='line-tables-only'",
    "--config=profile.dev.package.'*'.debug=false",
    "--config=profile.dev.incremental=false",
];

/// Where rustup and `cargo install` put a program, if it is there.
pub fn in_cargo_bin(name: &str) -> Option<PathBuf> {
    let usual = || Some(env::home_dir()?.join(".cargo"));
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(usual)?;
    Some(home.join("bin").join(name)).filter(|program| program.is_file())
}

/// One of cargo's lines about what it has built.
#[derive(Deserialize)]
struct Artifact {
    executable: PathBuf,
}

impl Installer<'_> {
    /// The program that the module's `Cargo.toml` builds. Of several, `name` says which.
    pub async fn rust(&self, name: Option<&str>) -> Result<Installed> {
        let _sdk = self.link_sdk().await?;
        let locked = |code: &Digest| code.clone().and_file(&self.folder.join(link::LOCK));
        let code = self.code(name).await?;
        let before = locked(&code);
        let shelved = match self.find_program(&before)? {
            Some(shelved) => shelved,
            None => {
                let (program, inputs, _target) = self.build(name).await?;
                let now = self.code(name).await?;
                if now.name() == code.name() {
                    // The next start finds the lock file as cargo has left it.
                    self.shelve(&program, &inputs, &locked(&code)).await?;
                    self.shelve(&program, &inputs, &before).await?
                } else {
                    // It may be of either version, so it gets a name that nothing looks for.
                    self.shelve(&program, &inputs, &before.and(now.name())).await?
                }
            }
        };
        let program = folder::files(&shelved.path.join(BIN)).next();
        let program = program.with_context(|| unwritable(&shelved.path))?;
        Ok(shelved.with_file(program))
    }

    async fn code(&self, name: Option<&str>) -> Result<Digest> {
        let start = sources::RUST.digest().and(name.unwrap_or_default());
        let is_code = |file: &Path| folder::has_ending(file, &["rs", "toml"]);
        self.survey(move |it| Ok(start.and_tree(it, is_code).and_file(&it.join(link::CONFIG))))
            .await
    }

    fn find_program(&self, code: &Digest) -> Result<Option<Shelved>> {
        let listed = Shelved::find(&self.slot(INPUTS, code)?);
        let Some(inputs) = listed.and_then(|it| Inputs::load(&it.path)) else { return Ok(None) };
        Ok(Shelved::find(&self.slot(PROGRAMS, &inputs.digest(code, self.folder))?))
    }

    async fn shelve(&self, program: &Path, inputs: &Inputs, code: &Digest) -> Result<Shelved> {
        let is_same = |listed: &Path| Inputs::load(listed).as_ref() == Some(inputs);
        if let Claim::Empty(listed) = self.claim(self.slot(INPUTS, code)?, is_same).await? {
            inputs.save(listed.path())?;
            listed.seal().await?;
        }
        let slot = self.slot(PROGRAMS, &inputs.digest(code, self.folder))?;
        let writable = match self.claim(slot, |_| true).await? {
            Claim::Ready(shelved) => return Ok(shelved),
            Claim::Empty(writable) => writable,
        };
        let (bin, name) = (writable.path().join(BIN), program.file_name().unwrap_or_default());
        // A link, since a file that was just open for writing may refuse to run.
        let linked = fs::create_dir(&bin).and_then(|()| fs::hard_link(program, bin.join(name)));
        linked.with_context(|| unwritable(&bin))?;
        writable.seal().await
    }

    /// The program is this module's for as long as the target folder is kept.
    async fn build(&self, name: Option<&str>) -> Result<(PathBuf, Inputs, Writable)> {
        let program = which::which("cargo").ok().or_else(|| in_cargo_bin("cargo"));
        let program = program
            .context("there is no cargo on PATH; install Rust, as https://rustup.rs tells")?;
        let cargo = |arguments: &[&str]| {
            let mut cargo = self.command(&program, self.folder);
            cargo.args(SETTINGS).args(arguments).env("CARGO_TERM_COLOR", "never");
            cargo
        };
        let folder = self.folder.canonicalize()?;
        let explain = |output: &str| explain::cargo(output, &folder);

        // What another compiler has built is of no use, and is swept in time.
        let version = self.run(cargo(&["--version"]), None, explain).await?;
        let target = self.take_turn(self.slot("cargo", &Digest::default().and(version))?).await?;
        let _in_use = target.seal().await?;
        (self.say)("building with cargo");
        link::seed_lock(self.folder)?;
        let mut output = String::new();
        // cargo tells a workspace's crates by their names and their files' times, and so would
        // take another module's for this one's.
        for step in
            [["clean", "--workspace"], ["build", "--message-format=json-render-diagnostics"]]
        {
            let mut step = cargo(&step);
            step.env("CARGO_TARGET_DIR", target.path().join("target"));
            output = self.run(step, Some(&target.lock), explain).await.context("cannot build")?;
        }

        let built = output.lines().flat_map(serde_json::from_str::<Artifact>);
        let program = choose(built.map(|artifact| artifact.executable).collect(), name)?;
        let inputs = Inputs::of(&program, &folder, &self.cache.canonicalize()?.join("modules"))?;
        Ok((program, inputs, target))
    }
}

fn choose(programs: Vec<PathBuf>, name: Option<&str>) -> Result<PathBuf> {
    let mut fitting = programs.iter().filter(|it| name.is_none_or(|name| it.ends_with(name)));
    if let (Some(program), None) = (fitting.next(), fitting.next()) {
        return Ok(program.clone());
    }
    let names: Vec<_> = programs.iter().filter_map(|it| it.file_name()?.to_str()).collect();
    match names[..] {
        [] => bail!("Cargo.toml builds no program; add src/main.rs"),
        _ => bail!("set `entry` in module.md to a program of Cargo.toml: {}", names.join(", ")),
    }
}
