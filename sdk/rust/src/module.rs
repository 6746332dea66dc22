//! A module's life: boot, connect, register, reconnect, stop.

use std::future::pending;
use std::io::{BufRead, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::FutureExt;
use kite_protocol::boot::{self, Credentials, Token};
use kite_protocol::event::{ModuleReady, ModuleShutdown};
use kite_protocol::registry::{Deregister, Registration};
use kite_protocol::{ErrorCode, ModuleId, RpcError};
use parking_lot::Mutex;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::{Backoff, Client, Error, Link, Router};

/// Within the time that the launcher gives a module to stop.
const LAST_CALLS_TIME: Duration = Duration::from_secs(3);

/// What a layer above does at each stage of a module's life. `()` does nothing.
pub(crate) trait Stages {
    /// Before each attempt to connect.
    fn connecting(&self) {}

    /// Between subscribing and registering.
    async fn prepare(&self, _client: &Client) -> Result<(), RpcError> {
        Ok(())
    }

    /// From ready until that connection is lost, when it is dropped.
    async fn while_ready(&self, _client: &Client) {}

    /// As soon as a stop is asked for.
    fn stopping(&self) {}

    /// After the last calls, and within their time.
    async fn drain(&self) {}

    /// Last of all, while the connection is still up.
    async fn finish(&self) {}
}

impl Stages for () {}

pub struct Module {
    id: ModuleId,
    data_dir: PathBuf,
    credentials: watch::Receiver<Credentials>,
    registration: Mutex<Registration>,
    client: Client,
    preparing: TaskTracker,
    stop: CancellationToken,
}

impl Module {
    /// Takes the credentials from the environment if they are there, or else from stdin.
    pub async fn boot() -> Result<Self, Error> {
        let stop = CancellationToken::new();
        let credentials = match credentials_from_environment() {
            Some(credentials) => watch::channel(credentials).1,
            None => follow_stdin(stop.clone()).await?,
        };
        let data_dir = std::env::var_os(boot::DATA_VARIABLE)
            .ok_or_else(|| Error::NotLaunched(format!("{} is not set", boot::DATA_VARIABLE)))?;

        for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
            let (mut signal, stop) = (signal(kind)?, stop.clone());
            tokio::spawn(async move {
                signal.recv().await;
                stop.cancel();
            });
        }

        let id = credentials.borrow().module_id.clone();
        let (registration, client, preparing) = Default::default();
        let data_dir = data_dir.into();
        Ok(Self { id, data_dir, credentials, registration, client, preparing, stop })
    }

    pub fn id(&self) -> &ModuleId {
        &self.id
    }

    /// The folder in which this module keeps its state. It exists.
    pub fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// Until the result is dropped, the module registers and answers, but does not say it is ready.
    pub fn delay_ready(&self) -> impl Sized + use<> {
        self.preparing.token()
    }

    pub(crate) fn stop(&self) {
        self.stop.cancel();
    }

    /// Serves until the launcher asks for a stop or is gone, or a signal comes, and then gives the
    /// calls in flight a moment to finish. What the caller does afterwards is its clean stop.
    pub async fn serve(&self, registration: Registration, router: Router) -> Result<(), Error> {
        self.serve_in_stages(registration, router, &()).await
    }

    pub(crate) async fn serve_in_stages(
        &self,
        mut registration: Registration,
        router: Router,
        stages: &impl Stages,
    ) -> Result<(), Error> {
        let (id, stop) = (self.id.clone(), self.stop.clone());
        let router = router.event(move |ModuleShutdown { module_id }, source| {
            if module_id == id && *source == ModuleId::launcher() {
                stop.cancel();
            }
        });
        let subscribed = router.subscriptions().iter().map(|it| (it.clone(), json!({})));
        registration.events_subscribe.extend(subscribed);
        self.remember(registration);
        let stopping = async {
            self.stop.cancelled().await;
            stages.stopping();
            let _ = tokio::time::timeout(LAST_CALLS_TIME, self.finish_calls(&router, stages)).await;
            stages.finish().await;
        };
        tokio::select! {
            refused = self.stay_connected(&router, stages) => refused,
            () = stopping => Ok(()),
        }
    }

    /// Takes no new work, and answers what it has: a send that was cut off would be made again.
    async fn finish_calls(&self, router: &Router, stages: &impl Stages) -> Result<(), RpcError> {
        self.client.call(&Deregister::default()).await?;
        router.idle().await;
        stages.drain().await;
        // Once this is answered, the kernel has read all that went before it.
        self.client.call(&Deregister::default()).await.map(drop)
    }

    /// Replaces the registration, now and for later connections.
    pub async fn register(&self, registration: Registration) -> Result<(), RpcError> {
        let registration = self.remember(registration);
        self.client.connected().await;
        self.client.call(&registration).await.map(drop)
    }

    fn remember(&self, registration: Registration) -> Registration {
        let module_id = Some(self.id.clone());
        let registration = Registration { module_id, graceful_shutdown: true, ..registration };
        self.registration.lock().clone_from(&registration);
        registration
    }

    async fn stay_connected(&self, router: &Router, stages: &impl Stages) -> Result<(), Error> {
        let mut credentials = self.credentials.clone();
        let mut backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(5));
        loop {
            let current = credentials.borrow_and_update().clone();
            match self.join(&current, router.clone(), stages).await {
                Ok(link) => {
                    backoff.reset();
                    let working = stages.while_ready(&self.client).then(|()| pending());
                    tokio::select! {
                        () = link.closed() => {}
                        () = working => {}
                    }
                    tracing::warn!("lost the kernel; reconnecting");
                }
                Err(Error::Refused(error)) if error.code != ErrorCode::UNAVAILABLE => {
                    return Err(Error::Refused(error));
                }
                Err(error) => tracing::debug!("{error}"),
            }
            tokio::select! {
                Ok(()) = credentials.changed() => {}
                () = backoff.wait() => {}
            }
        }
    }

    /// Subscribes, registers and says ready.
    async fn join(
        &self,
        credentials: &Credentials,
        router: Router,
        stages: &impl Stages,
    ) -> Result<Link, Error> {
        stages.connecting();
        let joining = Client::new();
        let link = joining.connect(credentials, router).await?;
        stages.prepare(&joining).await?;
        let registration = self.registration.lock().clone();
        // The link is shared as soon as the registration is queued: the module's own calls then
        // follow it, and the first calls to the module find their handlers connected.
        let (registered, ()) =
            tokio::join!(biased; joining.call(&registration), async { self.client.adopt(&link) });
        registered?;
        self.preparing.close();
        self.preparing.wait().await;
        joining.publish(&ModuleReady { module_id: self.id.clone() }).await?;
        Ok(link)
    }
}

fn credentials_from_environment() -> Option<Credentials> {
    let variable = |name| std::env::var(name).ok();
    Some(Credentials {
        token: Token(variable(boot::TOKEN_VARIABLE)?),
        kernel_port: variable(boot::PORT_VARIABLE)?.parse().ok()?,
        module_id: variable(boot::MODULE_ID_VARIABLE)?.parse().ok()?,
    })
}

/// Reads on a plain thread, because a read through tokio would hold up the runtime's shutdown.
async fn follow_stdin(stop: CancellationToken) -> Result<watch::Receiver<Credentials>, Error> {
    if std::io::stdin().is_terminal() {
        return Err(Error::NotLaunched("it was started by hand".into()));
    }
    let (first, booted) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || {
        let _launcher_gone = stop.drop_guard();
        let lines = std::io::stdin().lock().lines().map_while(Result::ok);
        let mut given = lines.filter_map(|line| serde_json::from_str::<Credentials>(&line).ok());
        let Some((latest, credentials)) = given.next().map(watch::channel) else { return };
        let _ = first.send(credentials);
        for renewed in given {
            latest.send_replace(renewed);
        }
    });
    booted.await.map_err(|_| Error::NotLaunched("stdin ended before the boot line".into()))
}
