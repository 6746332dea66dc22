//! Keeps a kernel running, and the launcher connected to it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use kite_protocol::boot::{Announcement, Credentials, GenerateTokens};
use kite_protocol::event::{ModuleReady, ModuleStarted};
use kite_protocol::launcher::{Expect, ModuleState};
use kite_protocol::registry::{Lookup, Registration};
use kite_protocol::{Event, ModuleId};
use kite_sdk::{Client, Link, Router};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::child::{Child, Stdout};
use crate::plan::Module;
use crate::roster::Roster;
use crate::supervisor::Pace;
use crate::{Context, command};

/// A kernel that hangs must not keep Kite from stopping.
const CALL_TIME: Duration = Duration::from_secs(2);

/// The launcher's connection to one run of the kernel.
#[derive(Clone)]
pub struct Session {
    pub client: Client,
    port: u16,
}

impl Session {
    /// `None` if this kernel has gone.
    pub async fn credentials_for(&self, module: &Module) -> Option<Credentials> {
        let Module { id, folder, .. } = module;
        let folders = folder.iter().map(|folder| (id.clone(), folder.clone())).collect();
        let mut minted =
            self.client.call(&GenerateTokens { modules: vec![id.clone()], folders }).await.ok()?;
        let token = minted.tokens.remove(id)?;
        Some(Credentials { token, kernel_port: self.port, module_id: id.clone() })
    }

    /// Nothing hangs on these events, so one that is lost with its kernel is not repeated.
    pub async fn announce(&self, event: &impl Event) {
        let _ = timeout(CALL_TIME, self.client.publish(event)).await;
    }

    pub async fn expect(&self, expectation: &Expect) {
        let _ = timeout(CALL_TIME, self.client.call(expectation)).await;
    }

    pub async fn stops_gracefully(&self, id: &ModuleId) -> bool {
        let lookup = Lookup { field: "graceful_shutdown".into(), module: Some(id.to_string()) };
        let found = timeout(CALL_TIME, self.client.call(&lookup)).await;
        matches!(found, Ok(Ok(found)) if found.results.iter().any(|entry| entry.value == true))
    }
}

pub struct Kernel {
    context: Arc<Context>,
    roster: Arc<Roster>,
    router: Router,
}

impl Kernel {
    pub fn new(context: Arc<Context>, roster: Arc<Roster>, router: Router) -> Self {
        context.board.list(&ModuleId::kernel(), Vec::new());
        let shared = context.clone();
        // The event's source is read, and not its data, since only the source can be trusted.
        let router = router.subscribe(ModuleReady::NAME).any_event(move |event| {
            if &*event.event == ModuleReady::NAME
                && shared.board.show_ready(&event.source)
                && let Some(session) = shared.session()
            {
                let started = ModuleStarted { module_id: event.source.clone() };
                tokio::spawn(async move { session.announce(&started).await });
            }
        });
        Self { context, roster, router }
    }

    /// Fails if the first kernel does not come up. After that it keeps trying, until `stop`.
    pub async fn keep_running(self, stop: &CancellationToken) -> Result<()> {
        let (Context { launcher, board, kernel, .. }, id) = (&*self.context, ModuleId::kernel());
        let (mut pace, mut has_run) = (Pace::new(), false);
        loop {
            let mut child =
                Child::spawn(command::for_kernel(launcher), &launcher.home, &id, Stdout::Kept)?;
            board.show_process(&id, child.pid());
            let serving = async {
                let (link, session) = self.connect(&mut child).await?;
                has_run = true;
                board.show_ready(&id);
                kernel.send_replace(Some(session));
                link.closed().await;
                anyhow::Ok(())
            };
            let is_stopping = stop.run_until_cancelled(serving).await.is_none();
            kernel.send_replace(None);
            let exit = child.end().await;
            if is_stopping {
                return Ok(());
            }
            if !has_run {
                bail!("the kernel did not start: {}", exit.description);
            }
            board.show_down(&id, ModuleState::Restarting, Some(exit.description));
            if stop.run_until_cancelled(pace.pause()).await.is_none() {
                return Ok(());
            }
        }
    }

    async fn connect(&self, child: &mut Child) -> Result<(Link, Session)> {
        let mut lines = BufReader::new(child.take_stdout().context("no stdout")?).lines();
        let line = lines.next_line().await?.context("no announcement")?;
        let Announcement::Port { port, token } = serde_json::from_str(&line)? else {
            bail!("an odd announcement");
        };
        let credentials = Credentials { token, kernel_port: port, module_id: ModuleId::launcher() };
        let client = Client::new();
        let link = client.connect(&credentials, self.router.clone()).await?;
        client
            .call(&Registration {
                module_type: Some("infrastructure".into()),
                ..Default::default()
            })
            .await?;
        let session = Session { client, port };
        // Before any module has a token, so that none acts while a required hook is unknown.
        for expectation in self.roster.guards() {
            session.expect(&expectation).await;
        }
        Ok((link, session))
    }
}
