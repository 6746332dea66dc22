//! `net`: the hosts that `fetch` may ask.

use anyhow::{Context, Result};
use url::{Host, Url};

use crate::wire::Exception;

#[derive(Clone)]
pub struct Hosts {
    written: Vec<String>,
    /// With no port, the scheme's own.
    granted: Vec<(Host, Option<u16>)>,
}

impl Hosts {
    pub fn new(written: &[String]) -> Result<Self> {
        let fix = "write `host` or `host:port`, with no scheme, path or wildcard";
        let granted = written.iter().map(|it| parse(it).with_context(|| format!("{it}: {fix}")));
        Ok(Self { granted: granted.collect::<Result<_>>()?, written: written.into() })
    }

    pub fn check(&self, url: &Url) -> Result<(), Exception> {
        let ("http" | "https", Some(host)) = (url.scheme(), url.host()) else {
            let scheme = url.scheme();
            return Err(Exception::denied(format!(
                "cannot fetch {scheme}: URLs, only http and https"
            )));
        };
        let ports = [url.port(), url.port_or_known_default()];
        if self.granted.iter().any(|(granted, port)| *granted == host && ports.contains(port)) {
            return Ok(());
        }
        let wanted = url.port().map_or_else(|| host.to_string(), |port| format!("{host}:{port}"));
        Err(Exception::not_granted(format!("fetch from {wanted}"), "net", &self.written, &wanted))
    }
}

fn parse(written: &str) -> Option<(Host, Option<u16>)> {
    let (host, port) = match written.rsplit_once(':').filter(|_| !written.ends_with(']')) {
        Some((host, port)) => (host, Some(port.parse().ok()?)),
        None => (written, None),
    };
    Some((Host::parse(host).ok().filter(|_| !host.contains('*'))?, port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_covers_its_own_host_and_port_and_nothing_like_them() {
        let hosts = ["Example.com", "api.example.com:443", "127.0.0.1:8080", "[::1]"];
        let hosts = Hosts::new(&hosts.map(String::from)).unwrap();
        let allows = |url: &str| hosts.check(&url.parse().unwrap()).is_ok();
        for url in [
            "http://example.com/a",
            "https://EXAMPLE.com:443",
            "https://api.example.com",
            "http://127.0.0.1:8080",
            "http://[::1]/",
        ] {
            assert!(allows(url), "{url}");
        }
        for url in [
            "http://example.com:8080",
            "http://api.example.com",
            "https://www.example.com",
            "https://example.com.test",
            "https://example.com@other.test",
            "http://127.0.0.1",
            "http://localhost:8080",
            "ftp://example.com",
            "file:///etc/hosts",
        ] {
            assert!(!allows(url), "{url}");
        }
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for written in ["", "*", "*.a.test", "https://a.test", "a.test/v1", "a.test:99999", "::1"] {
            assert!(parse(written).is_none(), "{written}");
        }
    }
}
