//! `kite token`.

use anyhow::Result;
use clap::Args;
use kite_home::Home;
use kite_protocol::identity::{GetToken, ListTokens, PeerRef, RevokeTokens, TokenInfo};

use crate::connection::ask;
use crate::output::{aside, say, table, time};

#[derive(Args)]
#[group(multiple = false)]
pub struct Arguments {
    /// Make a token that can only call tools, as this peer
    #[arg(long)]
    peer: Option<PeerRef>,
    /// List the tokens that have been given out
    #[arg(long)]
    list: bool,
    /// Revoke one token, or all of a peer's
    #[arg(long, value_name = "ID|PEER")]
    revoke: Option<String>,
}

pub async fn run(home: &Home, Arguments { peer, list, revoke }: Arguments) -> Result<()> {
    if let Some(which) = revoke {
        let revoked = ask(home, &RevokeTokens { which }).await?;
        revoked.iter().for_each(|token| say(format_args!("Revoked {}.", token.id)));
    } else if list {
        let row = |TokenInfo { id, peer, created_at }| {
            [id, peer.map_or("anyone".into(), |peer| peer.to_string()), time(created_at)]
        };
        table(["ID", "ACTS AS", "MADE"], ask(home, &ListTokens {}).await?.into_iter().map(row));
    } else {
        let issued = ask(home, &GetToken { peer }).await?;
        say(issued.token.0);
        aside(format_args!(
            "To revoke it: {}",
            home.command(&format!("token --revoke {}", issued.id))
        ));
    }
    Ok(())
}
