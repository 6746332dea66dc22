//! Real pictures, since the services decode what they are given.

use std::io::Cursor;

use image::{GenericImageView, ImageFormat, Rgb, RgbImage};

/// A PNG of one colour. Tests tell pictures apart by their size.
pub fn png(width: u32, height: u32) -> Vec<u8> {
    let (picture, mut bytes) = (RgbImage::from_pixel(width, height, Rgb([0, 90, 200])), Vec::new());
    picture.write_to(&mut Cursor::new(&mut bytes), ImageFormat::Png).expect("a size above zero");
    bytes
}

/// The width and height, if it is a whole picture.
pub(crate) fn size_of(bytes: &[u8]) -> Option<(u32, u32)> {
    Some(image::load_from_memory(bytes).ok()?.dimensions())
}
