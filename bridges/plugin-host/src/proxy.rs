//! Makes a Node process obey the proxy variables.

use std::path::Path;

use anyhow::{Context, Result};
use reqwest::Url;
use tokio::process::Command;

use crate::{Host, unpack_scripts};

const ADDRESSES: [&str; 4] = ["HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"];
const SCRIPT: &str = "plugin-host/node/proxy.ts";

/// Adds to `node`, which has its variables but no script yet. Without a proxy it adds nothing.
pub fn apply(node: &mut Command, host: &Host, cache: &Path) -> Result<()> {
    let mut is_proxied = false;
    for name in ADDRESSES {
        let value = node.as_std().get_envs().find(|(key, _)| *key == name).and_then(|(_, it)| it);
        let Some(value) = value.filter(|value| !value.is_empty()) else { continue };
        // The value may hold a password, so the error leaves it out.
        let address = address(&value.to_string_lossy()).with_context(|| {
            format!(
                "{name} must name an HTTP proxy, as in http://127.0.0.1:3128; correct or unset it"
            )
        })?;
        node.env(name, address.as_str());
        is_proxied = true;
    }
    if is_proxied {
        let scripts = unpack_scripts(cache, &[(SCRIPT, include_str!("../node/proxy.ts"))])?;
        node.arg("--require").arg(scripts.join(SCRIPT));
        node.env("KITE_HOST_PACKAGE", host.package()).env("NODE_USE_ENV_PROXY", "1");
        // OpenClaw's guarded fetch then leaves DNS to the proxy, and uses it.
        node.env("OPENCLAW_PROXY_ACTIVE", "1");
    }
    Ok(())
}

/// Other programs take a bare `host:port`, on which Node would crash.
fn address(value: &str) -> Option<Url> {
    let scheme = if value.contains("://") { "" } else { "http://" };
    let url = Url::parse(&format!("{scheme}{}", value.trim())).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_needs_no_scheme_but_must_be_http() {
        for value in ["me:pw@proxy.test:3128", "http://me:pw@proxy.test:3128"] {
            assert_eq!(address(value).unwrap().as_str(), "http://me:pw@proxy.test:3128/");
        }
        for value in ["socks5://proxy.test:1080", "proxy.test:port", "http://"] {
            assert_eq!(address(value), None, "{value}");
        }
    }
}
