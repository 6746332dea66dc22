//! What becomes of a channel that has just been added.

use anyhow::Result;
use kite_home::{Home, Lock};
use kite_installer::Channel;
use kite_launcher::News;
use kite_protocol::channel::AccountState::{Connected, Starting, Stopped};
use kite_protocol::launcher::{GetKernelStatus, Restart};
use kite_protocol::{AccountStatus, ChannelId, ModuleId};
use tokio::time::{Instant, sleep};

use super::{PATIENCE, questions};
use crate::connection::{Connection, POLL_PERIOD, call_launcher};
use crate::output::{aside, say};

/// Switches them on, as `kite remove` may have left them off, and says how they do.
pub async fn start(home: &Home, channels: &[Channel]) -> Result<()> {
    for channel in channels {
        kite_clawdbot_channels::switch_channel(home, &channel.id, true)?;
    }
    let is_running = Lock::holder(&home.launcher_lock()).is_some();
    // The bridge would follow by itself, but until then its accounts show how the old plugin did.
    if is_running && channels.iter().any(|channel| channel.had_block) {
        call_launcher(home, &Restart { module: Some(ModuleId::channel_bridge()) }).await?;
    }
    for Channel { id, form, logs_in, has_block, .. } in channels {
        let mut accounts = Vec::new();
        if !has_block {
            questions::spell_out(home, form);
        } else if is_running {
            aside(format_args!("Waiting for {id}…"));
            accounts = settled(home, id).await?;
            accounts.iter().for_each(|account| say(News::Account(account.clone())));
            if accounts.is_empty() {
                say(format_args!("Kite has not taken up {id}; see: {}", home.command("status")));
            }
        } else {
            say(format_args!("{id} starts with Kite: {}", home.command("start")));
        }
        if *logs_in && !accounts.iter().any(|account| account.state == Connected) {
            say(format_args!("To link it, run: {}", home.command(&format!("login {id}"))));
        }
    }
    Ok(())
}

/// The channel's accounts, once they have started or failed to.
async fn settled(home: &Home, channel: &ChannelId) -> Result<Vec<AccountStatus>> {
    let (kite, deadline) = (Connection::open(home).await?, Instant::now() + PATIENCE);
    loop {
        let mut accounts = kite.call(&GetKernelStatus {}).await?.channels;
        accounts.retain(|account| account.channel == *channel);
        let states = || accounts.iter().map(|account| account.state);
        if (states().any(|it| it != Stopped) && states().all(|it| it != Starting))
            || Instant::now() > deadline
        {
            return Ok(accounts);
        }
        sleep(10 * POLL_PERIOD).await;
    }
}
