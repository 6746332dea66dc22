//! What each side gets afresh: a home, the stand-ins, and the people who write to its bot.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use kite_standins::model::{Reply, Request};
use kite_standins::telegram::{Bot, Incoming, Sent, User};
use kite_standins::{Model, Telegram};
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;
use tokio::time::timeout;

/// The Telegram ids of the people, each with a private chat.
pub const PEOPLE: Range<i64> = 1001..1021;
/// An owner who says nothing but "hi".
pub const GREETER: i64 = 1000;
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Stage {
    pub telegram: Telegram,
    pub bot: Bot,
    pub model: Model,
    home: TempDir,
}

impl Stage {
    pub async fn new(scratch: &Path) -> Result<Self> {
        let (telegram, model) = tokio::join!(Telegram::start(), Model::start());
        model.answer_with(pong);
        // Not the system's temporary folder, which may be memory, where a commit costs nothing.
        let home = TempDir::with_prefix_in("bench-", scratch)?;
        Ok(Self { bot: telegram.add_bot("bench_bot"), telegram, model, home })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write_json(&self, name: &str, value: &Value) -> Result<()> {
        let path = self.path(name);
        fs::create_dir_all(path.parent().context("a file has a folder")?)?;
        Ok(fs::write(path, format!("{value:#}"))?)
    }

    /// A command that sees this home, and none of the user's settings or keys.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let output = File::options().create(true).append(true).open(self.path("output.log"))?;
        let mut command = Command::new(program);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", self.home.path()).env("TMPDIR", self.home.path());
        command.current_dir(self.home.path());
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        Ok(command)
    }

    /// What the side printed and did last, to explain a failure.
    pub fn last_words(&self) -> String {
        let output = fs::read_to_string(self.path("output.log")).unwrap_or_default();
        let lines: Vec<_> = output.lines().collect();
        let tail = lines[lines.len().saturating_sub(40)..].join("\n");
        let (calls, requests) = (self.bot.calls().latest(), self.model.requests().latest());
        format!("its output ends:\n{tail}\n{calls}\n{requests}")
    }

    /// The size of the request that the first word of a new session causes.
    pub async fn greeting_bytes(&self) -> Result<usize> {
        let requests = self.model.requests();
        let mut later = requests.follow().skip(requests.len()).boxed();
        self.bot.receive(Incoming::private(&User::new(GREETER, "Owner"), "hi"));
        let request = timeout(PATIENCE, later.next()).await.ok().flatten();
        let request = request.filter(|it| !it.tools.is_empty() && !it.raw.contains("ping #"));
        Ok(request.context("\"hi\" caused no request of its own")?.raw.len())
    }

    pub fn people(&self) -> Vec<Person> {
        let person = |id| Person {
            user: User::new(id, &format!("Person {id}")),
            bot: self.bot.clone(),
            replies: self.bot.sent_to(id).follow().boxed(),
            pings: 0,
        };
        PEOPLE.map(person).collect()
    }
}

/// Answers the highest `ping #N` with `pong #N`. The gateway quotes older ones after the newest.
fn pong(request: &Request) -> Reply {
    let pings = request.user_texts().into_iter().flat_map(|text| text.split("ping #").skip(1));
    let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok();
    match pings.filter_map(number).max() {
        Some(number) => Reply::text(format!("pong #{number}")),
        // How a model tells the gateway's heartbeat that there is nothing to do.
        None => Reply::text("NO_REPLY"),
    }
}

pub struct Person {
    user: User,
    bot: Bot,
    replies: BoxStream<'static, Sent>,
    pings: usize,
}

impl Person {
    pub fn ping(&mut self) {
        self.pings += 1;
        self.bot.receive(Incoming::private(&self.user, format!("ping #{}", self.pings)));
    }

    /// When the model's answer to the last ping reached Telegram. Drafts and notices do not count.
    pub async fn pong(&mut self) -> Result<Instant> {
        let expected = format!("pong #{}", self.pings);
        let mut answers =
            (&mut self.replies).filter(|sent| std::future::ready(sent.text == expected));
        let answer = timeout(PATIENCE, answers.next()).await.ok().flatten();
        answer.map(|sent| sent.at).with_context(|| format!("{} got no {expected}", self.user.name))
    }

    pub async fn round_trip(&mut self) -> Result<Duration> {
        let asked = Instant::now();
        self.ping();
        Ok(self.pong().await? - asked)
    }
}
