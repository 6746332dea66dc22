//! Finds the modules: those built in, and those in the home, which take the place of any built-in
//! one of their name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kite_home::{FileError, Home, Settings, Startup, read_text};
use kite_protocol::ModuleId;
use kite_protocol::launcher::{Expect, Outlook};
use kite_protocol::layout::Layout;
use walkdir::{DirEntry, WalkDir};

use crate::manifest::{FILE as MANIFEST, Manifest, RequiredHooks};
use crate::sources::Fingerprint;
use crate::{Launcher, dependencies, folder, settings};

#[derive(Debug, Clone)]
pub struct Module {
    pub id: ModuleId,
    pub manifest: Manifest,
    /// `None` for a built-in module.
    pub folder: Option<PathBuf>,
    pub layout: Arc<Layout>,
    pub settings: Option<Arc<settings::Settings>>,
    pub fingerprint: Fingerprint,
}

impl Module {
    pub fn expected(&self, outlook: Outlook) -> Expect {
        Expect { module: self.id.clone(), outlook, required_hooks: self.manifest.required_hooks() }
    }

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
    /// Of the enabled modules, also of those that cannot start.
    pub required_hooks: BTreeMap<ModuleId, RequiredHooks>,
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
        let mut built_in = BTreeSet::new();
        for (id, mut manifest) in launcher.built_in_manifests() {
            let module = settings.as_ref().map_err(FileError::to_string).map(|settings| {
                manifest.state = settings.get(&id).map_or(manifest.state, |it| it.state);
                let (folder, layout, settings, fingerprint) = Default::default();
                Module { id: id.clone(), manifest, folder, layout, settings, fingerprint }
            });
            built_in.insert(id.clone());
            if (launcher.has_work)(&launcher.home, &id) {
                self.modules.entry(id).or_insert(module);
            }
        }
        for id in settings.iter().flat_map(BTreeMap::keys) {
            let is_replaced = matches!(self.modules.get(id), Some(Ok(it)) if it.folder.is_some());
            if is_replaced || !built_in.contains(id) {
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
        let mut found: Vec<_> =
            manifests_in(home).map(|path| (self.read(home, &path), path)).collect();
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

    fn read(&mut self, home: &Home, path: &Path) -> Result<Module, FileError> {
        // Taken first, so that a save during the reading counts as a change.
        let fingerprint = path.parent().map(Fingerprint::of).unwrap_or_default();
        let manifest = Manifest::parse(path, &read_text(path)?.unwrap_or_default())?;
        let id = manifest.name.clone().map_or_else(|| folder_name(path), Ok)?;
        if manifest.state == Startup::Enabled {
            self.required_hooks.entry(id.clone()).or_default().extend(manifest.required_hooks());
        }
        let (mut layout, mut settings) = Default::default();
        if manifest.state != Startup::Disabled {
            let faults;
            (layout, faults) = folder::read(path, &manifest)?;
            self.problems.extend(faults.iter().map(|it| format!("a tool is left out: {it}")));
            settings = settings::Settings::load(home, &layout)?.map(Arc::new);
        }
        let (folder, layout) = (path.parent().map(Path::to_owned), Arc::new(layout));
        Ok(Module { id, manifest, folder, layout, settings, fingerprint })
    }
}

impl Launcher {
    pub(crate) fn built_in_manifests(&self) -> impl Iterator<Item = (ModuleId, Manifest)> {
        self.built_ins.iter().map(|text| {
            let manifest = Manifest::parse(Path::new(MANIFEST), text);
            let manifest = manifest.expect("a built-in module.md is sound");
            (manifest.name.clone().expect("a built-in module is named"), manifest)
        })
    }
}

/// Each `extensions/<kind>/<name>/module.md`, or `extensions/<name>/module.md`, in any case.
pub fn manifests_in(home: &Home) -> impl Iterator<Item = PathBuf> {
    let entries = extensions(home, 3);
    entries.filter(|it| it.file_name().eq_ignore_ascii_case(MANIFEST)).map(DirEntry::into_path)
}

/// The folders in which a module may appear.
pub fn places_in(home: &Home) -> impl Iterator<Item = PathBuf> {
    let folders = extensions(home, 2).filter(|it| it.file_type().is_dir());
    folders.map(DirEntry::into_path).chain([home.root().to_owned()])
}

fn extensions(home: &Home, depth: usize) -> impl Iterator<Item = DirEntry> + use<> {
    let is_own = |it: &DirEntry| !folder::is_hidden(it) && it.file_name() != "node_modules";
    let walk = WalkDir::new(home.extensions()).max_depth(depth).follow_links(true);
    walk.sort_by_file_name().into_iter().filter_entry(is_own).flatten()
}

fn folder_name(manifest: &Path) -> Result<ModuleId, FileError> {
    let name = manifest.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    name.parse().map_err(|error| FileError::new(manifest, None, format!("{error}; set `name`")))
}
