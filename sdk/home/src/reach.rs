//! The paths that a confined process may reach.
//!
//! Landlock only grants, and a grant covers all beneath it. So a folder that holds something
//! secret is granted entry by entry, around the secret.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::Home;

/// Kite's home, the user's, and what `/etc` keeps from other users.
pub fn private_paths(home: &Home) -> Vec<PathBuf> {
    // A service account's home may be `/`, which is not that account's own.
    let user = real(dirs::home_dir()).into_iter().filter(|user| user.parent().is_some());
    user.chain(parts_of(home)).chain(closed_in("/etc")).collect()
}

/// The home, and the parts of it that an operator may have linked to somewhere else.
pub fn parts_of(home: &Home) -> Vec<PathBuf> {
    let entries = fs::read_dir(home.root()).into_iter().flatten().flatten().map(|it| it.path());
    real(entries.chain([home.root().into(), home.channel_config(), home.skills_config()]))
}

/// What other users may not read there. Kite may run as root, who owns it.
fn closed_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(folder).into_iter().flatten().filter(|it| !it.path_is_symlink());
    let closed =
        entries.filter(|it| it.metadata().is_ok_and(|it| it.permissions().mode() & 0o4 == 0));
    closed.map(walkdir::DirEntry::into_path)
}

/// Those of the paths that exist, with their links resolved.
pub fn real(paths: impl IntoIterator<Item: AsRef<Path>>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| fs::canonicalize(path).ok()).collect()
}

/// Paths that cover all that is beneath `roots` and not beneath `hidden`. Both hold no links.
pub fn around(mut roots: Vec<PathBuf>, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let mut granted = Vec::new();
    while let Some(root) = roots.pop() {
        if hidden.iter().any(|secret| root.starts_with(secret)) {
            continue;
        }
        if hidden.iter().any(|secret| secret.starts_with(&root)) {
            let entries = fs::read_dir(root).into_iter().flatten().flatten().map(|it| it.path());
            roots.extend(entries.filter(|path| !path.is_symlink()));
        } else {
            granted.push(root);
        }
    }
    granted
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn all_is_granted_but_what_is_hidden(
            files in prop::collection::vec("[ab]/[ab]/[abc]", 1..8),
            hidden in prop::collection::vec("[ab](/[ab]){0,2}", 0..3),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let root = folder.path().canonicalize().unwrap();
            let [files, hidden] =
                [files, hidden].map(|all| all.iter().map(|it| root.join(it)).collect::<Vec<_>>());
            files.iter().for_each(|file| fs::create_dir_all(file).unwrap());
            symlink(&files[0], root.join("link")).unwrap();

            let granted = around(vec![root], &hidden);
            for file in files {
                let is_hidden = hidden.iter().any(|it| file.starts_with(it));
                let holds_hidden = hidden.iter().any(|it| it.starts_with(&file));
                prop_assert_eq!(real(&granted).iter().any(|it| file.starts_with(it)), !is_hidden && !holds_hidden);
            }
        }
    }
}
