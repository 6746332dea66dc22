//! Skills: folders with a `SKILL.md`, which a model reads and follows.
//!
//! `sources` finds the files, `front` and `skill` read one as leniently as OpenClaw does, and
//! `needs` checks what it requires. The `library` is the outcome, which [`Skills`] keeps up to date
//! and serves. Who may use a skill is the kernel's business.

mod config;
mod front;
mod library;
mod manage;
mod needs;
mod skill;
mod sources;
mod survey;

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use kite_home::Home;
use kite_plugin_host::Dialect;
use kite_protocol::RpcError;
use kite_protocol::rpc::CallerKind;
use kite_protocol::tool::{GetSkillEnvironment, LoadSkill, SkillOffer, ToolOutput};
use kite_sdk::Router;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use crate::library::Library;
pub use crate::library::{GetSkills, SkillReport, SkillState, SkillStatus};
pub use crate::manage::{create, folder_meant_by, install, remove};
pub use crate::sources::own_folder;
pub use crate::survey::skills_in;

const CHECK_PERIOD: Duration = Duration::from_millis(500);

/// A home's skills, as they are on disk.
#[derive(Clone)]
pub struct Skills {
    home: Home,
    library: Arc<Mutex<Arc<Library>>>,
    /// The library whose offers were last handed out.
    offered: Arc<Mutex<Arc<Library>>>,
}

impl Skills {
    pub fn new(home: &Home) -> Self {
        let library = Arc::new(Library::load(home, None));
        let offered = Arc::new(Mutex::new(library.clone()));
        Self { home: home.clone(), library: Arc::new(Mutex::new(library)), offered }
    }

    /// For the `skills` of a registration.
    pub fn offers(&self) -> Vec<SkillOffer> {
        let library = self.current();
        self.offered.lock().clone_from(&library);
        library.offers()
    }

    /// The faults in the operator's files.
    pub fn problems(&self) -> Vec<String> {
        self.current().problems.clone()
    }

    /// A host that `config.json` wants a skill of, and that is not fetched.
    pub fn awaited_host(&self) -> Option<Dialect> {
        self.current().awaited_host
    }

    /// Waits until there is something new since [`Self::offers`] was called.
    pub async fn changed(&self) {
        while Arc::ptr_eq(&self.current(), &self.offered.lock()) {
            tokio::time::sleep(CHECK_PERIOD).await;
            self.catch_up().await;
        }
    }

    pub fn serve_on(&self, router: Router) -> Router {
        let [loading, secrets, reporting] = [(); 3].map(|()| self.clone());
        router
            .method(move |LoadSkill(invocation), caller| {
                ready(match caller.map(|caller| caller.kind) {
                    Some(CallerKind::Kernel) => {
                        loading.current().body(&invocation.args.name).map(ToolOutput::text)
                    }
                    _ => Err(RpcError::forbidden("skills are loaded through the gate")),
                })
            })
            .method(move |GetSkillEnvironment { name }, _| {
                ready(secrets.current().environment(&name))
            })
            .method(move |GetSkills {}, _| {
                let skills = reporting.clone();
                async move {
                    skills.catch_up().await;
                    Ok(skills.current().report())
                }
            })
    }

    fn current(&self) -> Arc<Library> {
        self.library.lock().clone()
    }

    /// Looks at the disk now.
    pub async fn catch_up(&self) {
        let (home, last) = (self.home.clone(), self.current());
        let reload = move || last.is_stale(&home).then(|| Library::load(&home, Some(&last)));
        if let Ok(Some(library)) = spawn_blocking(reload).await {
            *self.library.lock() = Arc::new(library);
        }
    }
}
