//! One call, from a worker's loan to its result.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fs, io};

use kite_home::Home;
use kite_protocol::layout::Sandbox;
use kite_protocol::rpc::to_raw;
use kite_protocol::tool::Context;
use kite_protocol::{ErrorCode, RpcError};
use kite_sdk::Handle;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::access::Access;
use crate::pool::{Pool, Tenant};
use crate::wire::{Ask, Call, Exception, Handler, Job, Outcome, Reply};

pub struct Runner {
    sandbox: Sandbox,
    folder: PathBuf,
    home: Home,
    /// Made once the module has booted. A mistake in `sandbox` fails each call.
    access: OnceLock<Result<Arc<Access>, RpcError>>,
    pool: Pool,
}

impl Runner {
    pub fn new(sandbox: Sandbox, folder: PathBuf, home: Home) -> io::Result<Self> {
        let pool = Pool::new(sandbox.memory_mb)?;
        Ok(Self { sandbox, folder, home, access: OnceLock::new(), pool })
    }

    pub async fn call(
        &self,
        handler: Handler,
        input: &RawValue,
        context: &impl Serialize,
        party: Option<&Context>,
        module: &Handle,
    ) -> Outcome {
        let settings = module.settings::<Value>().unwrap_or_default();
        let facts = json!({ "id": module.id(), "settings": settings, "dataDir": data_dir(module) });
        self.run(handler, Some(to_raw(&Call { input, context, module: facts })), party, module)
            .await
    }

    pub async fn load(&self, handler: Handler, module: &Handle) -> Outcome {
        self.run(handler, None, None, module).await
    }

    /// Never returns.
    pub async fn tidy(&self) {
        self.pool.retire_idle().await;
    }

    async fn run(
        &self,
        handler: Handler,
        call: Option<Box<RawValue>>,
        party: Option<&Context>,
        module: &Handle,
    ) -> Outcome {
        let access = self.access.get_or_init(|| self.grant(module)).clone()?;
        let lease = self.pool.lend(Tenant::of(party)).await;
        let mut lease = lease.map_err(|error| {
            RpcError::failed(format!("the sandbox did not start ({error}); see the module's log"))
        })?;

        let answer = |ask, bytes| async {
            match ask {
                Ask::Import(url) => access.clone().import(url).await,
                Ask::File { path, action } => {
                    let workspace = party.map(|it| it.workspace.clone());
                    access.clone().file(path, action, bytes, workspace).await
                }
                Ask::Fetch(request) => access.fetch(request, bytes).await,
                Ask::Owners(agent) => match module.owners(&agent).await {
                    Ok(owners) => Ok(Reply { value: json!(owners), ..Reply::default() }),
                    Err(error) => Err(Exception::new("Error", error.message)),
                },
            }
        };
        let job = Job { handler: handler.clone(), call, variables: access.variables.clone() };
        let limit = Duration::from_secs(self.sandbox.timeout.into());
        let ran = tokio::time::timeout(limit, lease.process.run(job, answer)).await;
        self.pool.give_back(lease);
        ran.map_err(|_| self.too_slow(&handler))?.map_err(|cause| self.crashed(&handler, &cause))?
    }

    fn grant(&self, module: &Handle) -> Result<Arc<Access>, RpcError> {
        let data = data_dir(module);
        fs::create_dir_all(&data).map_err(|error| {
            RpcError::failed(format!("cannot create {}: {error}", data.display()))
        })?;
        let access = Access::new(&self.sandbox, &self.folder, &data, &self.home);
        let mistake = |error| RpcError::failed(format!("`sandbox` in module.md: {error:#}"));
        access.map(Arc::new).map_err(mistake)
    }

    fn too_slow(&self, handler: &Handler) -> RpcError {
        let (seconds, file) = (self.sandbox.timeout, handler.name());
        let message = format!(
            "the handler was stopped after its {seconds} s; if it should take longer, raise \
             `timeout` under `sandbox:` in module.md ({file})"
        );
        RpcError::new(ErrorCode::TIMEOUT, message)
    }

    fn crashed(&self, handler: &Handler, cause: &io::Error) -> RpcError {
        RpcError::failed(format!(
            "the handler's engine ended ({cause}), and the module's log says why; the usual cause \
             is needing more than its {} MB of memory, set by `memory_mb` in module.md ({})",
            self.sandbox.memory_mb,
            handler.name()
        ))
    }
}

/// `$data`. Not all of the module's data folder: a line in its outbox would be published.
fn data_dir(module: &Handle) -> PathBuf {
    module.data_dir().join("files")
}
