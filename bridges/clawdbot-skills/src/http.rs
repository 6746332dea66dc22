//! Tools over HTTP. This decides nothing: the kernel gets the client's token with each request.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use anyhow::{Context, Result};
use axum::body::Body;
use axum::extract::{FromRequestParts, Query, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use kite_protocol::boot::Token;
use kite_protocol::tool::{Bearer, CallTool, Claim, ListTools, SessionRef, Toolbox};
use kite_protocol::{AgentId, ChannelId, ErrorCode, RpcError, SessionId};
use kite_sdk::Client;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::net::TcpListener;

const MAX_BODY_MIB: usize = 2;

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

impl Listener {
    /// Takes the port of the last run if that is free, and otherwise any.
    pub async fn bind(data: &Path) -> Result<Self> {
        let file = data.join("port");
        let last = kite_home::read_text(&file)?.and_then(|port| port.trim().parse::<u16>().ok());
        let choices =
            [last.unwrap_or(0), 0].map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
        let socket = TcpListener::bind(&choices[..]).await.context("cannot listen on loopback")?;
        let address = socket.local_addr()?;
        if last != Some(address.port()) {
            kite_home::replace(&file, &format!("{}\n", address.port()))?;
        }
        Ok(Self { socket, address })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub async fn serve(self, kernel: Client) -> io::Result<()> {
        let lost =
            || async { Refusal(RpcError::not_found("use GET /tools or POST /tools/{name}")) };
        let routes = Router::new().route("/tools", get(list)).route("/tools/{*name}", post(call));
        // Setting it fails only on a dead socket.
        let socket = self.socket.tap_io(|socket| drop(socket.set_nodelay(true)));
        axum::serve(socket, routes.fallback(lost).with_state(kernel)).await
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Call {
    args: Option<Box<RawValue>>,
    context: Claim,
}

async fn call(
    State(kernel): State<Client>,
    Authorization(bearer): Authorization,
    axum::extract::Path(name): axum::extract::Path<String>,
    body: Body,
) -> Result<Response, Refusal> {
    let too_long = |_| RpcError::over_limit(format!("a body may hold {MAX_BODY_MIB} MiB at most"));
    let body = axum::body::to_bytes(body, MAX_BODY_MIB << 20).await.map_err(too_long)?;
    let parsed = if body.is_empty() { Ok(Call::default()) } else { serde_json::from_slice(&body) };
    let Call { args, context } = parsed.map_err(|error| {
        RpcError::invalid(format!("send {{\"args\": {{…}}, \"context\": {{…}}}}: {error}"))
    })?;
    let call = CallTool { name, args, context, bearer: Some(bearer), ..CallTool::default() };
    let result: Box<str> = kernel.call(&call).await?.into();
    Ok(([(CONTENT_TYPE, "application/json")], result.into_string()).into_response())
}

/// A [`Claim`] in a query string.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct For {
    peer_identity: Option<String>,
    agent_identity: Option<AgentId>,
    channel: Option<ChannelId>,
    session: Option<SessionId>,
}

async fn list(
    State(kernel): State<Client>,
    Authorization(bearer): Authorization,
    Query(For { peer_identity, agent_identity, channel, session }): Query<For>,
) -> Result<Json<Toolbox>, Refusal> {
    let session = session.map(|id| SessionRef { id });
    let context = Claim { peer_identity, agent_identity, channel, session };
    Ok(Json(kernel.call(&ListTools { context, bearer: Some(bearer) }).await?))
}

/// No request goes on without one, since it would then have this module's own rights.
struct Authorization(Bearer);

impl FromRequestParts<Client> for Authorization {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &Client) -> Result<Self, Refusal> {
        let header = request.headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok());
        let (_, token) = (header.and_then(|header| header.split_once(' ')))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or_else(|| {
                let fix = "send `Authorization: Bearer TOKEN`, with a token from `kite token`";
                RpcError::new(ErrorCode::UNAUTHENTICATED, fix)
            })?;
        Ok(Self(Bearer { token: Token(token.trim().into()), route: ChannelId::http() }))
    }
}

struct Refusal(RpcError);

impl From<RpcError> for Refusal {
    fn from(error: RpcError) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.code {
            ErrorCode::INVALID_PARAMS | ErrorCode::INVALID_REQUEST => StatusCode::BAD_REQUEST,
            ErrorCode::UNAUTHENTICATED => StatusCode::UNAUTHORIZED,
            ErrorCode::FORBIDDEN => StatusCode::FORBIDDEN,
            ErrorCode::NOT_FOUND | ErrorCode::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
            ErrorCode::OVER_LIMIT => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorCode::UNAVAILABLE => StatusCode::SERVICE_UNAVAILABLE,
            ErrorCode::TIMEOUT => StatusCode::GATEWAY_TIMEOUT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let mut response = (status, Json(json!({ "error": self.0 }))).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
