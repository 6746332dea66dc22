//! Whether a version of a plugin is made for Kite's OpenClaw, by what its `package.json` declares.
//!
//! Ranges of `clawdbot` and `moltbot` exclude nothing: a plugin written to those runs on either host.

use std::fmt;
use std::path::Path;

use kite_home::{Home, read_text};
use nodejs_semver::{Range, Version};
use serde::Deserialize;
use serde_json::Value;

use crate::Dialect;

const OPENCLAW_VERSION: &str = Dialect::OpenClaw.version();

/// Where a package says which OpenClaw it takes, and whether a bare version there is a minimum.
const DECLARATIONS: [(&str, bool); 5] = [
    ("/peerDependencies/openclaw", false),
    ("/openclaw/compat/pluginApi", true),
    ("/openclaw/compat/pluginApiRange", true),
    ("/openclaw/compat/minGatewayVersion", true),
    ("/openclaw/install/minHostVersion", true),
];
const BUILT_WITH: &str = "/openclaw/build/openclawVersion";

/// One version's `package.json`, from a folder or from the registry.
#[derive(Debug, Clone, Deserialize)]
pub struct Release {
    pub name: String,
    pub version: String,
    #[serde(flatten)]
    rest: Value,
}

/// A declared range that leaves out Kite's OpenClaw.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Misfit {
    pub name: String,
    pub version: String,
    pub range: String,
    /// The key in `package.json`, with dots.
    pub key: String,
}

impl Release {
    pub fn misfit(&self) -> Option<Misfit> {
        DECLARATIONS.into_iter().find_map(|(pointer, bare_is_minimum)| {
            let range = self.rest.pointer(pointer)?.as_str()?.trim();
            let is_bare = range.chars().all(|c| c.is_ascii_digit() || c == '.');
            let range =
                if is_bare && bare_is_minimum { format!(">={range}") } else { range.into() };
            // What is no range, such as `workspace:*`, says nothing.
            let fits = Range::parse(&range).ok()?.satisfies(&host());
            let key = pointer.trim_start_matches('/').replace('/', ".");
            let Self { name, version, .. } = self;
            (!fits).then(|| Misfit { name: name.clone(), version: version.clone(), range, key })
        })
    }

    /// Such a version may import what Kite's host lacks, whatever range it declares.
    pub(crate) fn is_built_with_a_later_host(&self) -> bool {
        let built_with = self.rest.pointer(BUILT_WITH).and_then(Value::as_str);
        built_with.and_then(|it| Version::parse(it).ok()).is_some_and(|it| it > host())
    }

    pub(crate) fn is_deprecated(&self) -> bool {
        self.rest.get("deprecated").is_some()
    }
}

impl Misfit {
    /// Why the package in `folder` does not fit. `None` if it does, or does not say.
    pub fn of(folder: &Path) -> Option<Self> {
        let text = read_text(&folder.join("package.json")).ok()??;
        serde_json::from_str::<Release>(&text).ok()?.misfit()
    }

    /// The cause and the fix, for the end of a load error.
    pub fn advice(&self, home: &Home) -> String {
        // The official plugins are numbered as the host that they are for.
        let which = match self.name.starts_with("@openclaw/") {
            true => format!("{OPENCLAW_VERSION}, or the last before it"),
            false => "the newest that fits".into(),
        };
        let add = home.command(&format!("add {}", kite_home::quote(self.name.as_ref())));
        format!("{self}. To install {which}, run: {add}")
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, version, range, key } = self;
        write!(
            f,
            "{name} {version} needs OpenClaw {range} ({key}), and Kite has {OPENCLAW_VERSION}"
        )
    }
}

fn host() -> Version {
    Version::parse(OPENCLAW_VERSION).expect("the pinned version is a version")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn key_at_fault(mut declared: Value) -> Option<String> {
        declared["name"] = "weather".into();
        declared["version"] = "1.0.0".into();
        serde_json::from_value::<Release>(declared).unwrap().misfit().map(|misfit| misfit.key)
    }

    #[test]
    fn a_peer_range_is_read_as_npm_reads_it() {
        let fault = |range| key_at_fault(json!({ "peerDependencies": { "openclaw": range } }));
        let fitting =
            ["*", ">=2026.3.24-beta.2", "^2026.2.1", "1.x || >=2026.1 <2027", "workspace:*"];
        for range in fitting.into_iter().chain([OPENCLAW_VERSION]) {
            assert_eq!(fault(range), None, "{range}");
        }
        for range in [">=2099.1.1", "2026.3.2", "~2026.3.2", ">=2026.1.1 <2026.5.0"] {
            assert_eq!(fault(range).as_deref(), Some("peerDependencies.openclaw"), "{range}");
        }
    }

    #[test]
    fn a_bare_version_under_the_hosts_own_key_is_a_minimum() {
        let fault =
            |it| key_at_fault(json!({ "openclaw": { "install": { "minHostVersion": it } } }));
        assert_eq!(fault("2026.3"), None);
        assert_eq!(fault("2099.1.1").as_deref(), Some("openclaw.install.minHostVersion"));
    }

    #[test]
    fn an_installed_package_is_told_its_range_and_the_fix() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(Misfit::of(folder.path()), None);
        let package = json!({
            "name": "@openclaw/irc", "version": "2099.1.1",
            "openclaw": { "compat": { "pluginApi": ">=2099.1.1" } },
        });
        std::fs::write(folder.path().join("package.json"), package.to_string()).unwrap();
        let advice = Misfit::of(folder.path()).unwrap().advice(&Home::at(folder.path()));
        assert!(advice.starts_with("@openclaw/irc 2099.1.1 needs OpenClaw >=2099.1.1"), "{advice}");
        assert!(advice.ends_with("add @openclaw/irc"), "{advice}");
    }
}
