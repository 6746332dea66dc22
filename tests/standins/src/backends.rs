//! The servers behind two tool plugins: Graphiti, and Ollama's web search.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::server::Server;

/// Takes each message for one fact, and finds those that share a word with a query.
pub struct Graphiti(Server);

/// Each with its group.
type Facts = Arc<Mutex<Vec<(String, String)>>>;

#[derive(Deserialize)]
struct AddMessages {
    group_id: String,
    messages: Vec<Episode>,
}

#[derive(Deserialize)]
struct Episode {
    content: String,
    #[serde(rename = "role_type")]
    _role: Speaker,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Speaker {
    User,
    Assistant,
    System,
}

#[derive(Deserialize)]
struct Search {
    query: String,
    group_ids: Vec<String>,
    max_facts: usize,
}

impl Graphiti {
    pub async fn start() -> Self {
        let routes = Router::new()
            .route("/healthcheck", get(async || Json(json!({ "status": "healthy" }))))
            .route("/messages", post(add_messages))
            .route("/search", post(search));
        Self(Server::start(routes.with_state(Facts::default())).await)
    }

    pub fn url(&self) -> String {
        self.0.url()
    }
}

async fn add_messages(
    State(facts): State<Facts>,
    Json(AddMessages { group_id, messages }): Json<AddMessages>,
) -> (StatusCode, Json<Value>) {
    facts.lock().extend(messages.into_iter().map(|it| (group_id.clone(), it.content)));
    (StatusCode::ACCEPTED, Json(json!({ "success": true, "message": "queued" })))
}

async fn search(State(facts): State<Facts>, Json(search): Json<Search>) -> Json<Value> {
    let is_found = |(group, fact): &&(String, String)| {
        let mut words = search.query.split_whitespace();
        search.group_ids.contains(group) && words.any(|word| fact.split(' ').any(|it| it == word))
    };
    let facts = facts.lock();
    let found = facts.iter().filter(is_found).take(search.max_facts);
    let found = found.map(|(_, fact)| json!({ "uuid": fact, "name": "STATES", "fact": fact }));
    Json(json!({ "facts": found.collect::<Value>() }))
}

/// Answers each query, and each address, with a page that quotes it.
pub struct OllamaWeb(Server);

impl OllamaWeb {
    pub async fn start() -> Self {
        Self(Server::start(Router::new().route("/api/experimental/{method}", post(web))).await)
    }

    pub fn url(&self) -> String {
        self.0.url()
    }
}

async fn web(
    Path(method): Path<String>,
    Json(body): Json<Value>,
) -> Result<Json<Value>, StatusCode> {
    let page = |key: &str| {
        let asked =
            body[key].as_str().filter(|it| !it.is_empty()).ok_or(StatusCode::BAD_REQUEST)?;
        Ok(
            json!({ "title": format!("About {asked}"), "url": "https://example.org", "content": "" }),
        )
    };
    match method.as_str() {
        "web_search" => page("query").map(|page| Json(json!({ "results": [page] }))),
        "web_fetch" => page("url").map(Json),
        _ => Err(StatusCode::NOT_FOUND),
    }
}
