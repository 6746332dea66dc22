//! The module, linked in memory to a kernel that the test plays.

use std::fs;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::{Stream, stream};
use kite_home::Home;
use kite_protocol::channel::{Chat, ChatType, MessageReceived};
use kite_protocol::event::Published;
use kite_protocol::model::{Complete, Completion, Message, Speech, Usage};
use kite_protocol::session::Turn;
use kite_protocol::tool::{ListTools, Toolbox};
use kite_protocol::{AgentId, Role, RpcError, Timestamp, request};
use kite_sdk::{Client, Link, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_util::sync::PollSender;

/// Noon, UTC.
pub const NOON: Timestamp = 1_800_014_400_000;
const DEADLINE: Duration = Duration::from_secs(20);

#[derive(Serialize, Deserialize)]
struct RoutedComplete(Complete);
request!(RoutedComplete, "model.complete" => Completion);

#[derive(Serialize, Deserialize)]
struct AnyPublish(Value);
request!(AnyPublish, "event.publish" => Published);

pub type Reply = JoinHandle<Result<Option<String>, RpcError>>;

pub struct Rig {
    pub home: Home,
    pub kernel: Client,
    pub calls: mpsc::UnboundedReceiver<Call>,
    pub events: mpsc::UnboundedReceiver<Value>,
    links: [Link; 2],
    folder: TempDir,
}

/// A call to the model, waiting for the test to answer it.
pub struct Call {
    pub request: Complete,
    pub outcome: oneshot::Sender<Result<Completion, RpcError>>,
}

impl Rig {
    pub fn new() -> Self {
        Self::start(TempDir::new().unwrap())
    }

    pub fn with_limits(limits: Value) -> Self {
        let rig = Self::new();
        rig.write("kite.json", &json!({"limits": limits}).to_string());
        rig
    }

    /// Ends the module in the middle of whatever it does, and starts another on its files.
    pub fn restart(self) -> Self {
        drop(self.links);
        Self::start(self.folder)
    }

    fn start(folder: TempDir) -> Self {
        let home = Home::at(folder.path());
        let ((call, calls), (event, events)) =
            (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let kernel_methods = Router::new()
            .method(move |RoutedComplete(request), _| {
                let (outcome, answered) = oneshot::channel();
                call.send(Call { request, outcome }).unwrap();
                async { answered.await.unwrap_or_else(|_| Err(RpcError::unavailable("gone"))) }
            })
            .method(|_: ListTools, _| async { Ok(Toolbox::default()) })
            .method(move |AnyPublish(published), _| {
                let _ = event.send(published);
                async { Ok(Published::default()) }
            });
        let (kernel, module) = (Client::new(), Client::new());
        let methods = kite_conversation::router(home.clone(), folder.path(), module.clone());
        let ((to_module, from_kernel), (to_kernel, from_module)) = (pipe(), pipe());
        let links = [
            kernel.attach(from_module, to_module, kernel_methods),
            module.attach(from_kernel, to_kernel, methods.unwrap()),
        ];
        Self { home, kernel, calls, events, links, folder }
    }

    pub fn write(&self, file: &str, text: &str) {
        let path = self.home.root().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn give(&self, turn: &Turn) -> Reply {
        let (kernel, turn) = (self.kernel.clone(), turn.clone());
        tokio::spawn(async move {
            let answer = tokio::time::timeout(DEADLINE, kernel.call(&turn)).await;
            Ok(answer.expect("the turn ends")?.content)
        })
    }

    pub async fn call(&mut self) -> Call {
        tokio::time::timeout(DEADLINE, self.calls.recv()).await.expect("a model call").unwrap()
    }

    /// A turn that the model answers, at a cost of 15 tokens. Returns what it was asked.
    pub async fn talk(&mut self, turn: &Turn, answer: &str) -> Vec<String> {
        let reply = self.give(turn);
        let asked = self.call().await.answer(answer, 15);
        assert_eq!(reply.await.unwrap().unwrap().as_deref(), Some(answer));
        asked
    }

    /// A turn whose model call fails.
    pub async fn fail(
        &mut self,
        turn: &Turn,
        error: impl Into<RpcError>,
    ) -> Result<Option<String>, RpcError> {
        let reply = self.give(turn);
        self.call().await.outcome.send(Err(error.into())).unwrap();
        reply.await.unwrap()
    }

    /// A turn that must end with no model call.
    pub async fn unasked(&mut self, turn: &Turn) -> Option<String> {
        tokio::select! {
            reply = self.give(turn) => reply.unwrap().unwrap(),
            call = self.calls.recv() => panic!("the model was asked: {:?}", call.unwrap().request),
        }
    }
}

impl Call {
    /// Returns the conversation that was asked about, with the agent's messages marked `> `.
    pub fn answer(self, content: &str, tokens: u64) -> Vec<String> {
        let usage = Usage { input_tokens: tokens, output_tokens: 0 };
        let speech = Speech { content: content.into(), ..Speech::default() };
        self.outcome.send(Ok(Completion { speech, model: "m".into(), usage })).unwrap();
        let shown = |message| match message {
            Message::System { .. } => None,
            Message::User { content, .. } => Some(content),
            other => Some(format!("> {}", other.content())),
        };
        self.request.messages.into_iter().filter_map(shown).collect()
    }
}

fn pipe() -> (PollSender<String>, impl Stream<Item = String>) {
    let (sender, mut receiver) = mpsc::channel(64);
    (PollSender::new(sender), stream::poll_fn(move |context| receiver.poll_recv(context)))
}

/// A member's message in their private chat.
pub fn says(peer: &str, text: &str) -> Turn {
    static TURNS: AtomicU64 = AtomicU64::new(1);
    Turn {
        id: TURNS.fetch_add(1, Ordering::Relaxed).to_string().parse().unwrap(),
        session_id: format!("with-{peer}").parse().unwrap(),
        agent_identity: AgentId::main(),
        peer_identity: peer.parse().unwrap(),
        role: Role::member(),
        message: MessageReceived::new(
            "telegram".parse().unwrap(),
            "1".parse().unwrap(),
            text.into(),
        ),
        received_at: NOON,
        workspace: "/workspace".into(),
        overheard: Vec::new(),
        stopped: false,
    }
}

pub fn as_owner(turn: Turn) -> Turn {
    Turn { role: Role::owner(), ..turn }
}

pub fn in_group(mut turn: Turn) -> Turn {
    turn.message.chat = Some(Chat { kind: ChatType::Group, ..Chat::direct("-1".parse().unwrap()) });
    Turn { session_id: "group".parse().unwrap(), ..turn }
}

pub fn after(seconds: i64, turn: Turn) -> Turn {
    Turn { received_at: NOON + seconds * 1000, ..turn }
}

pub fn stopped(turn: &Turn) -> Turn {
    Turn { stopped: true, ..turn.clone() }
}
