//! Runs all stand-ins, each with one bot, until stdin closes:
//! `cargo run -p kite-standins --example serve`.
//!
//! The first line of output has the addresses and tokens. Each later one is `{"<log>": <entry>}`,
//! or the outcome of a line of input. Input is one JSON command a line:
//!
//! ```json
//! {"telegram": {"from": {"id": 1001, "name": "Alice"}, "text": "hi"}}
//! {"telegram": {"from": {"id": 1001, "name": "Alice"}, "text": "@kite_bot hi", "group": -1001, "topic": 7}}
//! {"telegram_button": {"from": {"id": 1001, "name": "Alice"}, "chat": 1001, "message": 2, "data": "yes"}}
//! {"telegram_fault": {"effect": {"rate_limit": 3}, "chat": "1001", "after": 1, "times": 2}}
//! {"telegram_privacy_mode": true}
//! "telegram_offer_again"
//! {"discord_dm": {"from": {"id": 2001, "name": "bob"}, "text": "hi"}}
//! {"discord": {"from": {"id": 2001, "name": "bob"}, "text": "hi", "channel": {"id": 31, "guild": 30}}}
//! {"discord_command": {"from": {"id": 2001, "name": "bob"}, "name": "status", "channel": {"id": 31, "guild": 30}}}
//! {"discord_button": {"from": {"id": 2001, "name": "bob"}, "message": 1, "custom_id": "yes", "channel": {"id": 31, "guild": 30}}}
//! {"discord_fault": {"effect": {"status": 403}}}
//! {"discord_message_content": false}
//! "discord_drop_connections"
//! {"model_next": {"text": "a scripted answer"}}
//! {"model_next": {"error": 500}}
//! "status"
//! ```
//!
//! Discord's ids are numbers above 2^53, which `JSON.parse` rounds.

use std::fmt::Debug;

use futures_util::StreamExt;
use kite_standins::model::{Provider, Reply};
use kite_standins::{Discord, Fault, Log, Model, Telegram, discord, telegram};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, stdin};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Input {
    Telegram(telegram::Incoming),
    TelegramButton {
        from: telegram::User,
        chat: i64,
        message: i64,
        data: String,
    },
    TelegramFault(Fault),
    TelegramPrivacyMode(bool),
    TelegramOfferAgain,
    Discord(discord::Incoming),
    DiscordDm {
        from: discord::User,
        text: String,
    },
    DiscordCommand {
        channel: discord::Channel,
        from: discord::User,
        name: String,
    },
    DiscordButton {
        channel: discord::Channel,
        from: discord::User,
        message: u64,
        custom_id: String,
    },
    DiscordFault(Fault),
    DiscordMessageContent(bool),
    DiscordDropConnections,
    ModelNext(Reply),
    Status,
}

impl Input {
    fn run(self, telegram: &telegram::Bot, discord: &discord::Bot, model: &Model) -> Value {
        match self {
            Self::Telegram(message) => return json!({"received": telegram.receive(message)}),
            Self::TelegramButton { from, chat, message, data } => {
                telegram.press_button(&from, chat, message, &data);
            }
            Self::TelegramFault(fault) => telegram.fail(fault),
            Self::TelegramPrivacyMode(on) => telegram.set_privacy_mode(on),
            Self::TelegramOfferAgain => telegram.offer_again(),
            Self::Discord(message) => return json!({"received": discord.receive(message)}),
            Self::DiscordDm { from, text } => {
                let message = discord::Incoming::new(&discord.dm(&from), &from, text);
                return json!({"received": discord.receive(message)});
            }
            Self::DiscordCommand { channel, from, name } => {
                discord.use_command(&channel, &from, &name)
            }
            Self::DiscordButton { channel, from, message, custom_id } => {
                discord.press_button(&channel, &from, message, &custom_id);
            }
            Self::DiscordFault(fault) => discord.fail(fault),
            Self::DiscordMessageContent(enabled) => discord.set_message_content(enabled),
            Self::DiscordDropConnections => discord.drop_connections(),
            Self::ModelNext(reply) => model.answer_next(reply),
            Self::Status => {
                return json!({"status": {
                    "telegram_polling": telegram.is_polling(),
                    "telegram_overlapping_polls": telegram.overlapping_polls(),
                    "telegram_commands": telegram.commands(),
                    "discord_sessions": discord.open_sessions(),
                    "discord_commands": discord.commands(),
                }});
            }
        }
        json!({"done": true})
    }
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let (telegram, discord, model) =
        tokio::join!(Telegram::start(), Discord::start(), Model::start());
    let (telegram_bot, discord_bot) = (telegram.add_bot("kite_bot"), discord.add_bot("kite"));
    let addresses = json!({
        "telegram": {"api_root": telegram.url(), "token": telegram_bot.token()},
        "discord": {
            "api_url": discord.api_url(),
            "token": discord_bot.token(),
            "mention": discord_bot.mention(),
        },
        "model": {
            "name": Model::NAME,
            "key": Model::KEY,
            "openai": model.base_url(Provider::OpenAi),
            "anthropic": model.base_url(Provider::Anthropic),
            "gemini": model.base_url(Provider::Gemini),
            "ollama": model.base_url(Provider::Ollama),
        },
    });
    println!("{addresses}");

    print_entries("telegram_sent", &telegram_bot.sent());
    print_entries("telegram_call", &telegram_bot.calls());
    print_entries("discord_sent", &discord_bot.sent());
    print_entries("discord_call", &discord_bot.calls());
    print_entries("model_request", &model.requests());

    let mut lines = BufReader::new(stdin()).lines();
    while let Some(line) = lines.next_line().await? {
        let outcome = match serde_json::from_str::<Input>(&line) {
            Ok(input) => input.run(&telegram_bot, &discord_bot, &model),
            Err(error) => json!({"error": error.to_string()}),
        };
        println!("{outcome}");
    }
    Ok(())
}

fn print_entries<T: Clone + Debug + Serialize + Send + 'static>(name: &'static str, log: &Log<T>) {
    tokio::spawn(
        log.follow().for_each(move |entry| async move { println!("{}", json!({name: entry})) }),
    );
}
