//! Where skills are.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use kite_home::{Home, Startup, frontmatter, read_text};
use kite_plugin_host::{Dialect, installed_host, layout};
use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

use crate::config::Config;

const SKILL_FILE: &str = "SKILL.md";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Found {
    pub file: PathBuf,
    /// `None` for one that is bundled in a host.
    pub module_folder: Option<PathBuf>,
}

/// Changes whenever anything does that a library is made from.
#[derive(PartialEq, Eq)]
pub struct Stamp(Vec<(PathBuf, Option<(i64, i64)>)>);

pub fn own_folder(home: &Home) -> PathBuf {
    home.skills_bridge().join("skills")
}

/// `None` until the host is fetched.
pub fn bundled_folder(dialect: Dialect) -> Option<PathBuf> {
    let host = installed_host(&kite_home::cache_dir().ok()?, dialect)?;
    Some(layout::skills(&host, dialect))
}

/// The bridge's own come first, then other modules', then the hosts'. The first of a name counts.
///
/// Of Clawdbot's there are only those that have a block, so that a home's skills do not depend on
/// what another has fetched into the cache.
pub fn find(home: &Home, config: Option<&Config>) -> Vec<Found> {
    let clawdbot = bundled_folder(Dialect::Clawdbot);
    let clawdbots = |host| {
        let names = config.into_iter().flat_map(move |config| config.in_clawdbot(host));
        names.filter_map(|name| skill_file_in(&clawdbot.as_ref()?.join(name)))
    };
    let openclaws = bundled_folder(Dialect::OpenClaw).into_iter().flat_map(|it| skill_files(&it));
    let bundled = clawdbots(Some(Dialect::Clawdbot)).chain(openclaws).chain(clawdbots(None));
    installed(home).chain(bundled.map(|file| Found { file, module_folder: None })).collect()
}

/// The host to fetch next for the blocks in `config`, when these are the `keys` of the skills found.
pub fn awaited_host(config: &Config, keys: &[&str]) -> Option<Dialect> {
    let hosts: &[_] = if config.in_clawdbot(Some(Dialect::Clawdbot)).next().is_some() {
        &[Dialect::Clawdbot]
    } else if config.in_clawdbot(None).any(|name| !keys.contains(&name)) {
        &Dialect::ALL
    } else {
        &[]
    };
    hosts.iter().copied().find(|host| bundled_folder(*host).is_none())
}

impl Stamp {
    pub fn of(home: &Home) -> Self {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let skills = installed(home).flat_map(|it| [it.file.with_file_name(""), it.file]);
        let bundled = Dialect::ALL.into_iter().filter_map(bundled_folder);
        let paths = (skills.chain(bundled).chain(std::env::split_paths(&path)))
            .chain([home.skills_config(), home.env_file()]);
        let changed = |path: &Path| fs::metadata(path).ok().map(|it| (it.ctime(), it.ctime_nsec()));
        Self(paths.map(|path| (path.clone(), changed(&path))).collect())
    }
}

fn installed(home: &Home) -> impl Iterator<Item = Found> {
    let bridge = home.skills_bridge();
    let folders = visible(WalkDir::new(home.extensions()).min_depth(1).max_depth(2));
    let modules =
        folders.map(DirEntry::into_path).filter(|it| it.join("skills").is_dir() && is_enabled(it));
    let modules: Vec<_> = modules.filter(|folder| *folder != bridge).collect();
    [bridge].into_iter().chain(modules).flat_map(|module| {
        let files = skill_files(&module.join("skills"));
        files.into_iter().map(move |file| Found { file, module_folder: Some(module.clone()) })
    })
}

/// The skills in a folder, or in folders that group them. What is inside a skill is its own.
pub fn skill_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut walk =
        WalkDir::new(folder).max_depth(2).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let Some(entry) = entry.ok().filter(|entry| entry.file_type().is_dir()) else { continue };
        let file = is_visible(&entry).then(|| skill_file_in(entry.path()));
        if entry.depth() > 0 && !matches!(file, Some(None)) {
            walk.skip_current_dir();
        }
        files.extend(file.flatten());
    }
    files
}

pub fn skill_file_in(folder: &Path) -> Option<PathBuf> {
    let entries = fs::read_dir(folder).ok()?.flatten();
    entries.filter(|it| it.file_name().eq_ignore_ascii_case(SKILL_FILE)).map(|it| it.path()).min()
}

fn visible(walk: WalkDir) -> impl Iterator<Item = DirEntry> {
    walk.follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible).flatten()
}

fn is_visible(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    !name.starts_with('.') && name != "node_modules"
}

fn is_enabled(module: &Path) -> bool {
    #[derive(Deserialize)]
    struct Manifest {
        #[serde(default)]
        state: Startup,
    }
    let file = module.join("module.md");
    let text = read_text(&file).map(Option::unwrap_or_default);
    let manifest = text.and_then(|text| frontmatter::parse::<Manifest>(&file, &text, &[]));
    manifest.is_ok_and(|(manifest, _)| manifest.state != Startup::Disabled)
}
