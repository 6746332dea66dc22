//! Runs all stand-ins, each with one bot, until stdin closes:
//! `cargo run -p kite-standins --example serve`.
//!
//! The first line of output has the addresses and tokens. Slack and LINE are reached through the
//! proxy, so give Kite the variables under `proxy`. Each later line is `{"<log>": <entry>}`, or the
//! outcome of a line of input. Input is one JSON command a line:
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
//! {"slack": {"from": {"id": "UALICE", "name": "alice"}, "text": "<@UKITE000001> hi", "in_general": true}}
//! {"slack_fault": {"effect": {"rate_limit": 3}}}
//! "slack_offer_again"
//! {"line_webhook": "http://127.0.0.1:18701/line/webhook"}
//! {"line": {"from": {"id": "Uaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa1", "name": "Alice"}, "text": "@Kite hi", "in_group": true}}
//! {"line_fault": {"effect": {"status": 500}}}
//! "line_redeliver"
//! {"wecom": {"url": "http://127.0.0.1:18701/wecom", "message": {"from": "alice", "text": "hi"}}}
//! {"model_next": {"text": "a scripted answer"}}
//! {"model_next": {"error": 500}}
//! "status"
//! ```
//!
//! Discord's ids are numbers above 2^53, which `JSON.parse` rounds.

use std::fmt::Debug;

use futures_util::StreamExt;
use kite_standins::model::{Provider, Reply};
use kite_standins::{
    Discord, Fault, Line, Log, Model, Proxy, Slack, Telegram, WeCom, discord, line, slack,
    telegram, wecom,
};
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
    Slack(slack::Incoming),
    SlackFault(Fault),
    SlackOfferAgain,
    LineWebhook(String),
    Line(line::Incoming),
    LineFault(Fault),
    LineRedeliver,
    Wecom {
        url: String,
        message: wecom::Incoming,
    },
    ModelNext(Reply),
    Status,
}

impl Input {
    async fn run(
        self,
        telegram: &telegram::Bot,
        discord: &discord::Bot,
        slack: &Slack,
        line: &Line,
        model: &Model,
    ) -> Value {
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
            Self::Slack(message) => return json!({"received": slack.receive(message)}),
            Self::SlackFault(fault) => slack.fail(fault),
            Self::SlackOfferAgain => slack.offer_again(),
            Self::LineWebhook(url) => line.set_webhook(&url),
            Self::Line(message) => return json!({"webhook_status": line.receive(message).await}),
            Self::LineFault(fault) => line.fail(fault),
            Self::LineRedeliver => return json!({"webhook_status": line.redeliver().await}),
            Self::Wecom { url, message } => {
                return json!({"wecom_answer": WeCom::at(&url).receive(&message).await});
            }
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
    let proxy = Proxy::start().await;
    let (slack, line) = tokio::join!(Slack::start(&proxy), Line::start(&proxy));
    let addresses = json!({
        "proxy": Value::from_iter(proxy.env()),
        "slack": {"bot_token": Slack::BOT_TOKEN, "app_token": Slack::APP_TOKEN},
        "line": {"token": Line::TOKEN, "secret": Line::SECRET},
        "wecom": {"token": WeCom::TOKEN, "aes_key": WeCom::AES_KEY},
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
    print_entries("slack_sent", &slack.sent());
    print_entries("slack_call", &slack.calls());
    print_entries("line_sent", &line.sent());
    print_entries("line_call", &line.calls());
    print_entries("proxy_passage", &proxy.passages());
    print_entries("model_request", &model.requests());

    let mut lines = BufReader::new(stdin()).lines();
    while let Some(text) = lines.next_line().await? {
        let outcome = match serde_json::from_str::<Input>(&text) {
            Ok(input) => input.run(&telegram_bot, &discord_bot, &slack, &line, &model).await,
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
