//! `kite mcp`.

use std::env;
use std::io::{self, IsTerminal};

use anyhow::Result;
use clap::Args;
use kite_home::Home;
use kite_mcp::{Connect, Gate};
use kite_protocol::AgentId;
use kite_protocol::boot::Token;
use kite_protocol::identity::PeerRef;
use kite_sdk::Router;

use crate::connection::Connection;
use crate::output::aside;
use crate::tool::TERMINAL;

/// Not an option, since any user can read a command line.
const TOKEN_VARIABLE: &str = "KITE_MCP_TOKEN";

#[derive(Args)]
pub struct Arguments {
    /// A peer's id or account [default: the owner, or the token's peer]
    #[arg(long = "as", value_name = "PEER")]
    peer: Option<PeerRef>,
    /// [default: main]
    #[arg(long)]
    agent: Option<AgentId>,
}

pub async fn run(home: Home, Arguments { peer, agent }: Arguments) -> Result<()> {
    // An empty one is a wrong one: a token that went missing must not leave the owner's rights.
    let token = env::var_os(TOKEN_VARIABLE).map(|it| Token(it.to_string_lossy().trim().into()));
    let peer = peer.or_else(|| token.is_none().then(|| TERMINAL.into()));
    let gate = Gate::open(Dialler { home, token: token.clone() }, peer, agent, token).await?;
    if io::stdin().is_terminal() {
        aside("This speaks MCP on stdin and stdout. Name it as a command in your MCP client.");
    }
    kite_mcp::serve(gate).await
}

struct Dialler {
    home: Home,
    token: Option<Token>,
}

impl Connect for Dialler {
    type Connection = Connection;

    async fn connect(&self) -> Result<Connection> {
        Connection::with_token(&self.home, Router::new(), self.token.as_ref()).await
    }
}
