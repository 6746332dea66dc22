//! An HTTP proxy whose whole internet is the stand-ins.
//!
//! It serves real host names from them, over TLS with a certificate of its own, and refuses every
//! other host. So it also reaches plugins whose addresses cannot be set.

use std::collections::HashMap;
use std::error::Error;
use std::io::Write;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use serde::Serialize;
use tempfile::NamedTempFile;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use url::Url;

use crate::Log;
use crate::server::Server;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// One request to the proxy. A tunnel counts once, whatever passes through it.
#[derive(Clone, Debug, Serialize)]
pub struct Passage {
    /// `CONNECT`, or a plain request's method.
    pub method: String,
    pub host: String,
    pub refused: bool,
}

pub struct Proxy {
    server: Server,
    service: Arc<Service>,
    authority: CertifiedIssuer<'static, KeyPair>,
    certificate: NamedTempFile,
}

struct Service {
    sites: Mutex<HashMap<String, Site>>,
    passages: Log<Passage>,
}

#[derive(Clone)]
struct Site {
    stand_in: SocketAddr,
    tls: TlsAcceptor,
}

impl Proxy {
    pub async fn start() -> Self {
        let authority = authority().expect("a certificate authority");
        let mut certificate = NamedTempFile::new().expect("a temporary file");
        certificate.write_all(authority.pem().as_bytes()).expect("room for a certificate");
        let passages = Log::new("the requests to the proxy");
        let service = Arc::new(Service { sites: Mutex::default(), passages });
        let server = Server::start(Router::new().fallback(pass).with_state(service.clone())).await;
        Self { server, service, authority, certificate }
    }

    /// Makes `host` lead to the stand-in that has this `url`, of which only the port counts.
    pub fn serve(&self, host: &str, url: &str) {
        let addresses = Url::parse(url).expect("an address").socket_addrs(|| None);
        let stand_in = addresses.expect("a stand-in's address")[0];
        let tls = self.certify(host).expect("a certificate");
        self.service.sites.lock().insert(host.to_owned(), Site { stand_in, tls });
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    /// What a client must trust, as PEM.
    pub fn certificate(&self) -> &Path {
        self.certificate.path()
    }

    /// The variables that send a program's HTTPS here, and make it trust the answers.
    pub fn env(&self) -> [(String, String); 3] {
        let certificate = self.certificate().display().to_string();
        [
            ("HTTPS_PROXY".into(), self.url()),
            ("NODE_EXTRA_CA_CERTS".into(), certificate.clone()),
            ("SSL_CERT_FILE".into(), certificate),
        ]
    }

    pub fn passages(&self) -> Log<Passage> {
        self.service.passages.clone()
    }

    fn certify(&self, host: &str) -> Result<TlsAcceptor> {
        let key = KeyPair::generate()?;
        let signed = CertificateParams::new([host.into()])?.signed_by(&key, &self.authority)?;
        let config = ServerConfig::builder_with_provider(crate::client::cryptography())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![signed.into()], key.into())?;
        Ok(Arc::new(config).into())
    }
}

fn authority() -> Result<CertifiedIssuer<'static, KeyPair>> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "Kite's proxy stand-in");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    Ok(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?)
}

async fn pass(State(service): State<Arc<Service>>, request: Request) -> Response {
    let Some(host) = request.uri().host().map(str::to_owned) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let site = service.sites.lock().get(&host).cloned();
    let method = request.method().to_string();
    service.passages.push(Passage { method, host, refused: site.is_none() });
    match site {
        None => StatusCode::FORBIDDEN.into_response(),
        Some(site) if request.method() == Method::CONNECT => {
            tokio::spawn(site.tunnel(request));
            StatusCode::OK.into_response()
        }
        Some(site) => {
            site.forward(request).await.unwrap_or_else(|_| StatusCode::BAD_GATEWAY.into_response())
        }
    }
}

impl Site {
    async fn tunnel(self, request: Request) -> Result<()> {
        let is_tls = request.uri().port_u16() == Some(443);
        let mut client = TokioIo::new(hyper::upgrade::on(request).await?);
        let mut server = TcpStream::connect(self.stand_in).await?;
        if is_tls {
            tokio::io::copy_bidirectional(&mut self.tls.accept(client).await?, &mut server).await?;
        } else {
            tokio::io::copy_bidirectional(&mut client, &mut server).await?;
        }
        Ok(())
    }

    async fn forward(self, request: Request) -> Result<Response> {
        let server = TokioIo::new(TcpStream::connect(self.stand_in).await?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(server).await?;
        tokio::spawn(connection);
        Ok(sender.send_request(request).await?.into_response())
    }
}
