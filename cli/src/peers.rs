//! `kite peers`.

use anyhow::Result;
use clap::Subcommand;
use kite_home::Home;
use kite_protocol::identity::{
    AddPeer, Approve, Block, Link, ListPeers, Peer, PeerRef, SetRole, Unlink,
};
use kite_protocol::{Account, PeerId, Role};

use crate::connection::ask;
use crate::output::{self, say, table};

/// PEER is a peer's id, one of their accounts, or their pairing code.
#[derive(Subcommand)]
pub enum Command {
    /// List everyone, with the codes of those who wait
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Let an account in, such as telegram:1001
    Add {
        account: Account,
        /// The peer's id. If there is such a peer, the account joins it
        #[arg(long)]
        id: Option<PeerId>,
        /// owner, member, guest, or a role of your own [default: member]
        #[arg(long)]
        role: Option<Role>,
    },
    /// Let in someone who waits, or lift a block
    Approve {
        peer: PeerRef,
        /// owner, member, guest, or a role of your own [default: member]
        #[arg(long)]
        role: Option<Role>,
    },
    /// Deny someone everything
    Block { peer: PeerRef },
    /// Move an account to a peer
    Link { account: String, peer: PeerRef },
    /// Give a linked account back to the peer that it first had
    Unlink { account: Account },
    /// Change someone's role
    Role { peer: PeerRef, role: Role },
}

pub async fn run(home: &Home, command: Option<Command>) -> Result<()> {
    let peer = match command.unwrap_or(Command::List { json: false }) {
        Command::List { json } => return list(home, json).await,
        Command::Add { account, id, role } => ask(home, &AddPeer { account, id, role }).await?,
        Command::Approve { peer, role } => ask(home, &Approve { peer, role }).await?,
        Command::Block { peer } => ask(home, &Block { peer }).await?,
        // Only an account has a colon, so either order is clear.
        Command::Link { account, peer } => match (account.parse(), peer.parse()) {
            (Err(_), Ok(swapped)) => ask(home, &Link { account: swapped, peer: account }).await?,
            (account, _) => ask(home, &Link { account: account?, peer }).await?,
        },
        Command::Unlink { account } => ask(home, &Unlink { account }).await?,
        Command::Role { peer, role } => ask(home, &SetRole { peer, role }).await?,
    };
    say(format_args!("{} ({}): {}, {}", peer.id, accounts(&peer), peer.role, peer.status));
    Ok(())
}

pub async fn all(home: &Home) -> Result<Vec<Peer>> {
    let mut peers: Vec<Peer> = Vec::new();
    loop {
        let after = peers.last().map(|peer| peer.id.clone());
        let page = ask(home, &ListPeers { after, limit: None }).await?.peers;
        if page.is_empty() {
            return Ok(peers);
        }
        peers.extend(page);
    }
}

async fn list(home: &Home, json: bool) -> Result<()> {
    let peers = all(home).await?;
    if json {
        return output::json(&peers);
    }
    let row = |peer: Peer| {
        let accounts = accounts(&peer);
        let Peer { id, role, status, name, pairing_code, .. } = peer;
        let (code, name) = (pairing_code.unwrap_or_default(), name.unwrap_or_default());
        [id.to_string(), role.to_string(), status.to_string(), accounts, code, name]
    };
    table(["PEER", "ROLE", "STATUS", "ACCOUNTS", "CODE", "NAME"], peers.into_iter().map(row));
    Ok(())
}

fn accounts(peer: &Peer) -> String {
    peer.accounts.iter().map(Account::to_string).collect::<Vec<_>>().join(", ")
}
