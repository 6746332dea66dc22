use std::fs;
use std::os::unix::fs::symlink;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::access::files::act;

fn paths(root: &Path, read: &[&str], write: &[&str]) -> Result<Paths> {
    let home = root.join("home");
    let (module, data) = (home.join("module"), home.join("data"));
    [&module, &data].into_iter().try_for_each(fs::create_dir_all)?;
    let owned = |all: &[&str]| all.iter().map(|it| it.to_string()).collect::<Vec<_>>();
    Paths::new(
        &owned(read),
        &owned(write),
        Folders { module, data, kites: vec![home.canonicalize()?] },
    )
}

#[test]
fn grants_that_would_undo_the_sandbox_are_refused() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    paths(root, &[".", "words.txt", "$workspace", "../../new/file"], &["$data/a", "../../out"])
        .unwrap();
    symlink(root.join("home"), root.join("home/module/link")).unwrap();

    let why = |read, write| format!("{:#}", paths(root, read, write).err().unwrap());
    for read in [&["/"], &[".."], &["../run"], &["link"], &["link/new"]] {
        assert!(why(read, &[]).contains("Kite's home"), "{read:?}");
    }
    for write in [&["."], &["hooks"], &["module.md"], &["../.."]] {
        assert!(why(&[], write).contains("grant itself"), "{write:?}");
    }
    for read in [&[""], &["~/notes"], &["$HOME"], &["$database"], &["*.txt"]] {
        assert!(why(read, &[]).contains("plain path"), "{read:?}");
    }
    assert!(why(&["$workspace/.."], &[]).contains("cannot hold `..`"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_path_reads_or_changes_what_is_beside_a_grant(
        way in "((\\.\\.|\\.|in|inner|up|full|loop)/){0,4}(secret|file|leak)",
        action in prop::sample::select(&[
            FileAction::Read, FileAction::Write, FileAction::Append, FileAction::RemoveAll,
        ]),
    ) {
        let root = tempfile::tempdir().unwrap();
        let (workspace, granted) = (root.path().join("w"), root.path().join("w/in"));
        fs::create_dir_all(granted.join("inner")).unwrap();
        fs::write(workspace.join("secret"), "secret").unwrap();
        fs::write(granted.join("file"), "open").unwrap();
        let full = workspace.to_str().unwrap();
        for (link, target) in [("up", ".."), ("full", full), ("loop", "."), ("leak", "../secret")] {
            symlink(target, granted.join(link)).unwrap();
        }

        let paths = paths(root.path(), &[], &["$workspace/in"]).unwrap();
        let read = |path: &Path, action| {
            let place = paths.find(path, action, Some(&workspace)).ok()?;
            Some(act(&place, action, b"changed").ok()?.bytes)
        };
        prop_assert_eq!(read(&granted.join("loop/file"), FileAction::Read), Some(b"open".into()));
        prop_assert_ne!(read(&granted.join(way), action), Some(b"secret".into()));
        prop_assert_eq!(fs::read(workspace.join("secret")).unwrap(), b"secret");
        prop_assert_eq!(fs::read_dir(&workspace).unwrap().count(), 2);
    }
}
