//! Kite's bus and gate.
//!
//! Modules connect to the `server`, and each `connection` takes their requests. Events and calls
//! cross the `bus` in memory, with their payloads untouched. Whatever must last is `work` on the
//! store: the `mailbox` takes a message in, asks the `gate` whether its sender may talk, gives it to
//! an agent as a turn, and delivers the reply, with each step on disk before the next begins.
//! What modules offer stands on the `shelf`, and `tools` takes each call to it through the same gate.

mod bus;
mod connection;
mod gate;
mod identity;
mod mailbox;
mod methods;
mod registry;
mod server;
mod shelf;
mod status;
mod text;
mod tokens;
mod tools;
mod upkeep;
mod work;

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Context;
use kite_home::{Home, Lock};
use kite_protocol::boot::{Announcement, Credentials};
use kite_protocol::oversight::{AuditEntry, ListAudit};
use kite_protocol::rpc::to_raw;
use kite_protocol::{ModuleId, Request};
use kite_store::{Audit, Store};
use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};

use crate::bus::Bus;
use crate::gate::Gate;
use crate::mailbox::Lanes;
use crate::registry::Registry;
use crate::tokens::Tokens;
use crate::work::Work;

struct Kernel {
    tokens: Tokens,
    bus: Bus,
    registry: watch::Sender<Registry>,
    gate: Gate,
    store: Store,
    audit: Audit,
    turns: Lanes,
    deliveries: Lanes,
    /// Signalled when a stranger has been given a pairing code.
    strangers: Notify,
}

/// A kernel that listens, and has resumed whatever its store holds.
pub struct Server {
    kernel: Arc<Kernel>,
    listener: TcpListener,
    port: u16,
    _lock: Lock,
}

impl Server {
    pub async fn start(home: &Home) -> anyhow::Result<Self> {
        home.create()?;
        let lock = Lock::take(&home.kernel_lock())?.with_context(|| {
            let (home, stop) = (home.root().display(), home.command("stop"));
            format!("a kernel already runs on {home}; stop it first with: {stop}")
        })?;
        let kernel = Arc::new(Kernel {
            tokens: Tokens::new(),
            bus: Bus::default(),
            registry: watch::Sender::default(),
            gate: Gate::open(home),
            store: Store::open(&home.kernel_database())?,
            audit: Audit::open(&home.audit_database()).await?,
            turns: Lanes::default(),
            deliveries: Lanes::default(),
            strangers: Notify::new(),
        });
        kernel.transact(|work| work.resume()).await?;

        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        let (token, module_id) = (kernel.tokens.operator.clone(), ModuleId::operator());
        let operator = Credentials { token, kernel_port: port, module_id };
        kite_home::replace(&home.operator_credentials(), to_raw(&operator).get())?;
        Ok(Self { kernel, listener, port, _lock: lock })
    }

    /// The line that tells the launcher how to connect.
    pub fn announcement(&self) -> Announcement {
        Announcement::Port { port: self.port, token: self.kernel.tokens.launcher.clone() }
    }

    /// Serves until `stop`, and then lets the store finish what it has been given.
    pub async fn serve(self, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        tokio::select! {
            () = server::accept(&self.kernel, &self.listener) => {}
            () = upkeep::run(&self.kernel) => {}
            () = stop => {}
        }
        self.kernel.audit.list(ListAudit { limit: Some(0), ..ListAudit::default() }).await?;
        Ok(self.kernel.transact(|_| Ok(())).await?)
    }
}

/// Answers one of the `identity.*` or `session.*` methods from the home itself, when Kite is stopped.
pub async fn call_stopped<R: Request>(home: &Home, request: &R) -> anyhow::Result<R::Response> {
    home.create()?;
    let job = methods::stored(R::METHOD, Some(&to_raw(request)))
        .with_context(|| format!("{} needs Kite to be running", R::METHOD))??;
    let gate = Gate::open(home);
    let store = Store::open(&home.kernel_database())?;
    let result = store.run(move |tx| job(&mut Work::new(tx, &gate))).await?;
    Ok(serde_json::from_str(result.get())?)
}

/// Reads the audit trail, whether or not Kite runs.
pub async fn read_audit(home: &Home, query: ListAudit) -> anyhow::Result<Vec<AuditEntry>> {
    home.create()?;
    Ok(Audit::open(&home.audit_database()).await?.list(query).await?)
}
