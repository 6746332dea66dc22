//! From what cargo prints to a cause and a fix.

use std::path::Path;

use crate::Failure;
use crate::failure::line_with;
use crate::tool::FOR_MACHINES;

const BROKEN_DOWNLOAD: [&str; 4] =
    ["spurious network error", "failed to download", "download of ", "network failure"];

/// Files are named from the module's `folder`.
pub fn cargo(output: &str, folder: &Path) -> Failure {
    let lines = output.lines().filter(|line| !line.starts_with(FOR_MACHINES));
    let output =
        lines.collect::<Vec<_>>().join("\n").replace(&format!("{}/", folder.display()), "");
    let mut from_error = output.lines().skip_while(|line| !line.starts_with("error"));
    let error = from_error.next().map(|line| line.trim_start_matches("error: "));
    let place = from_error.next().and_then(|line| line.trim().strip_prefix("--> "));
    // A handler's wrong signature is blamed on generated code, at its path and line under OUT_DIR.
    let place = place.map(|it| match it.rsplit_once("/out/") {
        Some((_, own)) if it.starts_with('/') => own,
        _ => it,
    });
    let (cause, said) = (error.unwrap_or_default(), |parts| line_with(&output, parts));

    if let Some(place) = place {
        Failure::lasting(&format!("{place}: {cause}"), "mend that line")
    } else if said(&BROKEN_DOWNLOAD).is_some() {
        Failure::passing(cause, "check the network, cargo's registry and HTTPS_PROXY")
    } else if let Some(line) = said(&["requires rustc"]) {
        Failure::lasting(line, "run: rustup update")
    } else if said(&["unexpected argument"]).is_some() {
        let cause = concat!("this needs Rust ", env!("CARGO_PKG_RUST_VERSION"), " or a later one");
        Failure::lasting(cause, "run: rustup update")
    } else if let Some((_, panic)) = output.split_once("panicked at ") {
        let words: Vec<_> = panic.lines().take(2).map(str::trim).collect();
        let cause = format!("{cause}: {}", words.join(" "));
        Failure::lasting(&cause, "mend the build script, or install what it needs")
    } else if said(&["linker `cc` not found"]).is_some() {
        Failure::lasting(cause, "on Debian and Ubuntu run: sudo apt install build-essential")
    } else if said(&["believes it's in a workspace"]).is_some() {
        Failure::lasting(cause.trim_end_matches(':'), "add the line [workspace] to Cargo.toml")
    } else if said(&["no matching package", "failed to select a version"]).is_some() {
        let name = said(&["searched package name"]).map(|it| format!(", {it}")).unwrap_or_default();
        Failure::lasting(&format!("{cause}{name}"), "check its name and version in Cargo.toml")
    } else {
        let why = output.rsplit_once("Caused by:\n").and_then(|(_, rest)| rest.lines().next());
        let cause = error.map(|it| why.map_or(it.into(), |why| format!("{it}: {}", why.trim())));
        Failure::unknown(&output, cause.as_deref())
    }
}
