//! Hands a lane's letters to their channel, part by part, until each is sent or refused for good.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kite_protocol::channel::{Deliver, Delivered, MessageSent, Retry, Route};
use kite_protocol::hook::Point;
use kite_protocol::media::Media;
use kite_protocol::{ErrorCode, ModuleId, PlatformId, RpcError};
use kite_store::{Lane, Letter, Outgoing};

use super::lanes::{Progress, Shift, Worker};
use crate::Kernel;
use crate::work::{Effect, Result};

/// A plugin may itself wait out several rate limits within one send.
const SEND_TIME: Duration = Duration::from_secs(10 * 60);
const LONGEST_DELAY: Duration = Duration::from_secs(24 * 3600);
/// For errors that do not say whether to retry.
const MAX_BLIND_ATTEMPTS: u32 = 5;
const FAILURES_KEPT: u32 = 1000;

pub fn deliver(kernel: &Arc<Kernel>, lane: Lane) {
    kernel.deliveries.wake(lane, Courier { kernel: kernel.clone(), blind_attempts: 0 });
}

struct Courier {
    kernel: Arc<Kernel>,
    blind_attempts: u32,
}

impl Worker for Courier {
    async fn step(&mut self, shift: &Shift) -> Result<Progress> {
        let lane = shift.lane.clone();
        let Some(outgoing) = self.kernel.store.run(move |tx| tx.first_letter(&lane)).await? else {
            return Ok(Progress::Idle);
        };
        if !outgoing.delay.is_zero() {
            shift.complain(Some(format!(
                "{} asked Kite to slow down; replies wait",
                outgoing.letter.channel
            )));
            tokio::time::sleep(outgoing.delay).await;
        }
        let (module, account) = self.sender(shift, &outgoing.letter).await?;
        let request = request_for(&outgoing, account, &self.kernel.gate.home.outbox_files());

        match self.kernel.bus.call(&module, &request, SEND_TIME).await {
            // A channel that sends each message whole may return anything.
            Ok(result) => {
                let delivered = serde_json::from_str(result.get()).unwrap_or_default();
                self.record_part(outgoing, request, delivered).await?;
            }
            Err(error) => self.record_failure(outgoing, error).await?,
        }
        self.blind_attempts = 0;
        Ok(Progress::Made)
    }
}

impl Courier {
    /// Waits for a module to have the letter's channel.
    async fn sender(&self, shift: &Shift, letter: &Letter) -> Result<(ModuleId, PlatformId)> {
        let mut registry = self.kernel.registry.subscribe();
        loop {
            if let Some(sender) =
                registry.borrow_and_update().sender(&letter.channel, letter.account.as_ref())
            {
                return Ok(sender);
            }
            shift.complain(Some(format!(
                "replies wait for the channel {}, which is not open",
                letter.channel
            )));
            registry
                .changed()
                .await
                .map_err(|_| RpcError::unavailable("the kernel is stopping"))?;
        }
    }

    async fn record_part(
        &self,
        outgoing: Outgoing,
        message: Deliver,
        delivered: Delivered,
    ) -> Result<()> {
        let Outgoing { id, letter, .. } = outgoing;
        let recorded = self.kernel.transact(move |work| {
            let route = Route {
                channel: letter.channel,
                account: message.account.clone(),
                chat: letter.chat,
            };
            work.allow_quoting(&route, delivered.message_id.as_ref(), true)?;
            if delivered.more {
                return Ok(work.tx.count_part(id)?);
            }
            let sent = MessageSent { message, message_id: delivered.message_id };
            work.publish(&sent);
            work.tell_hooks(Point::MessageSent, |work| {
                (work.party_if_known(letter.ends_turn_of), sent)
            });
            work.then(Effect::Discard(letter.media));
            Ok(work.tx.remove_letter(id)?)
        });
        recorded.await
    }

    /// Returns an error if the letter should be tried again after a backoff.
    async fn record_failure(
        &mut self,
        Outgoing { id, letter, .. }: Outgoing,
        error: RpcError,
    ) -> Result<()> {
        let retry = error.data::<Retry>().unwrap_or_else(|| {
            self.blind_attempts += u32::from(error.code != ErrorCode::UNAVAILABLE);
            if self.blind_attempts < MAX_BLIND_ATTEMPTS { Retry::LATER } else { Retry::NEVER }
        });
        match retry {
            Retry { retry: true, retry_after_ms: None } => Err(RpcError::failed(format!(
                "a send on {} failed, and will be tried again: {error}",
                letter.channel
            ))),
            Retry { retry: true, retry_after_ms: Some(delay) } => {
                let delay = Duration::from_millis(delay).min(LONGEST_DELAY);
                Ok(self.kernel.store.run(move |tx| tx.delay_letter(id, delay)).await?)
            }
            Retry { retry: false, .. } => {
                tracing::warn!("gave up a send to {}:{}: {error}", letter.channel, letter.chat.id);
                let recorded = self.kernel.transact(move |work| {
                    work.tx.fail_letter(id, &error.message, FAILURES_KEPT)?;
                    work.then(Effect::Discard(letter.media.clone()));
                    work.publish(&letter.failure(id, error.message, work.tx.now));
                    Ok(())
                });
                recorded.await
            }
        }
    }
}

fn request_for(outgoing: &Outgoing, account: PlatformId, outbox: &Path) -> Deliver {
    let Letter { channel, chat, content, media, buttons, reply_to, answers, .. } =
        outgoing.letter.clone();
    Deliver {
        id: outgoing.id.to_string(),
        channel,
        account,
        to: chat.id,
        chat_type: chat.kind,
        thread: chat.thread,
        address: chat.address,
        content,
        media: media.into_iter().map(|it| Media { path: outbox.join(it.path), ..it }).collect(),
        buttons,
        reply_to,
        answers,
        parts_sent: outgoing.parts_sent,
    }
}
