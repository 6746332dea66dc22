//! From what the operator typed to a package on disk.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kite_clawdbot_channels::comes_with_kite;
use kite_home::{Home, quote};
use kite_plugin_host::{Choice, Host, Misfit, Package, Project, Source, WrongVersion};

/// The channels whose plugin is `@openclaw/<channel>`.
const OFFICIAL: &str = "bluebubbles buzz clickclack feishu googlechat imessage irc line matrix \
    mattermost msteams nextcloud-talk nostr raft signal slack sms synology-chat tlon twitch \
    whatsapp zalo zalouser";
const NO_MANIFEST: &str = "no package.json with an `openclaw`, `moltbot` or `clawdbot` key";

/// OpenClaw's own plugin for a channel, if that has to be installed.
pub fn official_package(channel: &str) -> Option<String> {
    OFFICIAL.split(' ').any(|it| it == channel).then(|| format!("@openclaw/{channel}"))
}

pub struct Fetched {
    pub package: Package,
    /// Names this very version.
    pub source: Source,
    pub passed_over: Option<Misfit>,
}

pub async fn fetch(home: &Home, host: &Host, spec: &str, scratch: &Path) -> Result<Fetched> {
    let project = Project { host, folder: scratch };
    let (source, passed_over) = match Source::parse(spec)? {
        Source::Registry(spec) => {
            ensure!(
                !comes_with_kite(&spec),
                "{spec} comes with Kite; add a bot with: {}",
                home.command("setup")
            );
            let chosen = project.choose(&official_package(&spec).unwrap_or(spec)).await;
            let Choice { release, passed_over } =
                chosen.map_err(|error| match error.downcast() {
                    Ok(WrongVersion { cause, instead }) => {
                        let add = home.command(&format!("add {}", quote(instead.as_ref())));
                        anyhow!("{cause}. For the newest version that fits, run: {add}")
                    }
                    Err(other) => other,
                })?;
            (Source::Registry(release.spec()), passed_over)
        }
        Source::Local(path) => {
            let is_plugin = !path.is_dir() || Package::read(&path)?.is_some();
            ensure!(is_plugin, "{spec} holds no SKILL.md, and {NO_MANIFEST}");
            (Source::Local(path), None)
        }
    };

    project.install(&source).await?;
    let (name, folder) = project.packages()?.pop_first().context("npm installed nothing")?;
    let package = Package::read(&folder).map_err(|fault| anyhow!("{name}: {}", fault.message))?;
    let package =
        package.with_context(|| format!("{name} is not a plugin: it has {NO_MANIFEST}"))?;
    if let Some(misfit) = Misfit::of(&folder) {
        bail!(misfit.advice(home));
    }
    Ok(Fetched { package, source, passed_over })
}
