//! `message` as a send.

use kite_protocol::RpcError;
use kite_protocol::channel::QueueSend;
use kite_protocol::media::{Media, MediaKind};
use kite_protocol::rpc::to_raw;
use kite_protocol::tool::{Context, ToolOutput};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{Address, Message, Tray, message_id};
use crate::tool::{Call, Result};

impl Message {
    pub(super) async fn send(mut self, address: Address, call: &Call) -> Result {
        let key = Some(key(call, &self));
        let name = self.params.remove("filename").and_then(|it| Some(it.as_str()?.to_owned()));
        if let Some(unknown) = self.params.keys().next() {
            return Err(RpcError::invalid(format!("a send takes no `{unknown}`; leave it out")));
        }
        let mut letter = QueueSend {
            content: self.message,
            buttons: self.buttons.iter().map(|label| label.trim().to_owned()).collect(),
            reply_to: message_id(&self.reply_to, &call.context)?,
            key,
            ..envelope(address, &call.context)?
        };
        let tray = Tray::new(call)?;
        if !self.media.is_empty() {
            let kind = if self.as_voice { MediaKind::Voice } else { MediaKind::File };
            letter.media.push(Media { path: tray.add(&self.media).await?, kind, name });
        }
        call.kernel().call(&letter).await?;
        Ok(ToolOutput::text("Queued for delivery."))
    }
}

fn envelope(address: Address, context: &Context) -> Result<QueueSend> {
    let Address { channel, account, to, thread, is_this_bot, is_here } = address;
    if let Some(session) = context.session.as_ref().filter(|_| is_here) {
        return Ok(QueueSend { session_id: Some(session.id.clone()), ..QueueSend::default() });
    }
    // A thread that is named alone is one of this chat's.
    let this_chat = context.chat.as_ref().filter(|_| is_this_bot).map(|chat| chat.id.clone());
    let to = to.or(this_chat).ok_or_else(|| RpcError::invalid("give the chat's id as `target`"))?;
    Ok(QueueSend { channel: Some(channel), account, to: Some(to), thread, ..QueueSend::default() })
}

/// Sends once for one call, however often it is made.
pub async fn queue(call: &Call, letter: QueueSend) -> Result<()> {
    let key = Some(key(call, &letter));
    call.kernel().call(&QueueSend { key, ..letter }).await.map(drop)
}

/// Models reuse ids, so the call's id alone won't do.
fn key(call: &Call, what: &impl Serialize) -> String {
    hex::encode(Sha256::digest(to_raw(&(&call.context, &call.id, what)).get()))
}
