//! `kite login`.

use std::io::Write;

use anyhow::{Result, ensure};
use kite_clawdbot_channels::{AccountRef, RetryAccount};
use kite_home::Home;
use kite_protocol::channel::AccountState;
use kite_protocol::launcher::GetKernelStatus;
use kite_protocol::{ChannelId, ModuleId, PlatformId};

use crate::connection::Connection;
use crate::output::say;

#[derive(clap::Args)]
pub struct Arguments {
    /// A channel in config.json whose plugin has a log-in, such as whatsapp
    channel: ChannelId,
    /// One of the channel's accounts
    #[arg(long, default_value = "default")]
    account: PlatformId,
}

pub async fn run(home: &Home, Arguments { channel, account }: Arguments) -> Result<()> {
    let id = AccountRef { channel, account };
    if let Ok(kite) = Connection::open(home).await {
        // A second connection with the same credentials would throw out the first.
        let is_up = kite.call(&GetKernelStatus {}).await?.channels.iter().any(|it| {
            (&it.channel, &it.account, it.state)
                == (&id.channel, &id.account, AccountState::Connected)
        });
        ensure!(!is_up, "{id} is connected; to log in anew, first end its session on the platform");
    }
    kite_clawdbot_channels::log_in(home, &id, print).await?;

    let retried = match Connection::open(home).await {
        Ok(kite) => {
            kite.call_module(&ModuleId::channel_bridge(), &RetryAccount(id.clone())).await.is_ok()
        }
        Err(_) => false,
    };
    say(format_args!(
        "{id} is logged in, and connects {}.",
        if retried { "now" } else { "when Kite starts" }
    ));
    Ok(())
}

fn print(text: &str) {
    let mut terminal = std::io::stdout();
    let _ = terminal.write_all(text.as_bytes()).and_then(|()| terminal.flush());
}
