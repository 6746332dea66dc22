//! Who may connect. The launcher's and the modules' tokens live in memory, so each run of the kernel
//! has its own. Those that `kite token` gives out last until they are revoked.

use std::collections::HashMap;
use std::path::PathBuf;

use kite_protocol::boot::{self, GenerateTokens, Token};
use kite_protocol::rpc::{Caller, CallerKind};
use kite_protocol::tool::Bearer;
use kite_protocol::{ErrorCode, ModuleId, PeerId, RpcError};
use kite_store::{Bearers, Fingerprint};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::tools::Principal;

pub struct Tokens {
    pub launcher: Token,
    pub operator: Token,
    modules: Mutex<HashMap<ModuleId, Minted>>,
    bearers: Mutex<Bearers>,
}

struct Minted {
    token: Fingerprint,
    at: Instant,
    folder: Option<PathBuf>,
}

enum Holder {
    Launcher,
    Operator,
    Module(ModuleId),
    Peer(PeerId),
}

impl Tokens {
    pub fn new() -> Self {
        Self {
            launcher: mint(),
            operator: mint(),
            modules: Mutex::default(),
            bearers: Mutex::default(),
        }
    }

    pub fn generate(&self, request: GenerateTokens) -> Result<boot::Tokens, RpcError> {
        let GenerateTokens { modules, mut folders } = request;
        if let Some(id) = modules.iter().find(|id| id.is_reserved()) {
            return Err(RpcError::invalid(format!(
                "`{id}` is one of Kite's own names; choose another"
            )));
        }
        let minted = boot::Tokens { tokens: modules.into_iter().map(|id| (id, mint())).collect() };
        self.modules.lock().extend(minted.tokens.iter().map(|(id, token)| {
            let (token, at) = (Fingerprint::of(&token.0), Instant::now());
            (id.clone(), Minted { token, at, folder: folders.remove(id) })
        }));
        Ok(minted)
    }

    pub fn set_bearers(&self, bearers: Bearers) {
        *self.bearers.lock() = bearers;
    }

    /// When the launcher last set about starting this module.
    pub fn minted_at(&self, module: &ModuleId) -> Option<Instant> {
        Some(self.modules.lock().get(module)?.at)
    }

    pub fn folder_of(&self, module: &ModuleId) -> Option<PathBuf> {
        self.modules.lock().get(module)?.folder.clone()
    }

    /// A module's token is good for its own id, and the operator's for any that is no module's. A
    /// peer's connection gets an id of its own, whatever it asks for.
    pub fn admit(&self, token: &str, wanted: Option<ModuleId>) -> Option<Caller> {
        let fresh = |kind| format!("{kind}-{:016x}", rand::random::<u64>()).parse().ok();
        let only = |own: ModuleId| wanted.as_ref().is_none_or(|id| *id == own).then_some(own);
        let is_free = |id: &ModuleId| !id.is_reserved() && !self.modules.lock().contains_key(id);
        let (kind, id) = match self.holder(token)? {
            Holder::Launcher => (CallerKind::Launcher, only(ModuleId::launcher())?),
            Holder::Module(own) => (CallerKind::Module, only(own)?),
            Holder::Peer(_) => (CallerKind::Peer, fresh("peer")?),
            Holder::Operator => {
                let id =
                    wanted.filter(|id| *id != ModuleId::operator()).or_else(|| fresh("operator"));
                (CallerKind::Operator, id.filter(is_free)?)
            }
        };
        Some(Caller { id, kind })
    }

    pub fn principal(&self, Bearer { token, route }: &Bearer) -> Result<Principal, RpcError> {
        let holder = self.holder(&token.0).ok_or_else(|| {
            let message =
                "the token is wrong or revoked; the operator can make one with `kite token`";
            RpcError::new(ErrorCode::UNAUTHENTICATED, message)
        })?;
        let bound_to = if let Holder::Peer(peer) = holder { Some(peer) } else { None };
        Ok(Principal { bound_to, route: route.clone() })
    }

    /// Digests are compared, so the time that it takes says nothing about any token.
    fn holder(&self, token: &str) -> Option<Holder> {
        let given = Fingerprint::of(token);
        if given == Fingerprint::of(&self.launcher.0) {
            return Some(Holder::Launcher);
        }
        if given == Fingerprint::of(&self.operator.0) {
            return Some(Holder::Operator);
        }
        if let Some(peer) = self.bearers.lock().get(&given) {
            return Some(peer.clone().map_or(Holder::Operator, Holder::Peer));
        }
        let modules = self.modules.lock();
        modules
            .iter()
            .find(|(_, minted)| minted.token == given)
            .map(|(id, _)| Holder::Module(id.clone()))
    }
}

fn mint() -> Token {
    Token::from_secret(rand::random())
}
