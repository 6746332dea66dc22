//! Follows the modules' folders: a save reloads its module, and a new folder starts one.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kite_protocol::ModuleId;
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::news::News;
use crate::plan::{self, Module, Modules};
use crate::roster::Roster;
use crate::{Context, settings, sources};

/// An editor's save is several writes, and a checkout many.
const QUIET_TIME: Duration = Duration::from_millis(50);
const LONGEST_BURST: Duration = Duration::from_secs(2);

pub struct Saves {
    context: Arc<Context>,
    roster: Arc<Roster>,
    /// The modules as their files were at the last look.
    seen: Modules,
    /// A newer save overtakes a reload that still installs.
    reloads: BTreeMap<ModuleId, AbortOnDropHandle<()>>,
}

impl Saves {
    pub async fn follow(context: Arc<Context>, roster: Arc<Roster>, seen: Modules) -> Infallible {
        let saves = Self { context: context.clone(), roster, seen, reloads: BTreeMap::new() };
        let Err(error) = saves.watch().await;
        let restart = context.launcher.home.command("restart NAME");
        context.desk.tell(News::Notice(format!(
            "Modules do not reload when they are saved ({error}). After a change, run: {restart}"
        )));
        std::future::pending().await
    }

    async fn watch(mut self) -> notify::Result<Infallible> {
        let written = Arc::new(Notify::new());
        let bell = written.clone();
        let hear = move |event: notify::Result<Event>| {
            if !event.is_ok_and(|event| is_beside_the_point(&event)) {
                bell.notify_one();
            }
        };
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(hear, config)?;
        loop {
            // The watches come first, so that no write falls between them and the look.
            self.cover(&mut watcher)?;
            self.catch_up();
            written.notified().await;
            let burst = async { while timeout(QUIET_TIME, written.notified()).await.is_ok() {} };
            let _ = timeout(LONGEST_BURST, burst).await;
        }
    }

    /// Each folder is watched by itself, which keeps `node_modules` out.
    fn cover(&self, watcher: &mut RecommendedWatcher) -> notify::Result<()> {
        let home = &self.context.launcher.home;
        let modules = plan::manifests_in(home).filter_map(|it| it.parent().map(Path::to_owned));
        let mut wanted: BTreeSet<PathBuf> = plan::places_in(home).collect();
        modules.for_each(|folder| wanted.extend(sources::folders(&folder)));
        for watched in watcher.watched_paths()? {
            wanted.remove(&watched.path);
        }
        wanted.iter().try_for_each(|folder| {
            let watched = watcher.watch(folder, RecursiveMode::NonRecursive);
            watched.or_else(|error| if folder.exists() { Err(error) } else { Ok(()) })
        })
    }

    fn catch_up(&mut self) {
        let now = self.roster.plan();
        for id in self.seen.keys().filter(|id| !now.contains_key(*id)) {
            let (roster, gone) = (self.roster.clone(), id.clone());
            let task = tokio::spawn(async move { roster.dismiss(&gone).await });
            self.reloads.insert(id.clone(), AbortOnDropHandle::new(task));
        }
        for (id, module) in &now {
            let (roster, id) = (self.roster.clone(), id.clone());
            if self.seen.get(&id).map(version) != Some(version(module)) {
                let (key, module) = (id.clone(), module.clone());
                let task = tokio::spawn(async move { roster.reload(&id, module).await });
                self.reloads.insert(key, AbortOnDropHandle::new(task));
            } else {
                tokio::spawn(async move { roster.apply_settings(&id).await });
            }
        }
        self.seen = now;
    }
}

fn version(module: &Result<Module, String>) -> Result<sources::Fingerprint, &String> {
    module.as_ref().map(|module| module.fingerprint)
}

/// A module's own logs and data must not make work. A path with no ending may have been a folder.
fn is_beside_the_point(event: &Event) -> bool {
    let matters = |path: &PathBuf| {
        sources::is_source(path)
            || [settings::FILE, "kite.json", ".env"].iter().any(|name| path.ends_with(name))
            || path.is_dir()
            || (path.extension().is_none() && !path.exists())
    };
    !event.need_rescan() && !event.paths.iter().any(matters)
}
