//! Lets `kite` install a module's dependencies.

use std::env;
use std::path::PathBuf;

use crate::Kite;

/// In lower case, since several tools read either.
const BEGINNINGS: [&str; 9] = [
    "pip_",
    "npm_config_",
    "cargo_http_",
    "cargo_net_",
    "cargo_registr",
    "rustup_",
    "ssl_cert_",
    "node_extra_ca_",
    "pyenv_",
];
const ENDINGS: [&str; 2] = ["_proxy", "_ca_bundle"];
/// What the tools would find under `HOME`, which `kite` gets another of.
const UNDER_HOME: [(&str, &str); 6] = [
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("PIP_CACHE_DIR", ".cache/pip"),
    ("PIP_CONFIG_FILE", ".config/pip/pip.conf"),
    ("npm_config_cache", ".npm"),
    ("npm_config_userconfig", ".npmrc"),
];

impl Kite {
    /// Gives `kite` this process's settings and caches for pip, npm and cargo. Call it before the
    /// start, if a module uses an SDK or has dependencies.
    pub fn use_registries(&mut self) {
        let home = PathBuf::from(env::var("HOME").unwrap());
        for (name, usual) in UNDER_HOME {
            let usual = || home.join(usual).to_str().unwrap().to_owned();
            self.env.insert(name.into(), env::var(name).unwrap_or_else(|_| usual()));
        }
        self.env.insert("npm_config_prefer_offline".into(), "true".into());
        self.env.extend(env::vars().filter(|(name, _)| {
            let name = name.to_lowercase();
            BEGINNINGS.iter().any(|it| name.starts_with(it))
                || ENDINGS.iter().any(|it| name.ends_with(it))
        }));
    }
}
