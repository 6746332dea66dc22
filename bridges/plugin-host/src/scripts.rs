//! The TypeScript that Node runs. It travels in the binary, and is written to the cache.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

/// A source file: its path under `bridges/`, which keeps relative imports true, and its text.
pub type Script = (&'static str, &'static str);

const SHARED: [Script; 3] = [
    ("package.json", r#"{ "type": "module" }"#),
    ("plugin-host/node/modules.ts", include_str!("../node/modules.ts")),
    ("plugin-host/node/pipe.ts", include_str!("../node/pipe.ts")),
];

/// The [`Script`]s at these paths in the `node` folder of the calling crate, `bridges/<folder>`.
#[macro_export]
macro_rules! scripts {
    ($folder:literal: $($path:literal),* $(,)?) => {
        &[$((concat!($folder, "/node/", $path), include_str!(concat!("../node/", $path)))),*]
    };
}

/// Kite's own plugin loader, for a bridge to unpack with its scripts.
pub const LOADER: &[Script] = scripts!["plugin-host":
    "clawdbot-2026.1.24/dist.ts",
    "clawdbot-2026.1.24/no-matrix-crypto.cjs",
    "clawdbot-2026.1.24/sdk.ts",
    "imports.ts",
    "loader.ts",
    "openclaw-2026.9.6/names.ts",
    "openclaw-2026.9.6/runtime.ts",
    "openclaw-2026.9.6/sdk.ts",
    "scope.ts",
];

/// Writes a bridge's scripts and the shared ones, and returns their folder. That is named after
/// its content, so versions of Kite can share a cache.
pub fn unpack_scripts(cache: &Path, own: &[Script]) -> Result<PathBuf> {
    let scripts = || SHARED.iter().chain(own);
    let hash = scripts()
        .fold(Sha256::new(), |hash, (path, text)| hash.chain_update(path).chain_update(text));
    let folder = cache.join("scripts").join(hex::encode(&hash.finalize()[..8]));

    for (path, text) in scripts() {
        let path = folder.join(path);
        if !fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
            kite_home::replace(&path, text).context(
                "cannot write to the cache; set KITE_CACHE to a folder that you can write",
            )?;
        }
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_script_is_written_again() {
        let cache = tempfile::tempdir().unwrap();
        let unpack = || unpack_scripts(cache.path(), &[("main.ts", "run();")]).unwrap();
        fs::write(unpack().join("main.ts"), "ru").unwrap();
        assert_eq!(fs::read_to_string(unpack().join("main.ts")).unwrap(), "run();");
    }

    #[test]
    fn other_scripts_get_another_folder() {
        let cache = tempfile::tempdir().unwrap();
        let unpack = |text| unpack_scripts(cache.path(), &[("main.ts", text)]).unwrap();
        assert_ne!(unpack("old();"), unpack("new();"));
    }
}
