//! `@openclaw/irc`, with ngircd.

use kite_standins::Log;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::sync::Mutex;

use crate::round_trip::{self, Chat, Heard, Platform};
use crate::servers::Server;
use crate::stage::Stage;

#[tokio::test]
async fn irc_works_after_a_plain_npm_install_and_a_restart() {
    let (mut stage, server) = tokio::join!(Stage::new(), Server::ngircd());
    let irc = Irc::join(&server).await;
    stage.kite.add_peer("irc:alice!~alice@127.0.0.1", "alice", "owner").await;
    stage.kite.start().await;

    stage.kite.npm_install(&["@openclaw/irc@2026.9.5"]).await;
    stage.configure(json!({ "irc": {
        "host": "127.0.0.1", "port": server.port, "tls": false, "nick": "kite", "channels": ["#general"],
    } }));
    stage.kite.run(&["restart"]).await;
    stage.kite.wait_until_connected().await;
    irc.alice.lines.find(|line| line.starts_with(":kite!") && line.contains(" JOIN ")).await;

    round_trip::holds(&mut stage, &irc).await;
    for answer in ["what time", "echo: good"] {
        let line = irc.alice.lines.find(|line| line.ends_with(answer)).await;
        assert!(line.starts_with(":kite!"), "not from the bot's own connection: {line}");
    }
}

struct Irc {
    alice: Client,
    bob: Client,
    heard: Heard,
}

impl Irc {
    async fn join(server: &Server) -> Self {
        let heard = Heard::new();
        let alice = Client::connect(server, "alice", Chat::Owner, heard.clone()).await;
        let bob = Client::connect(server, "bob", Chat::Stranger, heard.clone()).await;
        alice.send("JOIN #general").await;
        alice.lines.find(|line| line.contains(" JOIN ")).await;
        Self { alice, bob, heard }
    }
}

impl Platform for Irc {
    fn mention(&self) -> String {
        "kite:".into()
    }

    async fn say(&self, chat: Chat, text: &str) {
        let (client, to) = match chat {
            Chat::Owner => (&self.alice, "kite"),
            Chat::Stranger => (&self.bob, "kite"),
            Chat::Group => (&self.alice, "#general"),
        };
        client.send(&format!("PRIVMSG {to} :{text}")).await;
    }

    fn heard(&self) -> &Heard {
        &self.heard
    }
}

struct Client {
    socket: Mutex<OwnedWriteHalf>,
    lines: Log<String>,
}

impl Client {
    async fn connect(server: &Server, nick: &str, private: Chat, heard: Heard) -> Self {
        let (reader, writer) =
            TcpStream::connect(("127.0.0.1", server.port)).await.unwrap().into_split();
        let client = Self { socket: writer.into(), lines: Log::new(format!("what {nick} got")) };
        let (mut reader, lines) = (BufReader::new(reader).lines(), client.lines.clone());
        tokio::spawn(async move {
            while let Ok(Some(line)) = reader.next_line().await {
                if let [_, "PRIVMSG", to, text] = line.splitn(4, ' ').collect::<Vec<_>>()[..] {
                    let chat = if to == "#general" { Chat::Group } else { private };
                    heard.of(chat).push(text.trim_start_matches(':').into());
                }
                lines.push(line);
            }
        });
        client.send(&format!("NICK {nick}\r\nUSER {nick} 0 * :{nick}")).await;
        client.lines.find(|line| line.contains(" 001 ")).await;
        client
    }

    async fn send(&self, line: &str) {
        self.socket.lock().await.write_all(format!("{line}\r\n").as_bytes()).await.unwrap();
    }
}
