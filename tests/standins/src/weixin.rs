//! WeChat's iLink bot API: a log-in by QR code, and a private chat with whoever scanned it.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::observed::Observed;
use crate::server::Server;
use crate::{Log, Proxy};

const HOST: &str = "ilinkai.weixin.qq.com";
const CODE: &str = "stand-in-code";
const TOKEN: &str = "stand-in-bot-token";
/// What it answers to a token that is not, or no longer, good.
const SESSION_OVER: i32 = -14;

pub struct Weixin {
    service: Arc<Service>,
    _server: Server,
}

struct Service {
    is_scanned: Observed<bool>,
    received: Observed<Vec<Value>>,
    sent: Log<String>,
}

impl Weixin {
    /// The person who scans the code.
    pub const USER: &str = "o9cq80alice@im.wechat";
    /// What the code says.
    pub const LINK: &str = "https://liteapp.weixin.qq.com/q/stand-in";

    /// Starts it behind the proxy, under its own host name.
    pub async fn start(proxy: &Proxy) -> Self {
        let service = Arc::new(Service {
            is_scanned: Observed::new(false),
            received: Observed::new(Vec::new()),
            sent: Log::new("what the bot sent on WeChat"),
        });
        let code = async || Json(json!({ "qrcode": CODE, "qrcode_img_content": Self::LINK }));
        let routes = Router::new()
            .route("/ilink/bot/get_bot_qrcode", post(code))
            .route("/ilink/bot/get_qrcode_status", get(await_scan))
            .route("/ilink/bot/{*method}", post(call));
        let server = Server::start(routes.with_state(service.clone())).await;
        proxy.serve(HOST, &server.url());
        Self { service, _server: server }
    }

    pub fn scan(&self) {
        self.service.is_scanned.update(|it| *it = true);
    }

    pub fn receive(&self, text: &str) {
        self.service.received.update(|all| {
            all.push(json!({
                "message_id": all.len() + 1, "from_user_id": Self::USER, "message_type": 1,
                "context_token": format!("context-{}", all.len()),
                "item_list": [{ "type": 1, "text_item": { "text": text } }],
            }));
        });
    }

    pub fn sent(&self) -> Log<String> {
        self.service.sent.clone()
    }
}

async fn await_scan(
    State(service): State<Arc<Service>>,
    Query(query): Query<HashMap<String, String>>,
) -> Json<Value> {
    if query.get("qrcode").is_none_or(|code| code != CODE) {
        return Json(json!({ "status": "expired" }));
    }
    service.is_scanned.when(|is_scanned| is_scanned.then_some(())).await;
    Json(json!({
        "status": "confirmed", "bot_token": TOKEN, "baseurl": format!("https://{HOST}"),
        "ilink_bot_id": "b07b07@im.bot", "ilink_user_id": Weixin::USER,
    }))
}

async fn call(
    State(service): State<Arc<Service>>,
    Path(method): Path<String>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Json<Value> {
    if headers.get(AUTHORIZATION).is_none_or(|given| *given != format!("Bearer {TOKEN}")) {
        return Json(json!({ "ret": SESSION_OVER, "errmsg": "session timeout" }));
    }
    Json(match method.as_str() {
        "getupdates" => {
            let seen = body["get_updates_buf"].as_str().and_then(|it| it.parse().ok()).unwrap_or(0);
            let news = |all: &mut Vec<Value>| {
                let news = all.get(seen..).filter(|news| !news.is_empty())?;
                Some(json!({ "ret": 0, "msgs": news, "get_updates_buf": all.len().to_string() }))
            };
            service.received.when(news).await
        }
        "sendmessage" => send(&service, &body["msg"]),
        "getconfig" | "msg/notifystart" | "msg/notifystop" => json!({ "ret": 0 }),
        _ => json!({ "ret": -1, "errmsg": "no such method" }),
    })
}

/// The bot may speak only with the token of a message that it got.
fn send(service: &Service, message: &Value) -> Value {
    let is_answer = |it: &Value| {
        it["context_token"] == message["context_token"]
            && it["from_user_id"] == message["to_user_id"]
    };
    match message["item_list"][0]["text_item"]["text"].as_str() {
        Some(text) if service.received.read(|all| all.iter().any(is_answer)) => {
            service.sent.push(text.into());
            json!({ "ret": 0 })
        }
        _ => json!({ "ret": -2, "errmsg": "invalid argument" }),
    }
}
