//! Answers that wait for the test's word.

use std::sync::Arc;

use super::Request;
use crate::Log;
use crate::observed::Observed;

#[derive(Clone)]
pub struct Hold(Arc<Gate>);

struct Gate {
    chosen: Box<dyn Fn(&Request) -> bool + Send + Sync>,
    released: Observed<bool>,
    held: Log<Request>,
    abandoned: Log<Request>,
}

impl Hold {
    pub(super) fn new(chosen: impl Fn(&Request) -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(Gate {
            chosen: Box::new(chosen),
            released: Observed::new(false),
            held: Log::new("the held model requests"),
            abandoned: Log::new("the abandoned model requests"),
        }))
    }

    /// The requests that were made to wait.
    pub fn held(&self) -> Log<Request> {
        self.0.held.clone()
    }

    /// The requests whose client hung up while they waited.
    pub fn abandoned(&self) -> Log<Request> {
        self.0.abandoned.clone()
    }

    /// Answers the waiting requests, and holds no more.
    pub fn release(&self) {
        self.0.released.update(|released| *released = true);
    }

    pub(super) async fn pass(&self, request: &Request) {
        let gate = &*self.0;
        if !gate.is_released() && (gate.chosen)(request) {
            let _waiting = Waiting { gate, request };
            gate.held.push(request.clone());
            gate.released.when(|released| released.then_some(())).await;
        }
    }
}

impl Gate {
    fn is_released(&self) -> bool {
        self.released.read(|released| *released)
    }
}

/// The server drops a handler whose client hangs up, and this with it.
struct Waiting<'a> {
    gate: &'a Gate,
    request: &'a Request,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if !self.gate.is_released() {
            self.gate.abandoned.push(self.request.clone());
        }
    }
}
