//! The worker's end of the wire.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use kite_protocol::RpcError;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use crate::wire::{
    self, Answer, Ask, Exception, FromWorker, Job, MAX_BYTES, MAX_FRAME_BYTES, Outcome, Reply,
    ToWorker,
};

#[derive(Default)]
pub struct Link {
    next_id: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
}

impl Link {
    /// Reads on a thread of its own, so that even a worker in an endless loop ends with its module.
    pub fn open() -> (Arc<Self>, mpsc::UnboundedReceiver<Job>) {
        let (link, (sender, jobs)) = (Arc::<Self>::default(), mpsc::unbounded_channel());
        let reader = link.clone();
        std::thread::spawn(move || {
            while reader.receive(&sender).is_ok() {}
            std::process::exit(0)
        });
        (link, jobs)
    }

    /// Sends at once, whether or not the answer is awaited.
    pub fn ask(&self, ask: Ask, bytes: &[u8]) -> impl Future<Output = Answer> + use<> {
        let (id, (sender, answer)) =
            (self.next_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        self.waiting.lock().insert(id, sender);
        if bytes.len() > MAX_BYTES || send(&FromWorker::Ask { id, ask }, bytes).is_err() {
            self.waiting.lock().remove(&id);
        }
        async { answer.await.map_err(|_| Exception::too_large("the data"))? }
    }

    fn receive(&self, jobs: &mpsc::UnboundedSender<Job>) -> io::Result<()> {
        let (mut input, mut length) = (io::stdin().lock(), [0; 4]);
        input.read_exact(&mut length)?;
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        input.read_exact(&mut frame)?;
        match wire::decode(frame)? {
            (ToWorker::Job(job), _) => _ = jobs.send(*job),
            (ToWorker::Answer { id, answer }, bytes) => {
                if let Some(asker) = self.waiting.lock().remove(&id) {
                    let _ = asker.send(answer.map(|value| Reply { value, bytes }));
                }
            }
        }
        Ok(())
    }
}

pub fn send(message: &FromWorker, bytes: &[u8]) -> io::Result<()> {
    let frame = wire::encode(message, bytes)?;
    if frame.len() > MAX_FRAME_BYTES {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let mut output = io::stdout().lock();
    output.write_all(&frame)?;
    output.flush()
}

pub fn finish(outcome: Outcome, is_reusable: bool) -> io::Result<()> {
    send(&FromWorker::Done { outcome, is_reusable }, &[]).or_else(|_| {
        let outcome = Err(RpcError::over_limit(Exception::too_large("the result").message));
        send(&FromWorker::Done { outcome, is_reusable }, &[])
    })
}
