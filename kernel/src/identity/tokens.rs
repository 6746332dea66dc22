//! The `identity.*` methods for bearer tokens.

use kite_protocol::RpcError;
use kite_protocol::boot::Token;
use kite_protocol::identity::{GetToken, IssuedToken, ListTokens, RevokeTokens, TokenInfo};

use crate::work::{Effect, Result, Work};

const OPERATORS_ID: &str = "operator";

impl Work<'_> {
    pub fn issue_token(&mut self, request: GetToken) -> Result<IssuedToken> {
        let peer = request.peer.map(|peer| self.resolve(&peer)).transpose()?.map(|peer| peer.id);
        let id = match (&peer, self.tx.operator_token()?) {
            (None, Some(token)) => return Ok(IssuedToken { id: OPERATORS_ID.into(), token }),
            (None, None) => OPERATORS_ID.into(),
            (Some(_), _) => format!("t.{:08x}", rand::random::<u32>()),
        };
        let token = Token::from_secret(rand::random());
        self.tx.add_token(&id, &token, peer.as_ref())?;
        self.reload_bearers().map(|()| IssuedToken { id, token })
    }

    pub fn list_tokens(&self, ListTokens {}: ListTokens) -> Result<Vec<TokenInfo>> {
        Ok(self.tx.tokens()?)
    }

    pub fn revoke_tokens(
        &mut self,
        RevokeTokens { which }: RevokeTokens,
    ) -> Result<Vec<TokenInfo>> {
        let revoked = self.tx.remove_tokens(&which)?;
        if revoked.is_empty() {
            let list = self.gate.home.command("token --list");
            return Err(RpcError::not_found(format!("no token has that id or peer; see: {list}")));
        }
        self.reload_bearers().map(|()| revoked)
    }

    pub fn reload_bearers(&mut self) -> Result<()> {
        self.then(Effect::SetBearers(self.tx.bearers()?));
        Ok(())
    }
}
