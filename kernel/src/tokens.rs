//! Who may connect. Tokens live in memory, so each run of the kernel has its own.

use std::collections::HashMap;

use kite_protocol::boot::{self, GenerateTokens, Token};
use kite_protocol::rpc::{Caller, CallerKind};
use kite_protocol::{ModuleId, RpcError};
use parking_lot::Mutex;

pub struct Tokens {
    pub launcher: Token,
    pub operator: Token,
    modules: Mutex<HashMap<ModuleId, Token>>,
}

impl Tokens {
    pub fn new() -> Self {
        Self { launcher: mint(), operator: mint(), modules: Mutex::default() }
    }

    pub fn generate(&self, request: GenerateTokens) -> Result<boot::Tokens, RpcError> {
        if let Some(id) = request.modules.iter().find(|id| id.is_reserved()) {
            return Err(RpcError::invalid(format!(
                "`{id}` is one of Kite's own names; choose another"
            )));
        }
        let tokens = request.modules.into_iter().map(|id| (id, mint())).collect();
        let minted = boot::Tokens { tokens };
        self.modules.lock().extend(minted.tokens.clone());
        Ok(minted)
    }

    /// A module's token is good for its own id, and the operator's for any that is no module's.
    pub fn admit(&self, token: &str, id: Option<ModuleId>) -> Option<Caller> {
        let is = |known: &Token| {
            bool::from(subtle::ConstantTimeEq::ct_eq(known.0.as_bytes(), token.as_bytes()))
        };
        let modules = self.modules.lock();
        let (kind, id) = if is(&self.launcher) {
            let id = id.unwrap_or_else(ModuleId::launcher);
            (CallerKind::Launcher, Some(id).filter(|id| *id == ModuleId::launcher())?)
        } else if is(&self.operator) {
            let id = match id {
                Some(id) if id != ModuleId::operator() => id,
                _ => format!("operator-{:08x}", rand::random::<u32>()).parse().ok()?,
            };
            (
                CallerKind::Operator,
                Some(id).filter(|id| !id.is_reserved() && !modules.contains_key(id))?,
            )
        } else {
            (CallerKind::Module, id.filter(|id| modules.get(id).is_some_and(is))?)
        };
        Some(Caller { id, kind })
    }
}

fn mint() -> Token {
    Token::from_secret(rand::random())
}
