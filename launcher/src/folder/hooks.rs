//! `hooks/<point>.<ending>`, with what `module.md` says of each.

use std::path::Path;

use kite_home::{FileError, closest};
use kite_protocol::hook::Point;
use kite_protocol::layout::HookFile;

use super::{entries, handler};
use crate::manifest::Manifest;

pub fn read(file: &Path, folder: &Path, manifest: &Manifest) -> Result<Vec<HookFile>, FileError> {
    let (files, runtime) = (entries(folder), manifest.runtime);
    files.iter().filter(|file| runtime.runs(file)).try_for_each(|file| refuse_slip(file))?;

    let mut hooks = Vec::new();
    for point in Point::ALL {
        match (handler(&files, &point.to_string(), runtime)?, manifest.hooks.get(&point)) {
            (None, None) => {}
            (None, Some(_)) => {
                let message = format!(
                    "`{point}` is under `hooks`, but there is no hooks/{point}.{}; add it",
                    runtime.endings()[0]
                );
                return Err(FileError::new(file, None, message));
            }
            (Some(handler), _) => {
                hooks.push(HookFile { point, offer: manifest.hook(point), handler })
            }
        }
    }
    Ok(hooks)
}

/// Other files may be helpers, but one that is nearly a point's name would silently never run.
fn refuse_slip(file: &Path) -> Result<(), FileError> {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let points = Point::ALL.map(|point| point.to_string());
    let is_near = |point: &&str| *point != stem && point.len().abs_diff(stem.len()) <= 3;
    match closest(&stem, points.iter().map(String::as_str)).filter(is_near) {
        None => Ok(()),
        Some(point) => {
            let message = format!("there is no hook point `{stem}`; did you mean `{point}`?");
            Err(FileError::new(file, None, message))
        }
    }
}
