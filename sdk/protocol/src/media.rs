//! The files that come with a message, or go with a reply.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MAX_FILE_BYTES: u64 = 20 << 20;
pub const TOO_LARGE: &str = "it is over the limit of 20 MiB";
/// In one message or reply.
pub const MAX_FILES: usize = 10;

const MAX_STEM_BYTES: usize = 80;
const MAX_EXTENSION_BYTES: usize = 10;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MediaKind {
    Image,
    Sticker,
    Audio,
    /// A spoken note, which chat apps play in place.
    Voice,
    Video,
    #[default]
    #[serde(other)]
    File,
}

impl MediaKind {
    /// `mime` is a media type, such as `image/png`.
    pub fn of_type(mime: &str) -> Self {
        match mime.split_once('/') {
            Some(("image", _)) => Self::Image,
            Some(("audio", _)) => Self::Audio,
            Some(("video", _)) => Self::Video,
            _ => Self::File,
        }
    }

    pub fn is_picture(self) -> bool {
        matches!(self, Self::Image | Self::Sticker)
    }

    /// The line that stands in a message for a file that did not come with it.
    pub fn left_out(self, name: Option<&str>, reason: impl fmt::Display) -> String {
        let name = name.map(|name| format!(" {}", plain_name(name))).unwrap_or_default();
        format!("[The {self}{name} was not received: {reason}.]")
    }
}

impl fmt::Display for MediaKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Media {
    /// Absolute, but in a turn or an admitted message it starts from their `workspace`.
    pub path: PathBuf,
    /// For `file`, the kernel goes by the name's ending.
    #[serde(default)]
    pub kind: MediaKind,
    /// Defaults to the last part of `path`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl Media {
    pub fn plain_name(&self) -> String {
        let own = self.path.file_name().unwrap_or_default().to_string_lossy();
        plain_name(self.name.as_deref().unwrap_or(&own))
    }
}

/// A name that anyone chose, as one that means nothing more to a path, a shell or a model.
pub fn plain_name(name: &str) -> String {
    let plain = |text: &str, bytes: usize| {
        let words = text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '.'));
        let mut plain = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
        plain.truncate(plain.floor_char_boundary(bytes));
        plain.trim_matches(['.', '-', '_']).to_owned()
    };
    let is_extension =
        |it: &str| it.len() <= MAX_EXTENSION_BYTES && it.bytes().all(|c| c.is_ascii_alphanumeric());
    let parts = name.rsplit_once('.').filter(|(_, extension)| is_extension(extension));
    let (stem, extension) = parts.unwrap_or((name, ""));
    let stem = Some(plain(stem, MAX_STEM_BYTES)).filter(|stem| !stem.is_empty());
    format!("{}.{extension}", stem.as_deref().unwrap_or("file")).trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_words_and_its_ending_and_nothing_else() {
        let long = format!("{}.pdf", "风".repeat(99));
        for (name, plain) in [
            ("Q3 report (final).tar.gz", "Q3_report_final_.tar.gz"),
            ("../../.ssh/id", "ssh_id"),
            ("-rf $(id)\n].png", "rf_id.png"),
            ("a\u{202e}gnp.exe", "a_gnp.exe"),
            ("..", "file"),
            (".env", "file.env"),
            (&long, &format!("{}.pdf", "风".repeat(26))),
        ] {
            assert_eq!(plain_name(name), plain);
            assert_eq!(plain_name(plain), plain);
        }
    }
}
