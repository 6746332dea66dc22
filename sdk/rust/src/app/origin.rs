//! Names the author's own file and line.

use std::backtrace::Backtrace;
use std::cell::Cell;
use std::panic::{self, Location};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The folder in which the module was compiled.
static ROOT: OnceLock<PathBuf> = OnceLock::new();

thread_local! {
    static LAST_PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// From now on files are named from `root`, and the place of each panic is kept.
pub fn track(root: PathBuf) {
    if ROOT.set(root).is_ok() {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            LAST_PANIC.set(panic.location().map(of_panic));
            print(panic);
        }));
    }
}

pub fn of(location: &Location) -> String {
    own(&place(location)).unwrap_or_else(|| place(location))
}

pub fn of_last_panic() -> Option<String> {
    LAST_PANIC.take()
}

/// Only a panic inside a library needs the backtrace, which is slow to read.
fn of_panic(location: &Location) -> String {
    let innermost = || {
        let trace = Backtrace::force_capture().to_string();
        let frames = trace.lines().filter_map(|line| line.trim_start().strip_prefix("at "));
        frames.filter_map(|frame| frame.rsplit_once(':')).find_map(|(place, _column)| own(place))
    };
    own(&place(location)).or_else(innermost).unwrap_or_else(|| place(location))
}

fn place(location: &Location) -> String {
    format!("{}:{}", location.file(), location.line())
}

/// Cargo gives a crate's own files relative paths, and its dependencies' absolute ones.
fn own(place: &str) -> Option<String> {
    let place = Path::new(place);
    let inside = match place.is_relative() {
        true => place.strip_prefix(".").unwrap_or(place),
        false => place.strip_prefix(ROOT.get()?).ok()?,
    };
    Some(inside.display().to_string())
}
