//! The files that people and bots send.

use axum::body::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};

use super::bot::BotState;
use super::refusal::{Answer, Refusal};
use crate::picture;

/// People can send more, which a bot hears of and cannot fetch.
const MAX_DOWNLOAD_BYTES: usize = 20 << 20;
const MAX_PHOTO_BYTES: usize = 10 << 20;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Attachment {
    Photo(Vec<u8>),
    Voice(Vec<u8>),
    Document(String, Vec<u8>),
}

impl Attachment {
    /// As members of a `Message`.
    pub fn describe(&self, bot: &mut BotState) -> Value {
        let (Self::Photo(bytes) | Self::Voice(bytes) | Self::Document(_, bytes)) = self;
        let mut file = bot.store_file(Bytes::copy_from_slice(bytes));
        match self {
            Self::Photo(_) => json!({"photo": [file]}),
            Self::Voice(_) => {
                (file["duration"], file["mime_type"]) = (1.into(), "audio/ogg".into());
                json!({"voice": file})
            }
            Self::Document(name, _) => {
                file["file_name"] = name.as_str().into();
                json!({"document": file})
            }
        }
    }
}

pub(super) fn check_upload(kind: &str, bytes: &[u8]) -> Answer<()> {
    let flaw = match kind {
        _ if bytes.is_empty() => "file must be non-empty",
        "photo" if bytes.len() > MAX_PHOTO_BYTES => "file is too big for a photo",
        "photo" if picture::size_of(bytes).is_none() => "IMAGE_PROCESS_FAILED",
        _ => return Ok(()),
    };
    Err(Refusal::bad_request(flaw))
}

impl BotState {
    /// Keeps a file for download, and describes it as a `PhotoSize`.
    pub fn store_file(&mut self, bytes: Bytes) -> Value {
        let (id, size) = (format!("file_{}", self.files.len()), bytes.len());
        self.files.push(bytes);
        json!({"file_id": id, "file_unique_id": id, "file_size": size, "width": 90, "height": 90})
    }

    pub fn file(&self, id: &str) -> Option<Bytes> {
        self.files.get(id.strip_prefix("file_")?.parse::<usize>().ok()?).cloned()
    }

    pub fn locate_file(&self, id: &str) -> Answer {
        let size = self.file(id).ok_or_else(|| Refusal::bad_request("invalid file_id"))?.len();
        if size > MAX_DOWNLOAD_BYTES {
            return Err(Refusal::bad_request("file is too big"));
        }
        let path = format!("files/{id}");
        Ok(json!({"file_id": id, "file_unique_id": id, "file_size": size, "file_path": path}))
    }
}
