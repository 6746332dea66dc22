//! A transaction, and what should follow it.

use std::sync::Arc;

use kite_protocol::hook::{Data, Point};
use kite_protocol::media::Media;
use kite_protocol::rpc::to_raw;
use kite_protocol::{ErrorCode, Event, ModuleId, RpcError};
use kite_store::{Bearers, Lane, Tx};
use serde_json::value::RawValue;
use tokio::task::JoinHandle;

use crate::gate::Gate;
use crate::tools::Party;
use crate::{Kernel, mailbox};

pub type Result<T, E = RpcError> = std::result::Result<T, E>;

/// Work runs on the store's thread, one at a time, so it meets no races.
pub struct Work<'a> {
    pub tx: Tx<'a>,
    pub gate: &'a Gate,
    effects: Vec<Effect>,
}

/// Held back until the work is on disk, so that nobody hears of what may yet be undone.
pub enum Effect {
    Publish {
        source: ModuleId,
        event_id: Option<String>,
        event: &'static str,
        data: Box<RawValue>,
    },
    RunTurns(Lane),
    Deliver(Lane),
    /// The files of a letter that has left the queue.
    Discard(Vec<Media>),
    AnnounceStrangers,
    TellHooks(Point, Data, Option<Box<Party>>),
    SetBearers(Bearers),
}

impl<'a> Work<'a> {
    pub fn new(tx: Tx<'a>, gate: &'a Gate) -> Self {
        Self { tx, gate, effects: Vec::new() }
    }

    pub fn then(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn publish<E: Event>(&mut self, data: &E) {
        let (source, data) = (ModuleId::kernel(), to_raw(data));
        self.then(Effect::Publish { source, event_id: None, event: E::NAME, data });
    }

    /// Picks up all that an earlier run left unfinished.
    pub fn resume(&mut self) -> Result<()> {
        mailbox::files::discard_all_but(&self.gate.home.outbox_files(), &self.tx.enclosed_files()?);
        self.effects.extend(self.tx.inbox_lanes()?.into_iter().map(Effect::RunTurns));
        self.effects.extend(self.tx.outbox_lanes()?.into_iter().map(Effect::Deliver));
        self.then(Effect::AnnounceStrangers);
        self.reload_bearers()
    }
}

impl Kernel {
    /// Queues the work at once. It and its effects happen even if the future is dropped.
    pub fn transact<T, F>(self: &Arc<Self>, job: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Work) -> Result<T> + Send + 'static,
    {
        let kernel = self.clone();
        let committed = self.store.run(move |tx| {
            let mut work = Work::new(tx, &kernel.gate);
            job(&mut work).map(|value| (value, work.effects))
        });
        let kernel = self.clone();
        let applied = tokio::spawn(async move {
            let (value, effects) = committed.await?;
            effects.into_iter().for_each(|effect| kernel.apply(effect));
            Ok(value)
        });
        joined(applied)
    }

    fn apply(self: &Arc<Self>, effect: Effect) {
        match effect {
            Effect::Publish { source, event_id, event, data } => {
                self.bus.announce(&source, event_id.as_deref(), event, &data);
            }
            Effect::RunTurns(lane) => mailbox::run_turns(self, lane),
            Effect::Deliver(lane) => mailbox::deliver(self, lane),
            Effect::Discard(media) => {
                mailbox::files::discard(&self.gate.home.outbox_files(), &media)
            }
            Effect::AnnounceStrangers => self.strangers.notify_one(),
            Effect::TellHooks(point, data, party) => {
                self.tell_hooks(point, data, party.map(|it| *it))
            }
            Effect::SetBearers(bearers) => self.tokens.set_bearers(bearers),
        }
    }
}

/// For slow work on files, which must not hold up the store.
pub async fn blocking<T: Send + 'static>(
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    joined(tokio::task::spawn_blocking(job)).await
}

async fn joined<T>(task: JoinHandle<Result<T>>) -> Result<T> {
    task.await.map_err(|error| RpcError::new(ErrorCode::INTERNAL, error.to_string()))?
}
