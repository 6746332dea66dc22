//! The command line.

use clap::{Parser, Subcommand};
use kite_protocol::{AgentId, ModuleId};

use crate::{import, login, logs, mcp, new, oversight, peers, token, tool, why};

/// Runs OpenClaw's channels, tools and skills for many people, under one permission layer.
///
/// With no command, starts Kite. Its files are in KITE_HOME, by default ~/.kite.
#[derive(Parser)]
#[command(name = "kite", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run Kite in the foreground, setting it up first if need be
    Start,
    /// Create the home, fetch the plugin host, and ask for a bot and a model
    Setup {
        /// Ask nothing: take TELEGRAM_BOT_TOKEN, DISCORD_BOT_TOKEN and the providers' key variables
        #[arg(short, long)]
        yes: bool,
    },
    /// Stop Kite, or one module
    Stop { module: Option<ModuleId> },
    /// Restart Kite, or start or restart one module
    Restart { module: Option<ModuleId> },
    /// Show modules, channels, plugins, skills and problems
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// List every skill, the bundled ones too
        #[arg(long)]
        skills: bool,
    },
    /// Print the logs of all modules, or of one
    Logs(logs::Arguments),
    /// Talk to the agent in this terminal, as the owner
    Chat {
        /// The agent to talk to [default: main]
        #[arg(long)]
        agent: Option<AgentId>,
    },
    /// List and change the people whom Kite knows
    Peers {
        #[command(subcommand)]
        command: Option<peers::Command>,
    },
    /// Show what the switches decide, and the line that decides it
    Why(why::Arguments),
    /// Install a plugin or a skill
    Add {
        /// An npm package, a tarball, a folder, or the id of a plugin that is bundled in OpenClaw
        spec: String,
    },
    /// Take a plugin or a skill out, and keep its settings and data
    Remove {
        /// A plugin's id or package, or a skill's name
        name: String,
    },
    /// Log a channel in, by QR code or as its plugin does it
    Login(login::Arguments),
    /// Bring over an OpenClaw or Clawdbot home, after showing the plan
    Import(import::Arguments),
    /// Write a working start into the home
    New {
        #[command(subcommand)]
        kind: new::Kind,
    },
    /// Call a tool through the gate, or list the tools
    Tool(tool::Arguments),
    /// Offer a peer's tools to an MCP client, over stdin and stdout
    ///
    /// With a token from `kite token --peer PEER` in KITE_MCP_TOKEN, it can act only as that peer.
    Mcp(mcp::Arguments),
    /// List or answer the calls that wait for an owner's yes
    Approvals {
        #[command(subcommand)]
        answer: Option<oversight::Answer>,
    },
    /// Show the latest tool calls, and what became of them
    Audit(oversight::AuditArguments),
    /// Print a bearer token: the operator's, or a new one for a peer
    Token(token::Arguments),
    /// Call a method, and print its result as JSON
    Call {
        /// One of the kernel's methods, or <module>.<method>
        method: String,
        /// The params, or - to read them from stdin
        #[arg(value_name = "JSON")]
        params: Option<String>,
    },
    /// Print events as JSON, one to a line
    Watch {
        /// An event's name, in which * is one segment and > the rest
        #[arg(value_name = "PATTERN", required = true)]
        patterns: Vec<String>,
    },
    /// Run the kernel alone, until stdin closes
    Kernel,
    /// Run a built-in module, as the launcher does
    #[command(hide = true)]
    Module { id: ModuleId },
}
