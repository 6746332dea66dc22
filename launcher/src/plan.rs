//! Finds the modules: those built in, and those in the home, which take the place of any built-in
//! one of their name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kite_home::{FileError, Home, Settings, Startup, read_text};
use kite_protocol::ModuleId;
use walkdir::{DirEntry, WalkDir};

use crate::manifest::Manifest;
use crate::{Launcher, dependencies};

const MANIFEST: &str = "module.md";

#[derive(Debug, Clone)]
pub struct Module {
    pub id: ModuleId,
    pub manifest: Manifest,
    /// `None` for a built-in module.
    pub folder: Option<PathBuf>,
}

impl Module {
    /// The file that sets its `state`.
    pub fn state_file(&self, home: &Home) -> PathBuf {
        self.folder.as_ref().map_or_else(|| home.settings_file(), |folder| folder.join(MANIFEST))
    }
}

/// Each module, or why it cannot start.
pub type Modules = BTreeMap<ModuleId, Result<Module, String>>;

#[derive(Default)]
pub struct Plan {
    pub modules: Modules,
    /// Faults that belong to no module.
    pub problems: Vec<String>,
}

impl Plan {
    pub fn load(launcher: &Launcher) -> Self {
        let mut plan = Self::default();
        plan.add_installed(&launcher.home);
        plan.add_built_ins(launcher);

        let graph = plan.modules.iter().map(|(id, module)| match module {
            Ok(Module { manifest, .. }) if manifest.state != Startup::Disabled => {
                (id, manifest.depends_on.as_slice())
            }
            _ => (id, [].as_slice()),
        });
        let faults = dependencies::faults(&graph.collect());
        plan.modules.extend(faults.into_iter().map(|(id, fault)| (id, Err(fault))));
        plan
    }

    fn add_built_ins(&mut self, launcher: &Launcher) {
        let settings = Settings::load_modules(&launcher.home);
        for text in &launcher.built_ins {
            let manifest = Manifest::parse(Path::new(MANIFEST), text);
            let mut manifest = manifest.expect("a built-in module.md is sound");
            let id = manifest.name.clone().expect("a built-in module is named");
            let module = settings.as_ref().map_err(FileError::to_string).map(|settings| {
                manifest.state = settings.get(&id).map_or(manifest.state, |it| it.state);
                Module { id: id.clone(), manifest, folder: None }
            });
            self.modules.entry(id).or_insert(module);
        }
        for id in settings.iter().flat_map(BTreeMap::keys) {
            if !self.modules.get(id).is_some_and(|it| matches!(it, Ok(Module { folder: None, .. })))
            {
                let message = format!(
                    "`{id}` under \"modules\" is no built-in module; set `state` in a module's own \
                     {MANIFEST}"
                );
                self.problems.push(
                    FileError::new(&launcher.home.settings_file(), None, message).to_string(),
                );
            }
        }
    }

    fn add_installed(&mut self, home: &Home) {
        let mut found: Vec<_> = manifests_in(home).map(|path| (read(&path), path)).collect();
        // Where a copy of a module's folder claims its name, the folder of that name keeps it.
        found.sort_by_key(|(module, path)| {
            module.as_ref().is_ok_and(|module| folder_name(path).as_ref() != Ok(&module.id))
        });
        for (module, path) in found {
            let id = module.as_ref().map(|it| it.id.clone()).ok().or(folder_name(&path).ok());
            match (id.filter(|id| !id.is_reserved() && !self.modules.contains_key(id)), module) {
                (Some(id), module) => {
                    drop(self.modules.insert(id, module.map_err(|it| it.to_string())))
                }
                (None, Err(error)) => self.problems.push(error.to_string()),
                (None, Ok(Module { id, .. })) => {
                    let message = format!("the name `{id}` is taken; give this module another");
                    self.problems.push(FileError::new(&path, None, message).to_string());
                }
            }
        }
    }
}

/// Each `extensions/<kind>/<name>/module.md`, or `extensions/<name>/module.md`, in any case.
fn manifests_in(home: &Home) -> impl Iterator<Item = PathBuf> {
    let is_own = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') && name != "node_modules"
    };
    let walk = WalkDir::new(home.extensions()).max_depth(3).follow_links(true).sort_by_file_name();
    let entries = walk.into_iter().filter_entry(is_own).flatten();
    entries.filter(|it| it.file_name().eq_ignore_ascii_case(MANIFEST)).map(DirEntry::into_path)
}

fn read(path: &Path) -> Result<Module, FileError> {
    let manifest = Manifest::parse(path, &read_text(path)?.unwrap_or_default())?;
    let id = manifest.name.clone().map_or_else(|| folder_name(path), Ok)?;
    Ok(Module { id, manifest, folder: path.parent().map(Path::to_owned) })
}

fn folder_name(manifest: &Path) -> Result<ModuleId, FileError> {
    let name = manifest.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    name.parse().map_err(|error| FileError::new(manifest, None, format!("{error}; set `name`")))
}
