//! The tasks that keep a bridge's Node processes alive, each known by the plan that it follows.

use futures_util::future::join_all;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub struct Fleet<Plan>(Vec<Running<Plan>>);

struct Running<Plan> {
    plan: Plan,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

impl<Plan> Default for Fleet<Plan> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<Plan: PartialEq> Fleet<Plan> {
    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.0.iter().map(|running| &running.plan)
    }

    pub fn runs(&self, plan: &Plan) -> bool {
        self.plans().any(|running| running == plan)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `keep_alive` must end once its token is cancelled.
    pub fn start<F>(&mut self, plan: Plan, keep_alive: impl FnOnce(CancellationToken) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let stop = CancellationToken::new();
        let task = tokio::spawn(keep_alive(stop.clone()));
        self.0.push(Running { plan, stop, task });
    }

    /// Stops the processes whose plan is not `wanted`, and waits until they are gone.
    pub async fn keep_only(&mut self, wanted: &[Plan]) {
        let leaving = self.0.extract_if(.., |running| !wanted.contains(&running.plan));
        let tasks: Vec<_> = leaving.inspect(|it| it.stop.cancel()).map(|it| it.task).collect();
        join_all(tasks).await;
    }
}
