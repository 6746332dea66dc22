//! An HTTP client, for the platforms that call webhooks.

use std::sync::Arc;

use reqwest::ClientBuilder;
use rustls::crypto::CryptoProvider;

use crate::DEADLINE;

/// A client that uses no proxy from the environment.
pub fn http_client() -> ClientBuilder {
    cryptography();
    ClientBuilder::new().no_proxy().timeout(DEADLINE)
}

pub(crate) fn cryptography() -> Arc<CryptoProvider> {
    // Only the first to get here installs it.
    #[expect(deprecated, reason = "ring is small, and quick to build")]
    rustls::crypto::ring::default_provider().install_default().ok();
    CryptoProvider::get_default().expect("one was just installed").clone()
}
