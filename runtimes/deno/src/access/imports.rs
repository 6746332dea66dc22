//! The source files that a handler may import.

use std::io::{self, ErrorKind};
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use url::Url;

use super::files;
use crate::wire::{Answer, Exception, Reply};

const OUTSIDE: &str = "handlers import only from their module's folder; copy it in there";

pub fn read(folder: &Path, url: &Url) -> Answer {
    let file = url.to_file_path().ok().filter(|_| url.scheme() == "file");
    let file = file.ok_or_else(|| Exception::denied(format!("cannot import {url}: {OUTSIDE}")))?;
    let path = file.strip_prefix(folder).unwrap_or(&file);
    let bytes = source(folder, path).map_err(|error| {
        let cannot = |why: &str| format!("cannot import {}: {why}", path.display());
        match error.kind() {
            _ if files::is_escape(&error) => Exception::denied(cannot(OUTSIDE)),
            ErrorKind::NotFound => Exception::new("NotFound", cannot("it does not exist")),
            _ => Exception::denied(cannot(&error.to_string())),
        }
    })?;
    Ok(Reply { bytes, ..Reply::default() })
}

fn source(folder: &Path, path: &Path) -> io::Result<Vec<u8>> {
    let folder = Dir::open_ambient_dir(folder, ambient_authority())?;
    let real = folder.canonicalize(path)?;
    match objection(&real) {
        Some(why) => Err(io::Error::other(why)),
        None => files::read(&folder, &real),
    }
}

fn objection(path: &Path) -> Option<&'static str> {
    // Some file systems take a name in any case.
    let path = path.to_string_lossy().to_lowercase();
    if path == "config.json" || path.starts_with("permissions/") {
        return Some("settings come as `context.module.settings` and `context.settings`");
    }
    match path.rsplit('.').next() {
        Some("js" | "mjs" | "json") => None,
        Some("ts" | "mts") => Some("TypeScript must be compiled to a .js file first"),
        _ => Some("only .js, .mjs and .json files can be imported"),
    }
}
