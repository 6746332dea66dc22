//! What `kite setup`, `add` and `remove` need of the bridge.

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use kite_home::{FileError, Home, create_new};
use kite_protocol::channel::AccountState;
use kite_protocol::{AccountStatus, ChannelId, RpcError};
use kite_sdk::{Client, Router};

use crate::account::Account;
use crate::board::Board;
use crate::config::Config;
use crate::ground::Grounds;
use crate::inspect::settled_plan;
use crate::platform::Platform;
use crate::process::Process;

const LONGEST_CHECK: Duration = Duration::from_secs(60);

/// `config.json` as set-up first writes it.
pub const FIRST_CONFIG: &str = include_str!("../template/config.json");

const TEMPLATE: [(&str, &str); 3] = [
    (".npmrc", include_str!("../template/npmrc")),
    ("config.json", FIRST_CONFIG),
    ("package.json", include_str!("../template/package.json")),
];

/// Writes the files that are missing from the bridge's folder.
pub fn create_folder(home: &Home) -> Result<(), FileError> {
    let folder = home.channel_bridge();
    TEMPLATE.iter().try_for_each(|(name, text)| create_new(&folder.join(name), text).map(drop))
}

/// The channels that `config.json` names, sound or not.
pub fn configured_channels(home: &Home) -> Result<Vec<ChannelId>, FileError> {
    Ok(Config::load(home)?.channels)
}

/// Keeps a channel's block, and has it run or not.
pub fn switch_channel(home: &Home, channel: &ChannelId, on: bool) -> Result<(), FileError> {
    Config::load(home)?.switch(channel, on)
}

/// Asks Telegram and Discord about each of their bots, without polling or connecting, so Kite may be
/// running meanwhile. An account with nothing in its way is `connected`.
pub async fn check(home: &Home) -> Result<Vec<AccountStatus>> {
    let mut config = Config::load(home)?;
    config.channels.retain(|channel| Platform::of(channel) != Platform::Other);
    let state = tempfile::tempdir()?;
    let grounds = Grounds::to_look(home, state.path());
    let plan = settled_plan(&config, &grounds, &drop).await?;

    let board = Board::default();
    board.list(&config.accounts());
    board.show_idle(&plan.disabled, &plan.faults);
    for plan in plan.processes {
        let ground = grounds.prepare(plan.host, &drop).await?;
        let process = Process::new(ground, plan, &config, board.clone());
        let node = process.spawn(Router::new())?;
        let checked = tokio::time::timeout(LONGEST_CHECK, check_all(&process, node.client())).await;
        let ending = node.stop().await;
        checked
            .context("the plugins did not answer in time; check the network")?
            .with_context(|| format!("the plugins' process ended ({ending})"))?;
    }
    Ok(board.report().accounts)
}

/// `None` if the process ends meanwhile.
async fn check_all(process: &Process, node: Client) -> Option<()> {
    let check = async |(account, _): (&Account, _)| {
        match account.check(&node).await? {
            Some(trouble) => account.show(&trouble),
            None => account.set_state(AccountState::Connected, None),
        }
        Ok::<_, RpcError>(())
    };
    try_join_all(process.load(&node).await.ok()?.into_iter().map(check)).await.ok().map(drop)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn npm_is_held_to_the_discord_plugin_of_the_pinned_host() {
        let package: serde_json::Value = serde_json::from_str(TEMPLATE[2].1).unwrap();
        assert_eq!(
            package["dependencies"]["@openclaw/discord"],
            kite_plugin_host::Dialect::OpenClaw.version()
        );
    }

    #[test]
    fn a_new_folder_has_no_channels_and_is_never_overwritten() {
        let root = tempfile::tempdir().unwrap();
        let home = Home::at(root.path());
        create_folder(&home).unwrap();
        assert_eq!(configured_channels(&home).unwrap(), []);

        fs::write(home.channel_config(), r#"{"channels":{"telegram":{}}}"#).unwrap();
        create_folder(&home).unwrap();
        assert_eq!(configured_channels(&home).unwrap(), ["telegram".parse().unwrap()]);
    }
}
