//! Puts a plugin's attachments on its message: each as a file, or as a line that says why not.

use kite_plugin_host::Secrets;
use kite_protocol::channel::MessageReceived;
use kite_protocol::media::{MAX_FILE_BYTES, Media, MediaKind, TOO_LARGE};

use crate::wire::Attachment;

/// How the hosts and the platforms say that a file is too large.
const SIZE_WORDS: [&str; 4] = ["exceeds", "maxbytes", "too big", "too large"];

pub fn with_attachments(
    mut message: MessageReceived,
    attachments: Vec<Attachment>,
    secrets: &Secrets,
) -> MessageReceived {
    for attachment in attachments {
        let kind = attachment.kind();
        let Attachment { name, path, size, error, .. } = attachment;
        let error = error.map(|error| secrets.mask(&error).to_lowercase());
        let reason = match (path, error) {
            (Some(path), _) => {
                let name = name.or_else(|| Some(format!("{kind}.{}", path.extension()?.to_str()?)));
                message.media.push(Media { path, kind, name });
                continue;
            }
            _ if size.is_some_and(|size| size > MAX_FILE_BYTES) => TOO_LARGE,
            (_, Some(error)) if SIZE_WORDS.iter().any(|word| error.contains(word)) => {
                "it is over the limit of 20 MiB, or of the channel's `mediaMaxMb`"
            }
            // Its own words may hold an address with a token in it.
            (_, Some(error)) => {
                tracing::warn!("cannot fetch a file from {}: {error}", message.channel);
                "the download failed"
            }
            (_, None) => "the channel did not pass it on",
        };
        message.add_line(&kind.left_out(name.as_deref(), reason));
    }
    message
}

impl Attachment {
    /// A picture that was sent as a document is still a picture.
    fn kind(&self) -> MediaKind {
        match self.kind.unwrap_or_default() {
            MediaKind::File => {
                self.media_type.as_deref().map(MediaKind::of_type).unwrap_or_default()
            }
            kind => kind,
        }
    }
}
