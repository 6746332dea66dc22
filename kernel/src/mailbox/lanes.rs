//! One worker for each lane that has work, and none for any other.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use kite_sdk::Backoff;
use kite_store::Lane;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::work::Result;

#[derive(Clone, Default)]
pub struct Lanes(Arc<Mutex<HashMap<Lane, Arc<Signals>>>>);

#[derive(Default)]
struct Signals {
    woken: Notify,
    complaint: Mutex<Option<String>>,
}

/// A worker's hold on its lane.
pub struct Shift {
    pub lane: Lane,
    signals: Arc<Signals>,
}

pub enum Progress {
    Made,
    Idle,
}

pub trait Worker: Send + 'static {
    /// Takes the lane's first item one step on. An error is complained of, and tried again.
    fn step(&mut self, shift: &Shift) -> impl Future<Output = Result<Progress>> + Send;
}

impl Lanes {
    /// Has the lane looked at again, by its worker or by this new one.
    pub fn wake(&self, lane: Lane, worker: impl Worker) {
        let mut lanes = self.0.lock();
        if let Some(signals) = lanes.get(&lane) {
            return signals.woken.notify_one();
        }
        let signals = lanes.entry(lane.clone()).or_default().clone();

        tokio::spawn(self.clone().work(Shift { lane, signals }, worker));
    }

    /// Why lanes are held up.
    pub fn complaints(&self) -> BTreeSet<String> {
        self.0.lock().values().filter_map(|signals| signals.complaint.lock().clone()).collect()
    }

    async fn work(self, shift: Shift, mut worker: impl Worker) {
        let mut backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(30));
        loop {
            match worker.step(&shift).await {
                Ok(Progress::Made) => {
                    backoff.reset();
                    shift.complain(None);
                }
                Ok(Progress::Idle) => {
                    let mut lanes = self.0.lock();
                    if shift.woken().now_or_never().is_none() {
                        lanes.remove(&shift.lane);
                        return;
                    }
                }
                Err(error) => {
                    tracing::warn!("{error}");
                    shift.complain(Some(error.message));
                    backoff.wait().await;
                }
            }
        }
    }
}

impl Shift {
    pub async fn woken(&self) {
        self.signals.woken.notified().await;
    }

    /// Sets what status says about this lane.
    pub fn complain(&self, complaint: Option<String>) {
        *self.signals.complaint.lock() = complaint;
    }
}
