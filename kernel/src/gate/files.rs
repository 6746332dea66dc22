//! The switches and `permissions/` files, each as it last loaded.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kite_home::{Document, FileError, Home, Step, Variables, Watched};
use kite_switches::{Permissions, Position, Switches};
use parking_lot::Mutex;
use serde_json::Value;

pub struct SwitchFile {
    pub document: Document,
    pub switches: Switches,
    /// For a tool's provider.
    pub settings: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// One that was there at start.
    Switches,
    /// One that came later. Until it loads, it changes nothing.
    LateSwitches,
    Permissions,
}

pub struct TrackedFile {
    pub watched: Watched<SwitchFile>,
    /// Whether, until it has loaded once, it denies all that it governs.
    pub fails_closed: bool,
}

/// Only files that have existed are tracked, so peers and tools without one cost no memory.
pub struct Files {
    home: Home,
    tracked: Mutex<HashMap<PathBuf, Arc<TrackedFile>>>,
}

impl Files {
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone(), tracked: Mutex::default() }
    }

    pub fn track(&self, path: &Path, kind: Kind) -> Option<Arc<TrackedFile>> {
        let mut tracked = self.tracked.lock();
        if !tracked.contains_key(path) && path.exists() {
            let (home, owned) = (self.home.clone(), path.to_owned());
            let sources = [owned.clone(), home.env_file()];
            let watched = Watched::new(sources, move || SwitchFile::load(&home, &owned, kind));
            let file = TrackedFile { watched, fails_closed: kind != Kind::LateSwitches };
            tracked.insert(path.to_owned(), Arc::new(file));
        }
        tracked.get(path).cloned()
    }

    /// The file that is in force. An error denies.
    pub fn get(&self, path: &Path, kind: Kind) -> Result<Option<Arc<SwitchFile>>, FileError> {
        let Some(file) = self.track(path, kind) else { return Ok(None) };
        file.watched
            .get()
            .map(Some)
            .or_else(|error| if file.fails_closed { Err(error) } else { Ok(None) })
    }
}

impl SwitchFile {
    fn load(home: &Home, path: &Path, kind: Kind) -> Result<Self, FileError> {
        let document = Document::load(path)?.with_places(kite_switches::PLACES);
        let variables = Variables::load(home)?;
        let (switches, settings) = match kind {
            Kind::Switches | Kind::LateSwitches => (document.read(&[], &variables)?, Value::Null),
            Kind::Permissions => {
                document.read::<Permissions<_>>(&[], &variables)?.into_parts().map_err(|allow| {
                    let message = "this file can only refuse; move `allow` to a switches.json";
                    document.error(&steps_to(allow), message)
                })?
            }
        };
        Ok(Self { document, switches, settings })
    }
}

pub fn steps_to(position: Position) -> Vec<Step<'static>> {
    let rule = position.rule.into_iter().flat_map(|rule| ["rules".into(), rule.into()]);
    rule.chain([position.list.key().into(), position.index.into()]).collect()
}
