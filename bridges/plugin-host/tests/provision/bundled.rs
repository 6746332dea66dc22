//! Holds the lists of what Clawdbot bundles to the real package.

use std::fs;
use std::path::Path;

use kite_plugin_host::{Dialect, Package, clawdbot, layout, provision};

fn names_in(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string());
    let mut names: Vec<_> = names.map(Result::unwrap).collect();
    names.sort();
    names
}

#[tokio::test]
async fn the_lists_are_what_clawdbot_bundles() {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
    let host = provision(&cache, Dialect::Clawdbot, |_| {}).await.unwrap();
    assert_eq!(names_in(&layout::skills(host.dir(), host.dialect())), clawdbot::SKILLS);

    let (mut channels, mut tool_plugins) = (Vec::new(), Vec::new());
    for name in names_in(&host.plugins()) {
        let Some(plugin) = Package::read(&host.plugins().join(&name)).unwrap() else { continue };
        assert_eq!(plugin.id, name);
        if plugin.channels.contains_key(&name) {
            channels.push(name);
        } else if fs::read_to_string(&plugin.entries[0]).unwrap().contains("api.registerTool(") {
            tool_plugins.push(name);
        }
    }
    assert_eq!(channels, clawdbot::CHANNELS);
    assert_eq!(tool_plugins, clawdbot::TOOL_PLUGINS);
}
