//! Model providers: one server that speaks the chat APIs of OpenAI, Anthropic, Gemini and Ollama.
//!
//! ```no_run
//! # use kite_standins::model::{Model, Provider};
//! # async fn example() {
//! let model = Model::start().await;
//! let hold = model.hold(|request| request.last_user_text().contains("slow"));
//! // Start the client with `model.base_url(Provider::OpenAi)`, `Model::NAME` and `Model::KEY`.
//! let request = hold.held().next().await;
//! assert_eq!(request.last_user_text(), "a slow question");
//! hold.release();
//! # }
//! ```

mod anthropic;
mod dialect;
mod gemini;
mod hold;
mod http;
mod ollama;
mod openai;
mod pictures;
mod reply;
mod request;
mod tools;

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

pub use self::hold::Hold;
pub use self::reply::{Reply, Usage};
pub use self::request::{Message, Provider, Request, Role, Tool};
use crate::Log;
use crate::server::Server;

pub struct Model {
    server: Server,
    service: Arc<Service>,
}

struct Service {
    requests: Log<Request>,
    script: Mutex<Script>,
}

struct Script {
    queued: VecDeque<Reply>,
    standing: Box<dyn FnMut(&Request) -> Reply + Send>,
    usage: Usage,
    holds: Vec<Hold>,
}

impl Model {
    /// The one model that is served.
    pub const NAME: &str = "stand-in";
    /// The one key that is taken.
    pub const KEY: &str = "stand-in-key";
    /// The reasoning, and the signature, that come with tool calls.
    pub const REASONING: &str = "stand-in-reasoning";

    /// Starts a model that answers `echo: <last user message>`.
    pub async fn start() -> Self {
        let script = Mutex::new(Script {
            queued: VecDeque::new(),
            standing: Box::new(Reply::echo),
            usage: Usage { input: 10, output: 5 },
            holds: Vec::new(),
        });
        let service = Arc::new(Service { requests: Log::new("the model's requests"), script });
        Self { server: Server::start(http::routes(service.clone())).await, service }
    }

    /// The counterpart of the provider's own base URL, with no slash at the end.
    pub fn base_url(&self, provider: Provider) -> String {
        let path = match provider {
            Provider::OpenAi | Provider::Anthropic => "/v1",
            Provider::Gemini => "/v1beta",
            Provider::Ollama => "",
        };
        format!("{}{path}", self.server.url())
    }

    /// Every request as it arrives, refused ones included.
    pub fn requests(&self) -> Log<Request> {
        self.service.requests.clone()
    }

    /// Sets how requests are answered from now on.
    pub fn answer_with(&self, script: impl FnMut(&Request) -> Reply + Send + 'static) {
        self.service.script.lock().standing = Box::new(script);
    }

    /// Queues a reply to give once, ahead of the script.
    pub fn answer_next(&self, reply: Reply) {
        self.service.script.lock().queued.push_back(reply);
    }

    /// Sets the token counts that each answer reports. They start as 10 and 5.
    pub fn set_usage(&self, usage: Usage) {
        self.service.script.lock().usage = usage;
    }

    /// Keeps the `chosen` requests waiting until the hold is released.
    pub fn hold(&self, chosen: impl Fn(&Request) -> bool + Send + Sync + 'static) -> Hold {
        let hold = Hold::new(chosen);
        self.service.script.lock().holds.push(hold.clone());
        hold
    }
}

impl Service {
    async fn reply_to(&self, request: &Request) -> (Reply, Usage) {
        let holds = self.script.lock().holds.clone();
        for hold in holds {
            hold.pass(request).await;
        }
        let mut script = self.script.lock();
        let reply = script.queued.pop_front().unwrap_or_else(|| (script.standing)(request));
        (reply, script.usage)
    }
}
