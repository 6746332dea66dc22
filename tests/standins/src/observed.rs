//! State that tasks can wait on.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// How long a wait lasts before it fails the test.
pub const DEADLINE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Observed<S> {
    state: Mutex<S>,
    changed: Notify,
}

impl<S> Observed<S> {
    pub fn new(state: S) -> Self {
        Self { state: Mutex::new(state), changed: Notify::new() }
    }

    pub fn read<T>(&self, look: impl FnOnce(&S) -> T) -> T {
        look(&self.state.lock())
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut S) -> T) -> T {
        let outcome = change(&mut self.state.lock());
        self.changed.notify_waiters();
        outcome
    }

    /// Runs `check` now and after each update, until it yields a value.
    pub async fn when<T>(&self, mut check: impl FnMut(&mut S) -> Option<T>) -> T {
        loop {
            // Created before the check, so that no update slips between the two.
            let changed = self.changed.notified();
            if let Some(found) = check(&mut self.state.lock()) {
                return found;
            }
            changed.await;
        }
    }

    /// Like [`Self::when`], but panics with the `complaint` at the deadline.
    pub async fn expect<T>(
        &self,
        check: impl FnMut(&mut S) -> Option<T>,
        complaint: impl FnOnce(&S) -> String,
    ) -> T {
        match tokio::time::timeout(DEADLINE, self.when(check)).await {
            Ok(found) => found,
            Err(_) => panic!("after {DEADLINE:?}, {}", self.read(complaint)),
        }
    }
}
