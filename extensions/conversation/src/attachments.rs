//! What a model is told of what came with a message: its files, and what it replies to.

use kite_protocol::channel::MessageReceived;
use kite_protocol::media::{MAX_FILES, Media};
use kite_protocol::model::Message;
use kite_protocol::rpc::to_raw;

/// A picture is paid for in every request, so it is shown in its own turn and the next two.
const TURNS_WITH_PICTURES: usize = 3;

pub fn line(Media { kind, path, .. }: &Media) -> String {
    format!("\n[Attached {kind}: {}]", path.display())
}

/// The quoted words are JSON, so that they cannot pass for the speaker's own.
pub fn quotation(MessageReceived { reply_to, quote, .. }: &MessageReceived) -> String {
    let id = reply_to.as_ref().map(|id| format!(" {id}")).unwrap_or_default();
    match quote {
        Some(quote) => {
            let whose = if quote.own { "your " } else { "" };
            format!("[Replying to {whose}message{id}: {}]\n", to_raw(&quote.content))
        }
        None if reply_to.is_some() => format!("[Replying to message{id}, which you cannot see]\n"),
        None => String::new(),
    }
}

/// Leaves only the newest pictures, and no more of them than one message can bring.
pub fn drop_old_pictures(messages: &mut [Message]) {
    let newest_first = messages.iter_mut().rev().filter_map(|message| match message {
        Message::User { pictures, .. } => Some(pictures),
        _ => None,
    });
    let mut room = MAX_FILES;
    for (age, pictures) in newest_first.enumerate() {
        let kept = if age < TURNS_WITH_PICTURES { pictures.len().min(room) } else { 0 };
        pictures.drain(..pictures.len() - kept);
        room -= kept;
    }
}
