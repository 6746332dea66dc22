use futures_util::{SinkExt, StreamExt};
use kite_standins::slack::{Incoming, User};
use kite_standins::{DEADLINE, Fault, Proxy, Slack};
use reqwest::{Client, StatusCode, Upgraded};
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::outcome;
use crate::proxy::client_of;

struct Api {
    slack: Slack,
    client: Client,
    alice: User,
    _proxy: Proxy,
}

struct Socket(WebSocketStream<Upgraded>);

impl Api {
    async fn start() -> Self {
        let (proxy, alice) = (Proxy::start().await, User::new("UALICE", "alice"));
        Self { slack: Slack::start(&proxy).await, client: client_of(&proxy), alice, _proxy: proxy }
    }

    async fn call_with(&self, token: &str, method: &str, params: Value) -> (u16, Value) {
        let request = self.client.post(format!("https://slack.com/api/{method}"));
        outcome(request.bearer_auth(token).json(&params)).await
    }

    /// A call about the general channel, unless `params` names another.
    async fn call(&self, method: &str, mut params: Value) -> Value {
        params["channel"] = params.get("channel").cloned().unwrap_or(Slack::GENERAL.into());
        self.call_with(Slack::BOT_TOKEN, method, params).await.1
    }

    async fn socket_url(&self) -> String {
        let (_, opened) =
            self.call_with(Slack::APP_TOKEN, "apps.connections.open", json!({})).await;
        opened["url"].as_str().expect("an address").replace("wss:", "https:")
    }

    async fn connect(&self, url: &str) -> Result<Socket, StatusCode> {
        let request = (self.client.get(url))
            .header("connection", "upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-version", "13")
            .header("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA==");
        let response = request.send().await.expect("an answer");
        let status = response.status();
        let stream = response.upgrade().await.or(Err(status))?;
        let mut socket = Socket(WebSocketStream::from_raw_socket(stream, Role::Client, None).await);
        assert_eq!(socket.next().await["type"], "hello");
        Ok(socket)
    }
}

impl Socket {
    async fn next(&mut self) -> Value {
        let frame = timeout(DEADLINE, self.0.next()).await.expect("a frame in time");
        let frame = frame.expect("an open socket").expect("a frame");
        serde_json::from_slice(&frame.into_data()).expect("JSON")
    }

    async fn acknowledge(&mut self, envelope: &Value) {
        let frame = json!({"envelope_id": envelope["envelope_id"]}).to_string();
        self.0.send(Message::text(frame)).await.expect("an open socket");
    }
}

#[tokio::test]
async fn each_token_is_good_for_its_own_methods() {
    let api = Api::start().await;
    for (token, method, error) in [
        ("xoxb-wrong", "auth.test", "invalid_auth"),
        (Slack::APP_TOKEN, "auth.test", "not_allowed_token_type"),
        (Slack::BOT_TOKEN, "apps.connections.open", "not_allowed_token_type"),
        (Slack::BOT_TOKEN, "chat.shout", "unknown_method"),
    ] {
        let refusal = (200, json!({"ok": false, "error": error}));
        assert_eq!(api.call_with(token, method, json!({})).await, refusal);
    }
    assert_eq!(api.slack.unknown_calls().len(), 1);
}

#[tokio::test]
async fn an_event_is_offered_until_it_is_acknowledged() {
    let api = Api::start().await;
    api.slack.receive(Incoming::private(&api.alice, "hi"));
    let url = api.socket_url().await;
    let first = api.connect(&url).await.unwrap().next().await;
    assert_eq!(api.connect(&url).await.err(), Some(StatusCode::UNAUTHORIZED));

    let mut socket = api.connect(&api.socket_url().await).await.unwrap();
    let again = socket.next().await;
    assert_eq!((&again["payload"], &again["retry_attempt"]), (&first["payload"], &json!(1)));
    socket.acknowledge(&again).await;
    api.slack.wait_until_acknowledged().await;

    api.slack.receive(Incoming::general(&api.alice, format!("{} hi", Slack::mention())));
    for kind in ["app_mention", "message"] {
        assert_eq!(socket.next().await["payload"]["event"]["type"], kind);
    }
    api.slack.refresh_connections();
    assert_eq!(socket.next().await["type"], "disconnect");
}

#[tokio::test]
async fn what_slack_would_not_do_to_a_message_is_refused() {
    let api = Api::start().await;
    let hers = api.slack.receive(Incoming::general(&api.alice, "hers"));
    let own = api.call("chat.postMessage", json!({"text": "own"})).await["ts"].clone();
    let eyes = json!({"timestamp": hers, "name": "eyes"});
    for (method, params, error) in [
        ("chat.postMessage", json!({}), Some("no_text")),
        ("chat.postMessage", json!({"text": "a", "channel": "CNONE"}), Some("channel_not_found")),
        ("chat.postMessage", json!({"text": "a", "thread_ts": "1.0"}), Some("thread_not_found")),
        ("chat.postMessage", json!({"blocks": [{}]}), Some("invalid_blocks")),
        ("chat.update", json!({"ts": hers, "text": "a"}), Some("cant_update_message")),
        ("chat.update", json!({"ts": own, "text": "a".repeat(4001)}), Some("msg_too_long")),
        ("chat.update", json!({"ts": own, "text": "a"}), None),
        ("chat.delete", json!({"ts": hers}), Some("cant_delete_message")),
        ("chat.delete", json!({"ts": own}), None),
        ("chat.delete", json!({"ts": own}), Some("message_not_found")),
        ("reactions.add", json!({"timestamp": hers, "name": "👀"}), Some("invalid_name")),
        ("reactions.remove", eyes.clone(), Some("no_reaction")),
        ("reactions.add", eyes.clone(), None),
        ("reactions.add", eyes.clone(), Some("already_reacted")),
        ("pins.remove", eyes.clone(), Some("no_pin")),
        ("pins.add", eyes.clone(), None),
        ("pins.add", eyes, Some("already_pinned")),
    ] {
        assert_eq!(api.call(method, params).await["error"].as_str(), error, "{method}");
    }
    let pins = api.call("pins.list", json!({})).await;
    assert_eq!(pins["items"][0]["message"]["reactions"][0]["name"], "eyes");

    api.slack.fail(Fault::rate_limit(3));
    assert_eq!(api.call_with(Slack::BOT_TOKEN, "chat.postMessage", json!({})).await.0, 429);
}

#[tokio::test]
async fn history_comes_in_pages_and_leaves_threads_out() {
    let api = Api::start().await;
    let [first, ..] =
        ["a", "b", "c"].map(|it| api.slack.receive(Incoming::general(&api.alice, it)));
    api.slack.receive(Incoming::general(&api.alice, "d").in_thread(&first));
    let texts = |page: &Value| -> String {
        page["messages"].as_array().unwrap().iter().filter_map(|it| it["text"].as_str()).collect()
    };

    let page = api.call("conversations.history", json!({"limit": 2})).await;
    let cursor = &page["response_metadata"]["next_cursor"];
    let rest = api.call("conversations.history", json!({"cursor": cursor})).await;
    let later = api.call("conversations.history", json!({"oldest": first})).await;
    let thread = api.call("conversations.replies", json!({"ts": first})).await;
    assert_eq!([&page, &rest, &later, &thread].map(texts), ["cb", "a", "cb", "ad"]);
}

#[tokio::test]
async fn a_file_is_uploaded_in_three_steps_and_read_with_the_token() {
    let api = Api::start().await;
    let slot = json!({"filename": "a.txt", "length": 3});
    let slot = api.call("files.getUploadURLExternal", slot).await;
    let share = json!({"files": [{"id": slot["file_id"]}], "channel_id": Slack::GENERAL});
    let complete = || api.call("files.completeUploadExternal", share.clone());
    assert_eq!(complete().await["error"], "file_not_found");

    let upload = |body| outcome(api.client.post(slot["upload_url"].as_str().unwrap()).body(body));
    assert_eq!((upload("four").await.0, upload("abc").await.0), (400, 200));
    let shared = complete().await;
    assert_eq!(api.slack.sent().next().await.files[0].bytes, "abc");

    let download = || api.client.get(shared["files"][0]["url_private"].as_str().unwrap());
    assert_eq!(outcome(download().bearer_auth(Slack::BOT_TOKEN)).await.1, "abc");
    assert_ne!(outcome(download()).await.1, "abc");
}
