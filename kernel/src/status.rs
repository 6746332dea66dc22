//! `kernel.status`.

use std::sync::Arc;
use std::time::Duration;

use kite_protocol::launcher::KernelStatus;

use crate::Kernel;
use crate::work::Result;

const FAILURES_SHOWN: (Duration, u32) = (Duration::from_secs(24 * 3600), 10);

impl Kernel {
    pub fn status(self: &Arc<Self>) -> impl Future<Output = Result<KernelStatus>> + use<> {
        let registry = self.registry.borrow();
        let (channels, mut problems) = (registry.accounts(), registry.problems());
        problems.extend(
            self.turns.complaints().into_iter().chain(self.deliveries.complaints()).take(20),
        );
        self.transact(move |work| {
            Ok(KernelStatus {
                channels,
                inbox: work.tx.inbox_size()?,
                outbox: work.tx.outbox_size()?,
                failed_sends: work.tx.failed_letters(FAILURES_SHOWN.0, FAILURES_SHOWN.1)?,
                claim_code: work.claim_code()?,
                problems: [work.gate.faults(), work.gate.doubts(&work.tx.roles()?), problems]
                    .concat(),
            })
        })
    }
}
