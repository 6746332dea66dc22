//! Adding skills to a home, and taking them out.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kite_home::{Home, create_new};
use walkdir::WalkDir;

use crate::library::{Library, SkillStatus};
use crate::skill::Skill;
use crate::sources::{own_folder, skill_file_in};

const TEMPLATE: &str = include_str!("../template/SKILL.md");

/// The skill's folder, if `path` is that or its `SKILL.md`.
pub fn folder_meant_by(path: &Path) -> Option<PathBuf> {
    let path = path.canonicalize().ok()?;
    let file =
        skill_file_in(&path).or_else(|| skill_file_in(path.parent()?).filter(|it| *it == path))?;
    file.parent().map(Path::to_owned)
}

fn is_skill(folder: &Path) -> bool {
    skill_file_in(folder).is_some()
}

/// Writes a skill that works, for its author to change.
pub fn create(home: &Home, name: &str) -> Result<SkillStatus> {
    let is_plain = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    ensure!(
        name.starts_with(char::is_alphabetic) && name.chars().all(is_plain) && name.len() <= 64,
        "begin a skill's name with a letter, and use letters, digits, `-` and `_`, up to 64 bytes"
    );
    create_new(&vacancy(home, name)?.join("SKILL.md"), &TEMPLATE.replace("{name}", name))?;
    status(home, name)
}

/// Copies a skill's folder into the home, whole or not at all.
pub fn install(home: &Home, source: &Path) -> Result<SkillStatus> {
    let source =
        source.canonicalize().with_context(|| format!("cannot open {}", source.display()))?;
    let file =
        skill_file_in(&source).with_context(|| format!("{} has no SKILL.md", source.display()))?;
    let (Skill { name, .. }, _) = Skill::read(&file)?;
    let target = vacancy(home, &name)?;

    fs::create_dir_all(own_folder(home))?;
    ensure!(
        !own_folder(home).canonicalize()?.starts_with(&source),
        "that folder holds Kite's home; give the skill one of its own"
    );
    let staged = tempfile::Builder::new().prefix(".adding-").tempdir_in(own_folder(home))?;
    copy_folder(&source, staged.path())
        .with_context(|| format!("cannot copy {}", source.display()))?;
    fs::rename(staged.path(), target)?;
    status(home, &name)
}

/// Moves one of the bridge's own skills aside, since it may be the only copy, and returns where to.
/// `None` if there is no such skill.
pub fn remove(home: &Home, name: &str) -> Result<Option<PathBuf>> {
    let own = own_folder(home);
    let by_name = status(home, name).ok().and_then(|skill| Some(skill.file.parent()?.to_owned()));
    let folders = by_name.into_iter().chain([own.join(folder_name(name))]);
    let Some(folder) = folders.into_iter().find(|it| it.starts_with(&own) && is_skill(it)) else {
        return Ok(None);
    };
    let aside = own.join(".removed");
    fs::create_dir_all(&aside)?;
    let aside = aside.join(format!("{}-{}", folder_name(name), kite_protocol::now()));
    fs::rename(folder, &aside)?;
    Ok(Some(aside))
}

/// The folder for a new skill of this name.
fn vacancy(home: &Home, name: &str) -> Result<PathBuf> {
    home.create()?;
    let folder = own_folder(home).join(folder_name(name));
    let namesake = status(home, name).ok().filter(|skill| !skill.bundled).map(|skill| skill.file);
    let taken = namesake.or_else(|| folder.symlink_metadata().is_ok().then(|| folder.clone()));
    let remove = home.command(&format!("remove {}", kite_home::quote(name.as_ref())));
    taken.map_or(Ok(folder), |path| {
        anyhow::bail!("{} is in the way; first run: {remove}", path.display())
    })
}

fn folder_name(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-")
}

fn status(home: &Home, name: &str) -> Result<SkillStatus> {
    let skills = Library::load(home, None).report().skills;
    skills
        .into_iter()
        .find(|skill| skill.name == name)
        .with_context(|| format!("there is no skill `{name}`"))
}

/// Links stay links, so that nothing from outside the folder comes along.
fn copy_folder(source: &Path, target: &Path) -> Result<()> {
    let walk = WalkDir::new(source).min_depth(1).into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry?;
        let (from, to) = (entry.path(), target.join(entry.path().strip_prefix(source)?));
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir(to)?,
            kind if kind.is_symlink() => std::os::unix::fs::symlink(fs::read_link(from)?, to)?,
            kind if kind.is_file() => drop(fs::copy(from, to)?),
            _ => {}
        }
    }
    Ok(())
}
