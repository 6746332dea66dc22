//! One Node process, and the private pipe to it.
//!
//! The child stays in its manager's process group, so whoever ends the group ends it too. It also
//! exits by itself when the pipe closes, which covers a manager that was killed.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use command_fds::{CommandFdExt, FdMapping};
use futures_util::future::ready;
use futures_util::{Stream, StreamExt};
use kite_home::Variables;
use kite_sdk::protocol::request;
use kite_sdk::protocol::rpc::MAX_FRAME_BYTES;
use kite_sdk::{Client, Link, Router};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncRead;
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead, FramedWrite, LinesCodec};

use crate::{Host, Secrets, proxy};

const PIPE_DESCRIPTOR: RawFd = 3;
const LOCK_DESCRIPTOR: RawFd = 4;
const EXIT_GRACE: Duration = Duration::from_secs(2);
const PING_PERIOD: Duration = Duration::from_secs(5);
/// Loading the host's code takes seconds, in which nothing else runs.
const LONGEST_FREEZE: Duration = Duration::from_secs(25);
const LOCK_RETRY: Duration = Duration::from_millis(25);

/// A third less memory, for a little more processor time.
const V8_FLAGS: [&str; 2] = ["--max-semi-space-size=1", "--optimize-for-size"];

/// All that Node inherits, beside the network's variables. The kernel's token and the models' keys
/// are not among it.
const INHERITED: [&str; 3] = ["LANG", "PATH", "TZ"];

/// A file lock that children inherit: it is free only once its taker and all of them are gone.
pub struct FamilyLock(File);

impl FamilyLock {
    /// Calls `waiting` for as long as others hold it.
    pub async fn acquire(path: &Path, waiting: impl Fn()) -> io::Result<Self> {
        let file = File::create(path)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::WouldBlock) => waiting(),
                Err(error) => return Err(error.into()),
            }
            tokio::time::sleep(LOCK_RETRY).await;
        }
    }
}

/// How to start a Node process.
pub struct NodeCommand<'a> {
    pub host: &'a Host,
    pub cache: &'a Path,
    pub script: &'a Path,
    /// Its working folder and its home, and the only place where it should write.
    pub state: &'a Path,
    /// Where the inherited variables are read from.
    pub variables: &'a Variables,
    pub env: &'a BTreeMap<String, String>,
    pub secrets: &'a Secrets,
    pub lock: Option<&'a FamilyLock>,
}

impl NodeCommand<'_> {
    /// Starts the process, whose calls `router` answers.
    pub fn spawn(&self, router: Router) -> Result<NodeProcess> {
        let (ours, theirs) = UnixStream::pair()?;
        let (output, printed) = io::pipe()?;
        let child = (self.command(theirs.into(), printed)?.spawn())
            .with_context(|| format!("cannot run {}", self.host.node().display()))?;

        ours.set_nonblocking(true)?;
        let (incoming, outgoing) = tokio::net::UnixStream::from_std(ours)?.into_split();
        let client = Client::new();
        let link =
            client.attach(lines(incoming), FramedWrite::new(outgoing, LinesCodec::new()), router);

        let output = tokio::net::unix::pipe::Receiver::from_owned_fd(output.into())?;
        let secrets = self.secrets.clone();
        let logger = tokio::spawn(lines(output).for_each(move |line| {
            tracing::info!("{}", secrets.mask(&line));
            ready(())
        }));
        Ok(NodeProcess { child, client, link, logger })
    }

    fn command(&self, pipe: OwnedFd, output: io::PipeWriter) -> Result<Command> {
        let temporary = self.state.join("tmp");
        std::fs::create_dir_all(&temporary)
            .with_context(|| format!("cannot create {}", temporary.display()))?;

        let mut descriptors = vec![FdMapping { parent_fd: pipe, child_fd: PIPE_DESCRIPTOR }];
        if let Some(FamilyLock(file)) = self.lock {
            let parent_fd = file.try_clone()?.into();
            descriptors.push(FdMapping { parent_fd, child_fd: LOCK_DESCRIPTOR });
        }
        let mut inherited = self.variables.among(&INHERITED);
        inherited.extend(self.variables.network());

        let mut command = Command::new(self.host.node());
        command
            .args(V8_FLAGS)
            .current_dir(self.state)
            .env_clear()
            .envs(inherited)
            .env("HOME", self.state)
            // Plugins read the one that they know, whichever host they run on.
            .env("OPENCLAW_STATE_DIR", self.state)
            .env("CLAWDBOT_STATE_DIR", self.state)
            .env("TMPDIR", temporary)
            .env("NODE_COMPILE_CACHE", self.cache.join("compiled"))
            .env("NO_COLOR", "1")
            .envs(self.env)
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .kill_on_drop(true)
            .fd_mappings(descriptors)?;
        proxy::apply(&mut command, self.host, self.cache)?;
        command.arg(self.script);
        Ok(command)
    }
}

#[derive(Serialize, Deserialize)]
struct Ping {}
request!(Ping, "ping" => ());

/// A running Node process. Dropping it kills it.
pub struct NodeProcess {
    child: Child,
    client: Client,
    link: Link,
    logger: JoinHandle<()>,
}

impl NodeProcess {
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// Waits until the process has died, or can no longer be spoken to.
    pub async fn lost(&self) {
        self.link.closed().await;
    }

    /// Whether Node's event loop fails to turn within `limit`.
    pub async fn is_silent_for(&self, limit: Duration) -> bool {
        timeout(limit, self.client.call(&Ping {})).await.is_err()
    }

    /// Waits until a plugin has kept the others waiting for too long.
    pub async fn frozen(&self) {
        while !self.is_silent_for(LONGEST_FREEZE).await {
            tokio::time::sleep(PING_PERIOD).await;
        }
    }

    /// Closes the pipe, kills the process if that does not end it, and says how it ended.
    pub async fn stop(self) -> String {
        let Self { mut child, link, logger, .. } = self;
        drop(link);
        if timeout(EXIT_GRACE, child.wait()).await.is_err() {
            // An error means that it has just exited after all.
            let _ = child.start_kill();
        }
        let ending = child.wait().await;
        // Its last words belong in the log. A grandchild may keep the output open, hence the limit.
        let _ = timeout(EXIT_GRACE, logger).await;
        ending.map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

/// What a process prints, whatever its encoding.
pub fn lines(source: impl AsyncRead) -> impl Stream<Item = String> {
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_FRAME_BYTES);
    FramedRead::new(source, codec)
        .filter_map(|line| ready(line.ok().map(|line| String::from_utf8_lossy(&line).into_owned())))
}
