//! Runs an app: starts its tasks, and does its work at each stage of the module's life.

use std::io;
use std::mem::take;
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use kite_protocol::event::OperatorNotice;
use kite_protocol::launcher::Settle;
use kite_protocol::{ModuleId, RpcError};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::failure::{contain, log_failure};
use super::health::{self, Health};
use super::listeners::Listeners;
use super::settings::Settings;
use super::{App, Handle, Task, layout, origin};
use crate::module::Stages;
use crate::{Client, Error, Module};

/// If the launcher is gone, nothing else would end a stop callback that hangs.
const LAST_WORK_TIME: Duration = Duration::from_secs(5);

impl App {
    /// Serves on a runtime of its own, with `tracing` written to the module's log.
    pub fn run(self) -> ExitCode {
        let log = tracing_subscriber::fmt().without_time().with_target(false);
        // An author may have set up a subscriber already.
        let _ = log.log_internal_errors(false).with_writer(io::stderr).try_init();
        let served = tokio::runtime::Runtime::new().map_err(Error::Io).and_then(|runtime| {
            let served = runtime.block_on(async { tokio::spawn(self.serve()).await });
            // A handler that blocks must not hold up the exit.
            runtime.shutdown_background();
            served.map_err(io::Error::from)?
        });
        served.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| 0.into())
    }

    /// Serves until the module is told to stop, and has done so.
    pub async fn serve(mut self) -> Result<(), Error> {
        let module = Module::boot().await?;
        let (layout, handle) = (layout()?, Handle::new(&module)?);
        origin::track(self.compiled.root.take().unwrap_or_else(|| layout.folder.clone()));
        let (started, stopped) = (CancellationToken::new(), CancellationToken::new());
        let mut tasks = JoinSet::new();
        for complaint in self.adopt(&layout) {
            tracing::error!("{complaint}");
            let (client, text) = (module.client(), format!("{}: {complaint}", module.id()));
            let notify = async move { drop(client.publish(&OperatorNotice { text }).await) };
            tasks.spawn(after(started.clone(), notify));
        }

        let health = Health::new(handle.clone(), take(&mut self.health));
        let settings = Settings::new(handle.clone(), take(&mut self.on_settings));
        let settings = layout.settings.is_some().then_some(settings);
        let (mut registration, methods) = self.offers(&layout, &health, settings.as_ref())?;
        let listener = health::listen().await?;
        registration.base_url = Some(format!("http://{}", listener.local_addr()?));
        tasks.spawn(health.serve(listener));

        let (mut router, mut queues) = (methods.into_router(&handle), Vec::new());
        for listener in self.listeners {
            router = router.subscribe(&listener.pattern);
            let (queue, work) = listener.open(handle.clone());
            queues.push(queue);
            tasks.spawn(after(started.clone(), work));
        }
        let listeners = Arc::new(Listeners::new(queues));
        let hearing = listeners.clone();
        let router = router.any_event(move |delivery| hearing.deliver(delivery));

        let mut background = JoinSet::new();
        for work in self.background {
            let module = handle.clone();
            let work = after(started.clone(), contain(async { work(module).await }));
            background.spawn(stopped.clone().run_until_cancelled_owned(work));
        }

        let last_work = Mutex::new(self.last_work);
        let life = Life { module: handle, listeners, settings, started, stopped, last_work };
        let mut serving = pin!(module.serve_in_stages(registration, router, &life));
        loop {
            tokio::select! {
                served = &mut serving => return served,
                Some(ended) = background.join_next() => if let Ok(Some(Err(error))) = ended {
                    module.stop();
                    return serving.await.and(Err(Error::Background(error)));
                },
            }
        }
    }
}

async fn after<T>(start: CancellationToken, work: impl Future<Output = T>) -> T {
    start.cancelled().await;
    work.await
}

struct Life {
    module: Handle,
    listeners: Arc<Listeners>,
    settings: Option<Settings>,
    started: CancellationToken,
    stopped: CancellationToken,
    last_work: Mutex<Vec<Task>>,
}

impl Stages for Life {
    fn connecting(&self) {
        self.listeners.expect_repeats();
    }

    async fn prepare(&self, client: &Client) -> Result<(), RpcError> {
        if let Some(settings) = &self.settings
            && settings.load(client).await?
            && self.started.is_cancelled()
        {
            // They changed while there was no kernel.
            let (client, settings) = (self.module.client().clone(), settings.clone());
            tokio::spawn(async move {
                client.connected().await;
                settings.tell_listeners().await;
            });
        }
        Ok(())
    }

    async fn while_ready(&self, client: &Client) {
        let outbox = &self.module.shared.outbox;
        let replays = !outbox.is_empty();
        self.started.cancel();
        if replays {
            // Lets the subscribers come back first. If that fails, the events must still go.
            let _ = client.call_module(&ModuleId::launcher(), &Settle {}).await;
        }
        if let Ok(wire) = client.current() {
            outbox.send(&wire).await;
        }
    }

    fn stopping(&self) {
        self.stopped.cancel();
    }

    async fn drain(&self) {
        self.module.shared.outbox.drained().await;
    }

    async fn finish(&self) {
        let last_work = take(&mut *self.last_work.lock());
        for work in last_work {
            let work = log_failure("on_stop", async { work(self.module.clone()).await });
            if timeout(LAST_WORK_TIME, work).await.is_err() {
                tracing::error!("on_stop did not finish within {LAST_WORK_TIME:?}");
            }
        }
    }
}
