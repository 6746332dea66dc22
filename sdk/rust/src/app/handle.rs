//! What a running module can do.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kite_protocol::channel::MessageReceived;
use kite_protocol::event::{Publish, Published};
use kite_protocol::identity::GetOwners;
use kite_protocol::rpc::Text;
use kite_protocol::settings::Values;
use kite_protocol::{AgentId, Event, ModuleId, PeerId, RpcError};
use parking_lot::RwLock;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::methods::to_json;
use super::outbox::Outbox;
use crate::client::new_event_id;
use crate::{Client, Error, Module};

/// The running module. Clones share it, and outlive reconnections.
#[derive(Clone)]
pub struct Handle {
    client: Client,
    pub(super) shared: Arc<Shared>,
}

pub(super) struct Shared {
    id: ModuleId,
    data_dir: PathBuf,
    pub outbox: Outbox,
    pub settings: RwLock<Values>,
}

impl Handle {
    pub(super) fn new(module: &Module) -> Result<Self, Error> {
        let (id, data_dir) = (module.id().clone(), module.data_dir().to_owned());
        let path = data_dir.join("outbox.jsonl");
        let outbox = Outbox::open(&path).map_err(|cause| Error::File { path, cause })?;
        let shared = Arc::new(Shared { id, data_dir, outbox, settings: RwLock::default() });
        Ok(Self { client: module.client(), shared })
    }

    pub fn id(&self) -> &ModuleId {
        &self.shared.id
    }

    /// The folder in which this module keeps its state. It exists.
    pub fn data_dir(&self) -> &Path {
        &self.shared.data_dir
    }

    /// The current values of the settings that `module.md` declares.
    pub fn settings<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        T::deserialize(&*self.shared.settings.read())
    }

    /// For calls in the protocol's own types.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// A handle whose calls the kernel lets run this long, in place of two minutes.
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { client: self.client.with_timeout(timeout), shared: self.shared.clone() }
    }

    /// Calls `<module>.<method>`, or one of the kernel's methods. Dropping the call cancels it.
    pub async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: &(impl Serialize + ?Sized),
    ) -> Result<T, RpcError> {
        let params = to_json(params)?;
        self.client.room().await;
        self.client.call_method(method, &params).await
    }

    /// Who counts as an owner for this agent.
    pub async fn owners(&self, agent: &AgentId) -> Result<Vec<PeerId>, RpcError> {
        self.client.call(&GetOwners { agent: agent.clone() }).await
    }

    /// Writes an event to the outbox at once. The result comes when the kernel has taken it, which
    /// may be after a reconnection. Dropping it does not withdraw the event.
    pub fn publish<Data: Serialize + ?Sized>(
        &self,
        event: &str,
        data: &Data,
    ) -> impl Future<Output = Result<Published, RpcError>> + use<Data> {
        self.publish_once(&new_event_id(), event, data)
    }

    /// Publishes an event that may be a repeat: the kernel drops it if it knows the id.
    pub fn publish_once<Data: Serialize + ?Sized>(
        &self,
        id: &str,
        event: &str,
        data: &Data,
    ) -> impl Future<Output = Result<Published, RpcError>> + use<Data> {
        let (event_id, event) = (Some(Text(id.into())), Text(event.into()));
        let params = to_json(&Publish { event_id, event, data: Some(data) });
        let queued = params.and_then(|params| self.shared.outbox.add(id, params));
        async { queued?.await }
    }

    /// Passes on a message from one of this module's channels. The result comes once the kernel
    /// has it on disk; only then tell the platform that it arrived.
    pub async fn receive(&self, message: &MessageReceived) -> Result<Published, RpcError> {
        self.publish(MessageReceived::NAME, message).await
    }
}
