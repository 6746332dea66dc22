//! Pictures, in a form that every provider takes.
//!
//! Each is decoded and encoded anew. So a provider never meets a broken or oversized file, and
//! never gets what a camera wrote into it, such as the place.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use base64::prelude::{BASE64_STANDARD, Engine};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use genai::chat::ContentPart;
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageReader, Rgb, RgbImage, Rgba};
use kite_protocol::media::MAX_FILE_BYTES;
use kite_protocol::model::{Message, Picture};
use nix::libc::O_NONBLOCK;
use tokio::sync::Semaphore;

/// Providers shrink anything larger.
const LONGEST_SIDE: u32 = 1568;
const MAX_DECODED_BYTES: u64 = 200 << 20;
const QUALITY: u8 = 88;

/// Those of a request's pictures that can be shown.
#[derive(Default)]
pub struct Pictures(HashMap<Picture, ContentPart>);

impl Pictures {
    pub async fn load(messages: &[Message]) -> Self {
        /// A decoded picture is large, so there is one at a time.
        static DECODER: Semaphore = Semaphore::const_new(1);
        let mut loaded = HashMap::new();
        for picture in messages.iter().flat_map(Message::pictures) {
            let (turn, file) = (DECODER.acquire().await, picture.clone());
            let encoding = tokio::task::spawn_blocking(move || {
                let _turn = turn;
                to_jpeg(&read(&file)?)
            });
            match encoding.await.unwrap_or_else(|error| Err(error.into())) {
                Ok(jpeg) => {
                    let data = BASE64_STANDARD.encode(jpeg);
                    let part = ContentPart::from_binary_base64("image/jpeg", data, None);
                    loaded.insert(picture.clone(), part);
                }
                Err(error) => tracing::info!("cannot show {}: {error}", picture.path.display()),
            }
        }
        Self(loaded)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A message's parts. The model is told of a picture that it misses, so that it makes none up.
    pub fn with_text(&self, text: &str, pictures: &[Picture]) -> Vec<ContentPart> {
        let missing = pictures.iter().filter(|picture| !self.0.contains_key(picture));
        let mut text = text.to_owned();
        text.extend(missing.map(|it| format!("\n[You cannot see {}.]", it.path.display())));
        let shown = pictures.iter().filter_map(|picture| self.0.get(picture).cloned());
        shown.chain([text.into()]).collect()
    }
}

/// Someone's command may have put a link or a FIFO in the file's place.
fn read(Picture { folder, path }: &Picture) -> std::io::Result<Vec<u8>> {
    let folder = Dir::open_ambient_dir(folder, ambient_authority())?;
    let file = folder.open_with(path, OpenOptions::new().read(true).custom_flags(O_NONBLOCK))?;
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn to_jpeg(bytes: &[u8]) -> anyhow::Result<Vec<u8>> {
    let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
    anyhow::ensure!(decoder.total_bytes() <= MAX_DECODED_BYTES, "it has too many pixels");
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    if image.width().max(image.height()) > LONGEST_SIDE {
        image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
    }
    image.apply_orientation(orientation);
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, QUALITY).encode_image(&on_white(image))?;
    Ok(jpeg)
}

/// JPEG has no transparency, and without a ground a black drawing would be black all over.
fn on_white(image: DynamicImage) -> RgbImage {
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let Rgba([red, green, blue, alpha]) = image[(x, y)];
        let lighten = |it: u8| 255 - (u16::from(255 - it) * u16::from(alpha) / 255) as u8;
        Rgb([red, green, blue].map(lighten))
    })
}

#[cfg(test)]
mod tests {
    use image::{GenericImageView, ImageFormat, RgbaImage};

    use super::*;

    #[test]
    fn a_wide_clear_picture_becomes_a_narrower_white_one() {
        let mut png = Cursor::new(Vec::new());
        RgbaImage::new(2 * LONGEST_SIDE, 16).write_to(&mut png, ImageFormat::Png).unwrap();
        let shown = image::load_from_memory(&to_jpeg(png.get_ref()).unwrap()).unwrap();
        assert_eq!(shown.dimensions(), (LONGEST_SIDE, 8));
        assert_eq!(shown.get_pixel(0, 0), Rgba([255; 4]));
    }

    #[test]
    fn a_small_file_that_claims_a_huge_picture_is_not_decoded() {
        let gif = b"GIF89a\xff\xff\xff\xff\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
        assert!(to_jpeg(gif).unwrap_err().to_string().contains("too many pixels"));
    }
}
