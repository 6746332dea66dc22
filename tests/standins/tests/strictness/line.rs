use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine};
use kite_standins::line::{Incoming, User};
use kite_standins::{Line, Log, Proxy};
use reqwest::{Client, RequestBuilder};
use ring::hmac;
use serde_json::{Value, json};

use crate::proxy::client_of;
use crate::{outcome, webhook};

struct Api {
    line: Line,
    client: Client,
    alice: User,
    /// Those that the webhook got with a good signature.
    events: Log<Value>,
    _proxy: Proxy,
}

impl Api {
    async fn start() -> Self {
        let (proxy, events) = (Proxy::start().await, Log::new("the events"));
        let (line, heard) = (Line::start(&proxy).await, events.clone());
        let hear = async move |headers: HeaderMap, body: String| {
            let key = hmac::Key::new(hmac::HMAC_SHA256, Line::SECRET.as_bytes());
            let signature = BASE64_STANDARD.decode(&headers["x-line-signature"]).expect("base64");
            if hmac::verify(&key, body.as_bytes(), &signature).is_ok() {
                heard
                    .push(serde_json::from_str::<Value>(&body).expect("JSON")["events"][0].clone());
            }
        };
        line.set_webhook(&webhook(axum::routing::post(hear)).await);
        Self {
            line,
            client: client_of(&proxy),
            alice: User::new(1, "Alice"),
            events,
            _proxy: proxy,
        }
    }

    async fn event(&self, message: Incoming) -> Value {
        assert_eq!(self.line.receive(message).await, Some(200));
        self.events.next().await
    }

    fn send(&self, how: &str, mut body: Value, text: &str) -> RequestBuilder {
        body["messages"] = json!([{"type": "text", "text": text}]);
        let request = self.client.post(format!("https://api.line.me/v2/bot/message/{how}"));
        request.bearer_auth(Line::TOKEN).json(&body)
    }
}

#[tokio::test]
async fn events_are_signed_and_count_text_in_utf16() {
    let api = Api::start().await;
    api.line.receive_signed_with("another", Incoming::private(&api.alice, "forged")).await;
    let event = api.event(Incoming::group(&api.alice, "😀 @Kite")).await;
    assert_eq!(event["message"]["mention"]["mentionees"][0]["index"], 3);

    api.line.redeliver().await;
    let again = api.events.next().await;
    assert_eq!(again["webhookEventId"], event["webhookEventId"]);
    assert_eq!(again["deliveryContext"]["isRedelivery"], true);
}

#[tokio::test]
async fn a_reply_token_works_once_and_not_for_long() {
    let api = Api::start().await;
    let reply = async |event: &Value| {
        outcome(api.send("reply", json!({"replyToken": event["replyToken"]}), "hi")).await.0
    };
    let first = api.event(Incoming::private(&api.alice, "one")).await;
    let second = api.event(Incoming::private(&api.alice, "two")).await;
    assert_eq!((reply(&first).await, reply(&first).await), (200, 400));
    api.line.expire_reply_tokens();
    assert_eq!(reply(&second).await, 400);
    assert_eq!(api.line.sent().len(), 1);
}

#[tokio::test]
async fn a_push_needs_an_exact_id_and_a_text_that_fits_and_is_not_repeated() {
    let api = Api::start().await;
    api.line.befriend(&api.alice);
    let push = |to: &str, text: &str| api.send("push", json!({"to": to}), text);
    let id = &api.alice.id;
    for refused in [push(&id.to_lowercase(), "hi"), push(id, ""), push(id, &"😀".repeat(2501))] {
        assert_eq!(outcome(refused).await.0, 400);
    }
    for status in [200, 409] {
        assert_eq!(outcome(push(id, "hi").header("x-line-retry-key", "k")).await.0, status);
    }
    assert_eq!(api.line.sent().len(), 1);
}

#[tokio::test]
async fn content_needs_the_token_and_the_data_host() {
    let api = Api::start().await;
    let event = api.event(Incoming::picture(&api.alice, "png")).await;
    let id = event["message"]["id"].as_str().unwrap();
    let get = |host: &str, token: &str| {
        let url = format!("https://{host}.line.me/v2/bot/message/{id}/content");
        outcome(api.client.get(url).bearer_auth(token))
    };
    assert_eq!(get("api-data", Line::TOKEN).await, (200, json!("png")));
    assert_eq!((get("api", Line::TOKEN).await.0, get("api-data", "wrong").await.0), (404, 401));
}
