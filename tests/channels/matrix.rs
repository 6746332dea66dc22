//! `@openclaw/matrix`, with Synapse.

use kite_harness::eventually;
use kite_standins::http_client;
use reqwest::Method;
use serde_json::{Value, json};

use crate::round_trip::{self, Chat, Heard, Platform};
use crate::servers::Server;
use crate::stage::Stage;

const BOT: &str = "@kite:kite.test";

#[tokio::test]
async fn matrix_works() {
    let (mut stage, server) = tokio::join!(Stage::new(), Server::synapse());
    stage.kite.install(&["@openclaw/matrix@2026.9.6"]).await;
    let bot = User::register(&server, "kite").await;
    // The plugin looks for settings under the server's name.
    stage.proxy.serve("kite.test", &bot.homeserver);
    stage.configure(json!({ "matrix": {
        "homeserver": bot.homeserver,
        "accessToken": bot.token,
        "autoJoin": "always",
        "network": { "dangerouslyAllowPrivateNetwork": true },
    } }));
    stage.kite.add_peer("matrix:@alice:kite.test", "alice", "owner").await;
    stage.start().await;

    let matrix = Matrix::invite_bot(&server).await;
    round_trip::holds(&mut stage, &matrix).await;
    round_trip::a_message_waits_while_kite_is_down(&mut stage, &matrix).await;
}

#[tokio::test]
async fn the_one_bundled_in_clawdbot_works() {
    let (mut stage, server) = tokio::join!(Stage::for_clawdbot(), Server::synapse());
    let bot = User::register(&server, "kite").await;
    stage
        .configure(json!({ "matrix": { "homeserver": bot.homeserver, "accessToken": bot.token } }));
    stage.kite.add_peer("matrix:@alice:kite.test", "alice", "owner").await;
    stage.start().await;
    round_trip::holds(&mut stage, &Matrix::invite_bot(&server).await).await;
}

struct Matrix {
    /// Each chat's speaker and room.
    rooms: Vec<(Chat, User, String)>,
    heard: Heard,
}

impl Matrix {
    async fn invite_bot(server: &Server) -> Self {
        let (alice, bob) =
            (User::register(server, "alice").await, User::register(server, "bob").await);
        let private =
            json!({ "is_direct": true, "preset": "trusted_private_chat", "invite": [BOT] });
        // The plugin takes any room of two for a private chat.
        let group = json!({ "name": "General", "invite": [BOT, "@bob:kite.test"] });
        let mut matrix = Self { rooms: Vec::new(), heard: Heard::new() };
        for (chat, user, settings) in [
            (Chat::Owner, &alice, &private),
            (Chat::Stranger, &bob, &private),
            (Chat::Group, &alice, &group),
        ] {
            let room = user.call(Method::POST, "createRoom", settings).await;
            let room = room["room_id"].as_str().unwrap().to_owned();
            if chat == Chat::Group {
                bob.call(Method::POST, &format!("join/{room}"), &json!({})).await;
            }
            user.wait_for_bot_in(&room).await;
            tokio::spawn(user.clone().listen(room.clone(), chat, matrix.heard.clone()));
            matrix.rooms.push((chat, user.clone(), room));
        }
        matrix
    }
}

impl Platform for Matrix {
    fn mention(&self) -> String {
        BOT.into()
    }

    async fn say(&self, chat: Chat, text: &str) {
        let (_, user, room) = self.rooms.iter().find(|(it, ..)| *it == chat).unwrap();
        let mentions = json!({ "user_ids": Vec::from_iter(text.contains(BOT).then_some(BOT)) });
        let message = json!({ "msgtype": "m.text", "body": text, "m.mentions": mentions });
        let path = format!("rooms/{room}/send/m.room.message/{}", rand::random::<u64>());
        user.call(Method::PUT, &path, &message).await;
    }

    fn heard(&self) -> &Heard {
        &self.heard
    }
}

#[derive(Clone)]
struct User {
    homeserver: String,
    token: String,
    client: reqwest::Client,
}

impl User {
    async fn register(server: &Server, name: &str) -> Self {
        let (homeserver, client) = (format!("http://127.0.0.1:{}", server.port), http_client());
        let guest = Self { homeserver, token: String::new(), client: client.build().unwrap() };
        let form =
            json!({ "username": name, "password": name, "auth": { "type": "m.login.dummy" } });
        let account = guest.call(Method::POST, "register", &form).await;
        Self { token: account["access_token"].as_str().unwrap().into(), ..guest }
    }

    async fn wait_for_bot_in(&self, room: &str) {
        let path = format!("rooms/{room}/joined_members");
        eventually(async || {
            let members = self.call(Method::GET, &path, &json!({})).await;
            members["joined"].get(BOT).map(drop).ok_or(members)
        })
        .await;
    }

    /// Passes on what the bot says in a room, until the server is gone.
    async fn listen(self, room: String, chat: Chat, heard: Heard) {
        let mut path = "sync".to_owned();
        while let Ok(news) = self.try_call(Method::GET, &path, &json!({})).await {
            let events = news["rooms"]["join"][&room]["timeline"]["events"].as_array();
            let said = events.into_iter().flatten().filter(|event| event["sender"] == BOT);
            for text in said.filter_map(|event| event["content"]["body"].as_str()) {
                heard.of(chat).push(text.into());
            }
            path = format!("sync?timeout=10000&since={}", news["next_batch"].as_str().unwrap());
        }
    }

    async fn call(&self, method: Method, path: &str, body: &Value) -> Value {
        self.try_call(method, path, body).await.unwrap()
    }

    async fn try_call(&self, method: Method, path: &str, body: &Value) -> reqwest::Result<Value> {
        let mut request =
            self.client.request(method, format!("{}/_matrix/client/v3/{path}", self.homeserver));
        if !self.token.is_empty() {
            request = request.bearer_auth(&self.token);
        }
        request.json(body).send().await?.error_for_status()?.json().await
    }
}
