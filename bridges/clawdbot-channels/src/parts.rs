//! A reply as the messages that a platform gets: its files, and then its text.

use kite_protocol::channel::{Deliver, with_labels};
use kite_protocol::media::MediaKind;

use crate::split::{Limit, split};
use crate::wire::{Buttons, Part};

/// Well within the shortest limit, which is Telegram's 1,024 characters.
const MAX_CAPTION_BYTES: usize = 800;

/// The same reply always gives the same parts, so sending can resume after a crash.
pub fn parts(Deliver { content, media, buttons, .. }: &Deliver, limit: Limit) -> Vec<Part> {
    let files = media.iter().map(|file| Part { file: Some(file.clone()), ..Part::default() });
    let (mut parts, mut texts) = (files.collect::<Vec<_>>(), split(content, limit));
    let takes_caption = |part: &&mut Part| part.file.iter().all(|it| it.kind != MediaKind::Voice);
    if let Some(last) = parts.last_mut().filter(takes_caption)
        && buttons.is_empty()
        && content.len() <= MAX_CAPTION_BYTES
        && texts.len() == 1
    {
        last.text = texts.remove(0);
    }
    parts.extend(texts.into_iter().map(|text| Part { text, ..Part::default() }));
    if let Some(last) = parts.last_mut().filter(|_| !buttons.is_empty()) {
        let instead = with_labels(&last.text, buttons);
        last.buttons = Some(Buttons { labels: buttons.clone(), instead });
    }
    parts
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// For each part: whether it has a file, the length of its text, and whether it has buttons.
    fn shape(length: usize, kinds: &[&str], buttons: &[&str]) -> Vec<(bool, usize, bool)> {
        let media: Value = kinds.iter().map(|kind| json!({ "path": "/a", "kind": kind })).collect();
        let reply = json!({
            "id": "1", "channel": "c", "account": "a", "to": "1", "chat_type": "direct",
            "content": "a".repeat(length), "media": media, "buttons": buttons, "parts_sent": 0,
        });
        let limit = Limit { units: 1000, escaped: false };
        let parts = parts(&serde_json::from_value(reply).unwrap(), limit);
        parts.iter().map(|it| (it.file.is_some(), it.text.len(), it.buttons.is_some())).collect()
    }

    #[test]
    fn a_short_text_is_the_last_files_caption() {
        assert_eq!(shape(5, &["file", "image"], &[]), [(true, 0, false), (true, 5, false)]);
        assert_eq!(shape(0, &["image"], &[]), [(true, 0, false)]);
    }

    #[test]
    fn any_other_text_follows_the_files() {
        assert_eq!(shape(900, &["image"], &[]), [(true, 0, false), (false, 900, false)]);
        assert_eq!(shape(5, &["voice"], &[]), [(true, 0, false), (false, 5, false)]);
        assert_eq!(shape(5, &["image"], &["Yes"]), [(true, 0, false), (false, 5, true)]);
    }

    #[test]
    fn buttons_go_under_the_last_part() {
        let with_buttons: Vec<_> = shape(1500, &[], &["Yes"]).iter().map(|it| it.2).collect();
        assert_eq!(with_buttons, [false, true]);
    }
}
