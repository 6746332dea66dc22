use futures_util::{SinkExt, StreamExt};
use kite_standins::discord::{Bot, Channel, Discord, Incoming, User};
use kite_standins::{DEADLINE, Fault};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

use crate::{client, outcome};

const GUILD_MESSAGES: u64 = 1 << 9;
const MESSAGE_CONTENT: u64 = 1 << 15;

struct Api {
    discord: Discord,
    bot: Bot,
    alice: User,
    general: Channel,
}

struct Socket(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Api {
    async fn start() -> Self {
        let discord = Discord::start().await;
        let (alice, general) = (User::new("alice"), Channel::in_new_guild());
        Self { bot: discord.add_bot("kite"), discord, alice, general }
    }

    async fn get(&self, path: &str) -> (u16, Value) {
        let request = client().get(format!("{}{path}", self.discord.api_url()));
        outcome(request.header("authorization", format!("Bot {}", self.bot.token()))).await
    }

    async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        let request = client().post(format!("{}{path}", self.discord.api_url())).json(&body);
        outcome(request.header("authorization", format!("Bot {}", self.bot.token()))).await
    }

    async fn connect(&self, op: u8, data: Value) -> Socket {
        let (_, gateway) = self.get("/gateway/bot").await;
        let url = gateway["url"].as_str().expect("a gateway address");
        let mut socket = Socket(connect_async(url).await.expect("a socket").0);
        assert_eq!(socket.next().await["op"], 10);
        let payload = json!({"op": op, "d": data}).to_string();
        socket.0.send(Message::text(payload)).await.expect("an open socket");
        socket
    }

    async fn identify(&self, intents: u64) -> Socket {
        self.connect(2, json!({"token": self.bot.token(), "intents": intents})).await
    }

    fn hear(&self, text: &str) {
        self.bot.receive(Incoming::new(&self.general, &self.alice, text));
    }
}

impl Socket {
    /// The next payload, or the close code.
    async fn next(&mut self) -> Value {
        match timeout(DEADLINE, self.0.next()).await {
            Ok(Some(Ok(Message::Text(text)))) => serde_json::from_str(&text).expect("JSON"),
            Ok(Some(Ok(Message::Close(Some(frame))))) => u16::from(frame.code).into(),
            other => panic!("no payload: {other:?}"),
        }
    }
}

#[tokio::test]
async fn unknown_tokens_and_routes_are_refused() {
    let api = Api::start().await;
    let unprefixed = client().get(format!("{}/users/@me", api.discord.api_url()));
    assert_eq!(outcome(unprefixed.header("authorization", api.bot.token())).await.0, 401);
    assert_eq!(api.connect(2, json!({"token": "wrong", "intents": 0})).await.next().await, 4004);
    assert_eq!(api.get("/teapots").await.0, 404);
    assert_eq!(api.discord.unknown_calls().next().await.method, "GET /teapots");
}

#[tokio::test]
async fn without_message_content_only_mentions_are_readable() {
    let api = Api::start().await;
    api.bot.set_message_content(false);
    assert_eq!(api.get("/oauth2/applications/@me").await.1["flags"], 0);
    assert_eq!(api.identify(GUILD_MESSAGES | MESSAGE_CONTENT).await.next().await, 4014);

    let mut socket = api.identify(GUILD_MESSAGES).await;
    assert_eq!(socket.next().await["t"], "READY");
    api.hear("@everyone hi");
    api.hear(&api.bot.mention());
    assert_eq!(socket.next().await["d"]["content"], "");
    assert_eq!(socket.next().await["d"]["content"], api.bot.mention());
}

#[tokio::test]
async fn a_resumed_session_gets_what_it_missed() {
    let api = Api::start().await;
    let mut socket = api.identify(GUILD_MESSAGES | MESSAGE_CONTENT).await;
    let ready = socket.next().await;
    api.bot.drop_connections();
    assert_eq!(socket.next().await, 4000);
    assert_eq!(api.bot.open_sessions(), 0);
    api.hear("missed");

    let resume =
        json!({"token": api.bot.token(), "session_id": ready["d"]["session_id"], "seq": 1});
    let mut socket = api.connect(6, resume.clone()).await;
    assert_eq!(socket.next().await["d"]["content"], "missed");
    assert_eq!(socket.next().await["t"], "RESUMED");
    assert_eq!(api.bot.open_sessions(), 1);
    drop(socket);
    api.bot.wait_for_sessions(0).await;

    api.bot.end_sessions();
    assert_eq!(api.connect(6, resume).await.next().await["op"], 9);
}

#[tokio::test]
async fn a_message_is_checked_and_its_nonce_enforced() {
    let api = Api::start().await;
    api.hear("hi");
    let path = format!("/channels/{}/messages", api.general.id);
    assert_eq!(api.post(&path, json!({"content": "x".repeat(2001)})).await.1["code"], 50035);
    assert_eq!(api.post(&path, json!({"content": " "})).await.1["code"], 50006);
    let rounded = format!("/channels/{}/messages", api.general.id as f64 as u64);
    assert_eq!(api.post(&rounded, json!({"content": "hi"})).await.1["code"], 10003);

    let message = json!({"content": "once", "nonce": "n", "enforce_nonce": true});
    api.bot.fail(Fault::rate_limit(2));
    assert_eq!(api.post(&path, message.clone()).await.1["retry_after"], 2);
    assert_eq!(api.post(&path, message.clone()).await, api.post(&path, message).await);
    assert_eq!(api.bot.sent_to(&api.general).len(), 1);
}

#[tokio::test]
async fn an_interaction_is_answered_once() {
    let api = Api::start().await;
    let mut socket = api.identify(0).await;
    socket.next().await;
    api.bot.use_command(&api.general, &api.alice, "status");
    let event = socket.next().await["d"].take();
    let [id, token] = ["id", "token"].map(|field| event[field].as_str().unwrap());
    let path = format!("/interactions/{id}/{token}/callback");
    let answer = json!({"type": 4, "data": {"content": "up"}});
    assert_eq!(api.post(&path, answer.clone()).await.0, 204);
    assert_eq!(api.post(&path, answer).await.1["code"], 40060);
    assert_eq!(api.bot.sent_to(&api.general).next().await.text, "up");
}

#[tokio::test]
async fn a_command_is_checked_and_its_options_take_the_words() {
    let api = Api::start().await;
    let path = format!("/applications/{}/commands", api.bot.id());
    let option =
        |name, required| json!({"type": 3, "name": name, "description": "d", "required": required});
    let command = |options| json!({"name": "greet", "description": "d", "options": options});
    for refused in [
        json!({"name": "Greet", "description": "d"}),
        json!({"name": "greet", "description": "d".repeat(101)}),
        command([option("how", false), option("whom", true)]),
    ] {
        assert_eq!(api.post(&path, refused).await.1["code"], 50035);
    }
    assert_eq!(api.post(&path, command([option("whom", true), option("how", false)])).await.0, 200);

    let mut socket = api.identify(0).await;
    socket.next().await;
    api.bot.use_command(&api.general, &api.alice, "greet bob");
    let options = socket.next().await["d"]["data"]["options"].take();
    assert_eq!(options, json!([{"type": 3, "name": "whom", "value": "bob"}]));
}

#[tokio::test]
async fn buttons_and_threads_must_be_well_formed() {
    let api = Api::start().await;
    api.bot.receive(Incoming::new(&api.general, &api.alice, "hi"));
    let row = |ids: &str| {
        let button = |id| json!({"type": 2, "style": 1, "label": "Go", "custom_id": id});
        json!([{"type": 1, "components": ids.split(' ').map(button).collect::<Value>()}])
    };
    for (route, body, status) in [
        ("messages", json!({"content": "hi", "components": row("a b")}), 200),
        ("messages", json!({"content": "hi", "components": row("a a")}), 400),
        ("messages", json!({"content": "hi", "components": row("a b c d e f")}), 400),
        ("messages", json!({"content": "hi", "components": row("a"), "flags": 1 << 15}), 400),
        ("threads", json!({"name": "Plans"}), 200),
        ("threads", json!({}), 400),
    ] {
        let path = format!("/channels/{}/{route}", api.general.id);
        assert_eq!(api.post(&path, body.clone()).await.0, status, "{body}");
    }
}
