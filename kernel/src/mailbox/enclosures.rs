//! `channel.send` with files or buttons, which depend on what the channel can do.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use kite_protocol::RpcError;
use kite_protocol::action::GetAbilities;
use kite_protocol::channel::{MAX_BUTTONS, MAX_LABEL_BYTES, QueueSend, Queued, with_labels};
use kite_protocol::media::{MAX_FILES, Media};

use super::files::Enclosure;
use crate::Kernel;
use crate::work::{Result, blocking};

impl Kernel {
    /// Plain text takes its place in the queue at once, so sends that are not awaited keep their order.
    pub fn send(self: &Arc<Self>, request: QueueSend) -> BoxFuture<'static, Result<Queued>> {
        if request.is_plain() {
            return self.transact(|work| work.queue_send(request)).boxed();
        }
        self.clone().send_with_enclosures(request).boxed()
    }

    async fn send_with_enclosures(self: Arc<Self>, mut request: QueueSend) -> Result<Queued> {
        check_limits(&request)?;
        let asked = request.clone();
        let (earlier, letter) = self
            .transact(|work| Ok((work.queued_before(&asked)?, work.letter_for(asked)?)))
            .await?;
        if let Some(queued) = earlier {
            return Ok(queued);
        }

        let channel = letter.channel.clone();
        let can = self.abilities(GetAbilities { channel, account: letter.account }).await?;
        if !can.files && !request.media.is_empty() {
            let channel = letter.channel;
            return Err(RpcError::invalid(format!("{channel} cannot send files; send text")));
        }
        if !can.buttons && !request.buttons.is_empty() {
            request.content = with_labels(&request.content, &std::mem::take(&mut request.buttons));
        }

        let (outbox, media) = (self.gate.home.outbox_files(), std::mem::take(&mut request.media));
        let enclose = move |media: &Media| {
            Enclosure::new(media, &outbox).map_err(|error| {
                RpcError::invalid(format!("cannot send {}: {error}", media.plain_name()))
            })
        };
        let copies: Vec<_> = blocking(move || media.iter().map(enclose).collect()).await?;
        let queuing = self.transact(move |work| {
            if let Some(queued) = work.queued_before(&request)? {
                return Ok(queued);
            }
            let media = copies.iter().map(|copy| copy.media.clone()).collect();
            let queued = work.queue_send(QueueSend { media, ..request })?;
            copies.into_iter().for_each(Enclosure::keep);
            Ok(queued)
        });
        queuing.await
    }
}

fn check_limits(QueueSend { content, media, buttons, .. }: &QueueSend) -> Result<()> {
    let is_label = |label: &String| {
        (1..=MAX_LABEL_BYTES).contains(&label.len())
            && label.trim() == label
            && !label.contains(char::is_control)
    };
    let fix = if media.len() > MAX_FILES {
        format!("send at most {MAX_FILES} files at once")
    } else if buttons.len() > MAX_BUTTONS {
        format!("give at most {MAX_BUTTONS} buttons")
    } else if !buttons.iter().all(is_label) {
        format!("a button's label is one line of 1 to {MAX_LABEL_BYTES} bytes; shorten it")
    } else if BTreeSet::from_iter(buttons).len() < buttons.len() {
        "give each button a label of its own".into()
    } else if !buttons.is_empty() && content.trim().is_empty() {
        "buttons go under a text; give one".into()
    } else {
        return Ok(());
    };
    Err(RpcError::invalid(fix))
}
