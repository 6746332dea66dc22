//! The workers that wait for a call.
//!
//! A worker runs one call at a time, and only ever one caller's: what a handler has read for one
//! person may linger in its variables.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kite_protocol::PeerId;
use kite_protocol::tool::Context;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::process::Process;

/// Busy and idle together. Further calls wait their turn.
const MAX_WORKERS: usize = 16;
/// So that one caller's loops cannot keep everyone else waiting.
const MAX_PER_TENANT: usize = MAX_WORKERS / 2;
const IDLE_TIME: Duration = Duration::from_secs(60);

/// A person, and where they are. `None` for work that is done for nobody.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Tenant(Option<(PeerId, PathBuf)>);

impl Tenant {
    pub fn of(party: Option<&Context>) -> Self {
        Self(party.map(|it| (it.peer_identity.clone(), it.workspace.clone())))
    }
}

pub struct Pool {
    program: PathBuf,
    memory_mb: u32,
    turns: Semaphore,
    shares: Mutex<HashMap<Tenant, Arc<Semaphore>>>,
    /// The longest idle first.
    idle: Mutex<VecDeque<Idle>>,
    /// Started ahead, so that a new caller need not wait for an engine.
    spare: Mutex<Option<Process>>,
}

struct Idle {
    process: Process,
    tenant: Tenant,
    since: Instant,
}

/// A worker on loan. Unless it is given back, it is killed.
pub struct Lease<'a> {
    pub process: Process,
    tenant: Tenant,
    _turn: (OwnedSemaphorePermit, SemaphorePermit<'a>),
}

impl Pool {
    pub fn new(memory_mb: u32) -> io::Result<Self> {
        let (shares, idle, spare) = Default::default();
        let (program, turns) = (std::env::current_exe()?, Semaphore::new(MAX_WORKERS));
        Ok(Self { program, memory_mb, turns, shares, idle, spare })
    }

    pub async fn lend(&self, tenant: Tenant) -> io::Result<Lease<'_>> {
        let share = self.share_of(&tenant).acquire_owned().await.map_err(io::Error::other)?;
        let turn = self.turns.acquire().await.map_err(io::Error::other)?;
        let mut process = self.take_idle(&tenant).map_or_else(|| self.take_spare(), Ok)?;
        process.started().await?;
        Ok(Lease { process, tenant, _turn: (share, turn) })
    }

    pub fn give_back(&self, Lease { mut process, tenant, _turn }: Lease) {
        if process.can_take_a_job() {
            self.idle.lock().push_back(Idle { process, tenant, since: Instant::now() });
        }
    }

    /// Never returns.
    pub async fn retire_idle(&self) {
        loop {
            tokio::time::sleep(IDLE_TIME / 4).await;
            self.idle.lock().retain(|it| it.since.elapsed() < IDLE_TIME);
            self.shares.lock().retain(|_, share| Arc::strong_count(share) > 1);
        }
    }

    fn share_of(&self, tenant: &Tenant) -> Arc<Semaphore> {
        let whole = || Arc::new(Semaphore::new(MAX_PER_TENANT));
        self.shares.lock().entry(tenant.clone()).or_insert_with(whole).clone()
    }

    fn take_idle(&self, tenant: &Tenant) -> Option<Process> {
        let mut idle = self.idle.lock();
        let latest = idle.iter().rposition(|it| it.tenant == *tenant);
        let found = latest.and_then(|index| idle.remove(index));
        while idle.len() > self.turns.available_permits() {
            idle.pop_front();
        }
        found.and_then(|it| usable(it.process))
    }

    fn take_spare(&self) -> io::Result<Process> {
        let spawn = || Process::spawn(&self.program, self.memory_mb);
        let spare = self.spare.lock().replace(spawn()?);
        spare.and_then(usable).map_or_else(spawn, Ok)
    }
}

/// Something else may have killed it while it waited.
fn usable(mut process: Process) -> Option<Process> {
    process.can_take_a_job().then_some(process)
}
