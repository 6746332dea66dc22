//! `kite chat`: the terminal as a channel.

mod prompt;

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kite_home::{Home, Profile};
use kite_protocol::channel::{Deliver, Delivered, MessageReceived};
use kite_protocol::launcher::GetKernelStatus;
use kite_protocol::oversight::Question;
use kite_protocol::registry::{Deregister, Registration};
use kite_protocol::session::TurnCompleted;
use kite_protocol::{AgentId, ChannelId, PlatformId};
use kite_sdk::Router;
use tokio::sync::mpsc;
use tokio::time::sleep;

use self::prompt::{Prompt, Typed};
use crate::connection::Connection;
use crate::output::{aside, say};

/// How long an answer may take before the reason is looked for.
const SLOW: Duration = Duration::from_secs(5);

pub async fn run(home: &Home, agent: Option<AgentId>) -> Result<()> {
    if let Some(agent) = &agent {
        Profile::load(home, agent)?;
    }
    let mut chat = Chat::open(home, agent).await?;
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        converse(&mut chat).await?;
    } else {
        answer_lines(&mut chat).await?;
    }
    // Once this is answered, the kernel has also heard that the last reply arrived.
    chat.kite.call(&Deregister::default()).await?;
    Ok(())
}

/// The prompt stays open during a turn, so that a command need not wait for it.
async fn converse(chat: &mut Chat) -> Result<()> {
    aside("Send /help for the commands. Ctrl-C stops an answer, and Ctrl-D leaves.");
    let mut prompt = Prompt::open()?;
    loop {
        tokio::select! {
            heard = chat.hear() => if let Some(Heard::Answer(text) | Heard::Other(text)) = heard? {
                prompt.print(&text)?;
            },
            typed = prompt.next() => match typed? {
                Typed::Line(line) => chat.send(line).await?,
                Typed::Interrupt if chat.is_waiting() => chat.send("/stop".into()).await?,
                Typed::Interrupt | Typed::End => return Ok(()),
            },
        }
    }
}

/// Each line of stdin is a message, and stdout holds only the answers.
async fn answer_lines(chat: &mut Chat) -> Result<()> {
    let (sender, mut lines) = mpsc::channel(1);
    std::thread::spawn(move || io::stdin().lines().try_for_each(|line| sender.blocking_send(line)));
    loop {
        tokio::select! {
            heard = chat.hear() => match heard? {
                Some(Heard::Answer(text)) => say(text),
                Some(Heard::Other(text)) => aside(text),
                None => {}
            },
            line = lines.recv(), if !chat.is_waiting() => match line {
                Some(line) => chat.send(line.context("cannot read stdin")?).await?,
                None => return Ok(()),
            },
        }
    }
}

enum Heard {
    Answer(String),
    /// A message that answers nothing sent from here, or the reason for a delay.
    Other(String),
}

struct Chat {
    kite: Connection,
    agent: Option<AgentId>,
    /// Each has the message that it settles, and its text unless the turn ended in silence.
    replies: mpsc::UnboundedReceiver<(Option<PlatformId>, Option<String>)>,
    unanswered: HashSet<PlatformId>,
    told: HashSet<String>,
}

impl Chat {
    async fn open(home: &Home, agent: Option<AgentId>) -> Result<Self> {
        let (sender, replies) = mpsc::unbounded_channel();
        let (silences, questions) = (sender.clone(), sender.clone());
        let router = Router::new()
            .method(move |Deliver { answers, content, .. }, _| {
                let sender = sender.clone();
                async move {
                    let _ = sender.send((answers, Some(content)));
                    Ok(Delivered::default())
                }
            })
            .event(move |question: Question, _| {
                drop(questions.send((None, Some(question.in_chat()))))
            })
            .event(move |TurnCompleted { message_id, replied, .. }, _| {
                if !replied {
                    let _ = silences.send((message_id, None));
                }
            });
        let kite = Connection::with_router(home, router).await?;
        kite.call(&Registration { channels: vec![ChannelId::cli()], ..Default::default() }).await?;
        Ok(Self { kite, agent, replies, unanswered: HashSet::new(), told: HashSet::new() })
    }

    fn is_waiting(&self) -> bool {
        !self.unanswered.is_empty()
    }

    async fn send(&mut self, content: String) -> Result<()> {
        if content.trim().is_empty() {
            return Ok(());
        }
        let id: PlatformId = format!("{:016x}", rand::random::<u64>()).parse()?;
        let message = MessageReceived {
            account: Some(self.kite.id.as_str().parse()?),
            message_id: Some(id.clone()),
            agent: self.agent.clone(),
            ..MessageReceived::new(ChannelId::cli(), "terminal".parse()?, content)
        };
        self.kite.publish(&message).await?;
        self.unanswered.insert(id);
        Ok(())
    }

    async fn hear(&mut self) -> Result<Option<Heard>> {
        let is_waiting = self.is_waiting();
        tokio::select! {
            biased;
            Some((settled, text)) = self.replies.recv() => {
                let is_answer = settled.is_some_and(|id| self.unanswered.remove(&id));
                Ok(text.map(if is_answer { Heard::Answer } else { Heard::Other }))
            }
            () = self.kite.disconnected() => {
                bail!("Kite has stopped or restarted. Answers that are due come in the next chat")
            }
            () = sleep(SLOW), if is_waiting => {
                let problems = self.kite.call(&GetKernelStatus {}).await?.problems;
                Ok(problems.into_iter().find(|it| self.told.insert(it.clone())).map(Heard::Other))
            }
        }
    }
}
