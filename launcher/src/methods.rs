//! The launcher's methods.

use std::sync::Arc;

use kite_protocol::launcher::{GetLauncherStatus, Restart, Settle, Stop};
use kite_protocol::rpc::Caller;
use kite_protocol::settings::{GetSettings, LoadSettings, ResetSettings, UpdateSettings};
use kite_protocol::{Done, ModuleId, Request, RpcError};
use kite_sdk::Router;
use tokio::sync::mpsc;

use crate::Ending;
use crate::roster::Roster;

#[derive(Clone)]
struct Methods {
    roster: Arc<Roster>,
    end: mpsc::Sender<Ending>,
}

/// Calls that end all of Kite go to `end`.
pub fn router(roster: Arc<Roster>, end: mpsc::Sender<Ending>) -> Router {
    let methods = Methods { roster, end };
    Router::new()
        .method(methods.bind(async |it, GetLauncherStatus {}, _| Ok(it.roster.status())))
        .method(methods.bind(async |it, Settle {}, _| Ok(it.roster.settle().await)))
        .method(methods.bind(async |it, Restart { module }, _| match module {
            Some(id) => it.roster.restart(&id).await,
            None => Ok(it.end(Ending::Restart)),
        }))
        .method(methods.bind(async |it, Stop { module }, _| match module {
            Some(id) => it.roster.stop(&id).await,
            None => Ok(it.end(Ending::Stop)),
        }))
        .method(methods.bind(async |it, LoadSettings {}, id| Ok(it.roster.settings(&id)?.values())))
        .method(
            methods.bind(async |it, GetSettings {}, id| {
                it.roster.change_settings(&id, |_| Ok(())).await
            }),
        )
        .method(methods.bind(async |it, UpdateSettings(changes), id| {
            it.roster.change_settings(&id, |settings| settings.update(changes)).await
        }))
        .method(methods.bind(async |it, ResetSettings {}, id| {
            it.roster.change_settings(&id, |settings| settings.reset()).await
        }))
}

impl Methods {
    /// Gives a handler its own copy of `self`, and the caller's id.
    fn bind<R: Request, F: Future<Output = Result<R::Response, RpcError>>, H>(
        &self,
        handler: H,
    ) -> impl Fn(R, Option<Caller>) -> F + use<R, F, H>
    where
        H: Fn(Self, R, ModuleId) -> F,
    {
        let methods = self.clone();
        move |request, caller| {
            handler(methods.clone(), request, caller.map_or_else(ModuleId::kernel, |it| it.id))
        }
    }

    fn end(&self, ending: Ending) -> Done {
        // It is full only if Kite is already ending.
        let _ = self.end.try_send(ending);
        Done {}
    }
}
