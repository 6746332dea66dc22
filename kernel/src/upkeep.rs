//! What the kernel does unasked.

use std::sync::Arc;
use std::time::Duration;

use kite_sdk::Backoff;
use tokio::time::{Instant, sleep};

use crate::Kernel;
use crate::identity::PAIRING_LIFE;

const FILE_CHECK_PERIOD: Duration = Duration::from_secs(1);
const EXPIRY_PERIOD: Duration = Duration::from_secs(3600);
const LONGEST_DIGEST_WAIT: Duration = Duration::from_secs(600);

pub async fn run(kernel: &Arc<Kernel>) {
    tokio::join!(report_broken_files(kernel), announce_strangers(kernel), expire_records(kernel));
}

/// Tells the owners of each fault once. It must be seen twice running, so that a save in progress
/// raises no alarm.
async fn report_broken_files(kernel: &Arc<Kernel>) {
    let (mut seen, mut told) = (Vec::new(), Vec::new());
    loop {
        let scanning = kernel.clone();
        let faults =
            tokio::task::spawn_blocking(move || scanning.gate.faults()).await.unwrap_or_default();
        told.retain(|fault| faults.contains(fault));
        for fault in faults.iter().filter(|fault| seen.contains(*fault)) {
            if !told.contains(fault) {
                tracing::warn!("{fault}");
                let text = fault.clone();
                let telling = kernel.transact(move |work| work.tell_owners(&text, text.clone()));
                told.extend(telling.await.is_ok().then(|| fault.clone()));
            }
        }
        seen = faults;
        sleep(FILE_CHECK_PERIOD).await;
    }
}

/// The first stranger is announced at once. While more keep coming, digests grow further apart.
async fn announce_strangers(kernel: &Arc<Kernel>) {
    let mut quiet = Backoff::new(Duration::from_secs(1), LONGEST_DIGEST_WAIT);
    loop {
        let idle_since = Instant::now();
        kernel.strangers.notified().await;
        if idle_since.elapsed() > Duration::from_secs(60) {
            quiet.reset();
        }
        match kernel.transact(|work| work.announce_strangers()).await {
            Ok(true) => quiet.wait().await,
            Ok(false) => {}
            Err(error) => tracing::warn!("cannot tell the owners of strangers: {error}"),
        }
    }
}

async fn expire_records(kernel: &Arc<Kernel>) {
    loop {
        let expiring =
            kernel.store.run(|tx| tx.forget_expired().and(tx.expire_pairings(PAIRING_LIFE)));
        if let Err(error) = expiring.await {
            tracing::warn!("cannot expire old records: {error}");
        }
        sleep(EXPIRY_PERIOD).await;
    }
}
