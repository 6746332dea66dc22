//! The rules for pictures. Every dialect is held to those of the strictest provider.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::dialect::{Refusal, refuse};
use crate::picture;

const MAX_ENCODED_BYTES: usize = 5 << 20;
const LONGEST_SIDE: u32 = 8000;

/// Returns its width and height. `declared` is its media type, in the dialects that have one.
pub(super) fn read(declared: Option<&str>, data: Option<&str>) -> Result<(u32, u32), Refusal> {
    let Some(Ok(bytes)) = data.map(|data| BASE64_STANDARD.decode(data)) else {
        return refuse(400, "Invalid base64 image data.");
    };
    if data.is_some_and(|data| data.len() > MAX_ENCODED_BYTES) {
        return refuse(400, "image exceeds 5 MB maximum");
    }
    let found = image::guess_format(&bytes).ok().map(|format| format.to_mime_type());
    match picture::size_of(&bytes) {
        None => refuse(400, "Could not process image"),
        Some(_) if declared.is_some() && declared != found => {
            refuse(400, "Image does not match the provided media type")
        }
        Some((width, height)) if width.max(height) > LONGEST_SIDE => {
            refuse(400, "At least one of the image dimensions exceed max allowed size: 8000 pixels")
        }
        Some(size) => Ok(size),
    }
}
