//! Puts the fixture module into a home.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use kite_harness::Kite;

/// `keys` are the lines of its frontmatter.
pub fn add_module(kite: &Kite, name: &str, keys: &str) {
    let folder = format!("extensions/services/{name}");
    kite.write(&format!("{folder}/module.md"), format!("---\n{keys}\n---\nA fixture.\n"));
    let entry = format!("{folder}/entry.py");
    kite.write(&entry, include_str!("fixtures/module.py"));
    fs::set_permissions(kite.path(&entry), fs::Permissions::from_mode(0o755)).unwrap();
}
