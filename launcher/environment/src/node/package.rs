//! What a module asks of npm.

use std::collections::BTreeMap;
use std::path::Path;

use kite_home::FileError;
use serde::Deserialize;
use serde_json::Value;

use super::SDK;
use crate::digest::Digest;

const INSTALL_SCRIPTS: [&str; 3] = ["install", "postinstall", "prepare"];

pub struct Package {
    pub digest: Digest,
    /// Other than the SDK.
    pub has_dependencies: bool,
    pub lists_sdk: bool,
    /// Those that follow an install, in order.
    pub scripts: Vec<&'static str>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manifest {
    dependencies: BTreeMap<String, String>,
    dev_dependencies: BTreeMap<String, String>,
    optional_dependencies: BTreeMap<String, String>,
    peer_dependencies: BTreeMap<String, String>,
    workspaces: Option<Value>,
    scripts: BTreeMap<String, Value>,
}

impl Package {
    pub fn read(folder: &Path) -> Result<Self, FileError> {
        let path = folder.join("package.json");
        let parse = |text: String| serde_json::from_str::<Manifest>(&text);
        let manifest = kite_home::read_text(&path)?.map(parse).transpose().map_err(|error| {
            let said = error.to_string();
            let said = kite_home::reword(said.split(" at line ").next().unwrap_or(&said), &[]);
            let fix =
                if error.is_data() { "" } else { "; npm takes strict JSON, with no comments" };
            FileError::new(&path, Some(error.line()), said + fix)
        })?;
        let manifest = manifest.unwrap_or_default();

        let listed = (manifest.dependencies.iter().chain(&manifest.dev_dependencies))
            .chain(&manifest.optional_dependencies)
            .chain(&manifest.peer_dependencies);
        let (sdk, others): (Vec<_>, Vec<_>) = listed.partition(|(name, _)| *name == SDK);
        // A folder is linked, so that only its own needs count. A tarball is copied.
        let local = others.iter().filter_map(|(_, from)| from.strip_prefix("file:"));
        let local = local.flat_map(|it| [folder.join(it), folder.join(it).join("package.json")]);
        let own = ["package.json", "package-lock.json", "npm-shrinkwrap.json"];
        let files = own.map(|name| folder.join(name)).into_iter().chain(local);
        let has_script = |name: &&str| manifest.scripts.contains_key(*name);
        Ok(Self {
            digest: files.fold(Digest::default(), |digest, file| digest.and_file(&file)),
            has_dependencies: !others.is_empty() || manifest.workspaces.is_some(),
            lists_sdk: !sdk.is_empty(),
            scripts: INSTALL_SCRIPTS.into_iter().filter(has_script).collect(),
        })
    }
}
