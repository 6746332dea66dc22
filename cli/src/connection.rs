//! The operator's connection to a running Kite.

use std::ops::Deref;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use kite_home::{Home, Lock};
use kite_protocol::boot::{Credentials, Token};
use kite_protocol::{ErrorCode, ModuleId, Request};
use kite_sdk::{Client, Error, Link, Router};
use tokio::time::{sleep, timeout};

/// Long enough for a kernel that is starting.
const PATIENCE: Duration = Duration::from_secs(10);
/// A module sets its own time to get ready.
const LONGEST_START: Duration = Duration::from_secs(24 * 3600);
pub const POLL_PERIOD: Duration = Duration::from_millis(10);

pub struct Connection {
    /// The name under which the kernel knows this terminal.
    pub id: ModuleId,
    client: Client,
    _link: Link,
}

impl Deref for Connection {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Connection {
    pub async fn open(home: &Home) -> Result<Self> {
        Self::with_router(home, Router::new()).await
    }

    pub async fn with_router(home: &Home, router: Router) -> Result<Self> {
        Self::with_token(home, router, None).await
    }

    /// Presents `token` in place of the operator's.
    pub async fn with_token(home: &Home, router: Router, token: Option<&Token>) -> Result<Self> {
        let began = Instant::now();
        loop {
            ensure!(is_running(home), not_running(home));
            let attempt = timeout(PATIENCE, Self::attempt(home, router.clone(), token)).await;
            match attempt.context("it is silent").flatten() {
                Err(error) if matches!(error.downcast_ref(), Some(Error::Refused(_))) => {
                    bail!("{}", error.root_cause());
                }
                Err(error) if token.is_some() && is_unauthorized(&error) => {
                    let fix = home.command("token --peer PEER");
                    bail!("the token is wrong or revoked; the operator can make one with: {fix}");
                }
                Err(error) if began.elapsed() > PATIENCE => {
                    let logs = home.command("logs kernel");
                    bail!("Kite runs, but its kernel is not up ({error}); see: {logs}");
                }
                Err(_) => sleep(POLL_PERIOD).await,
                connected => return connected,
            }
        }
    }

    async fn attempt(home: &Home, router: Router, token: Option<&Token>) -> Result<Self> {
        let text = kite_home::read_text(&home.operator_credentials())?;
        let credentials: Credentials = serde_json::from_str(&text.context("it has not started")?)?;
        let id: ModuleId = format!("terminal-{:08x}", rand::random::<u32>()).parse()?;
        let client = Client::new();
        let token = token.cloned().unwrap_or(credentials.token);
        let credentials = Credentials { token, module_id: id.clone(), ..credentials };
        let link = client.connect(&credentials, router).await?;
        Ok(Self { id, client, _link: link })
    }
}

fn is_unauthorized(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Error::Connect { cause, .. }) if cause.contains("401"))
}

pub fn not_running(home: &Home) -> String {
    format!("Kite is not running; start it with: {}", home.command("start"))
}

fn is_running(home: &Home) -> bool {
    [home.launcher_lock(), home.kernel_lock()].iter().any(|lock| Lock::holder(lock).is_some())
}

/// Asks the kernel if one runs, and the home's files and store otherwise.
pub async fn ask<R: Request>(home: &Home, request: &R) -> Result<R::Response> {
    if Lock::holder(&home.kernel_lock()).is_some() {
        Ok(Connection::open(home).await?.call(request).await?)
    } else {
        kite_kernel::call_stopped(home, request).await
    }
}

/// Calls the launcher, which connects a moment after each kernel starts.
pub async fn call_launcher<R: Request>(home: &Home, request: &R) -> Result<R::Response> {
    let (launcher, began) = (ModuleId::launcher(), Instant::now());
    loop {
        ensure!(Lock::holder(&home.launcher_lock()).is_some(), not_running(home));
        let kite = Connection::open(home).await?;
        match kite.with_timeout(LONGEST_START).call_module(&launcher, request).await {
            Err(error) if error.code == ErrorCode::UNAVAILABLE && began.elapsed() < PATIENCE => {
                sleep(POLL_PERIOD).await;
            }
            outcome => return Ok(outcome?),
        }
    }
}
