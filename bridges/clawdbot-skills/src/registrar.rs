//! Keeps the kernel told of what the module offers, and of its problems.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use kite_protocol::channel::Report;
use kite_protocol::registry::Registration;
use kite_sdk::Module;
use kite_skills::Skills;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, sleep_until};

use crate::board::Board;
use crate::calls::Calls;
use crate::offers::Offers;

/// How long readiness waits for a plugin that is slow to load. The launcher waits 30 s.
const LONGEST_START: Duration = Duration::from_secs(20);
const RETRY: Duration = Duration::from_secs(1);

pub struct Registrar<'a> {
    pub module: &'a Module,
    pub board: Board,
    pub skills: Skills,
    pub calls: Arc<Calls>,
    pub base_url: String,
}

impl Registrar<'_> {
    /// What is on offer now. From here on, calls are routed by its keys.
    pub fn registration(&self) -> Registration {
        let Offers { tools, targets, hooks } = Offers::of(&self.board.offers());
        self.calls.route(targets);
        Registration {
            module_type: Some("service".into()),
            version: Some(env!("CARGO_PKG_VERSION").into()),
            base_url: Some(self.base_url.clone()),
            tools: tools.into_iter().map(|(key, offer)| (key, json!(offer))).collect(),
            skills: self.skills.offers(),
            hooks: hooks.into_iter().map(|(point, all)| (point.to_string(), json!(all))).collect(),
            ..Registration::default()
        }
    }

    /// Tells the kernel after each change and each reconnection. The module is ready once the kernel
    /// has the tools of all the plugins that load. Each of `waiting` is dropped once the kernel is up
    /// to date.
    pub async fn keep_registered(
        &self,
        mut waiting: mpsc::Receiver<oneshot::Sender<()>>,
    ) -> Infallible {
        let (kernel, mut changes) = (self.module.client(), self.board.changes());
        let (mut delay, deadline) =
            (Some(self.module.delay_ready()), Instant::now() + LONGEST_START);
        let (mut registered, mut waiter) = (None, None);
        loop {
            kernel.connected().await;
            changes.mark_unchanged();
            let is_ready = self.board.is_settled() || Instant::now() >= deadline;
            let registration = self.registration();
            let mut problems = [self.board.problems(), self.skills.problems()].concat();
            // Both read `config.json`.
            problems.dedup();
            let mut report = Report { problems, ..Report::default() };
            if registered.as_ref() != Some(&registration) {
                let refusal = self.module.register(registration.clone()).await.err();
                registered = refusal.is_none().then_some(registration);
                report
                    .problems
                    .extend(refusal.map(|it| format!("tools were not registered: {it}")));
            }
            if let Err(error) = kernel.call(&report).await {
                tracing::warn!("could not report to the kernel: {error}");
                sleep(RETRY).await;
                continue;
            }
            delay.take_if(|_| is_ready);
            waiter.take();
            tokio::select! {
                _ = changes.changed() => {}
                () = self.skills.changed() => {}
                Some(next) = waiting.recv() => waiter = Some(next),
                () = kernel.disconnected() => {}
                () = sleep_until(deadline), if delay.is_some() => {}
            }
        }
    }
}
