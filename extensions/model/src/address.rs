//! Base URLs as people type them.

use kite_home::Provider;
use url::{Host, Url};

const OLLAMA_PORT: u16 = 11434;

/// The address, ending in a slash, that the provider's own paths are added to.
pub fn base_url(provider: Provider, typed: &str) -> Option<Url> {
    let mut url = with_scheme(provider, typed.trim())?;
    let path = url.path().trim_end_matches('/');
    let without = |suffix| path.strip_suffix(suffix);
    let versioned = |path: &str, usual| {
        let has_version = path.rsplit('/').next().is_some_and(|last| last.starts_with("v1"));
        if has_version { format!("{path}/") } else { format!("{path}/{usual}/") }
    };
    let path = match provider {
        // Compatible servers put their API under all kinds of paths, so a given one is kept.
        Provider::Openai if path.is_empty() => "/v1/".to_owned(),
        Provider::Openai => format!("{}/", without("/chat/completions").unwrap_or(path)),
        Provider::Anthropic => versioned(without("/messages").unwrap_or(path), "v1"),
        Provider::Gemini => versioned(without("/models").unwrap_or(path), "v1beta"),
        Provider::Ollama => {
            let root = ["/v1", "/v1/chat/completions", "/api", "/api/chat"].map(without);
            format!("{}/", root.into_iter().flatten().next().unwrap_or(path))
        }
    };
    url.set_path(&path);
    url.set_fragment(None);
    // genai keeps a query only in this dialect.
    (url.query().is_none() || provider == Provider::Openai).then_some(url)
}

/// Without a scheme, a key travels in the clear only to what looks like a local server.
fn with_scheme(provider: Provider, typed: &str) -> Option<Url> {
    if typed.contains("://") {
        return Url::parse(typed).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    }
    let mut url = Url::parse(&format!("http://{typed}")).ok()?;
    let is_named = matches!(url.host()?, Host::Domain(name) if name.contains('.'));
    match url.port() {
        None if is_named => url.set_scheme("https").ok()?,
        Some(_) if is_named && provider != Provider::Ollama => url.set_scheme("https").ok()?,
        None if provider == Provider::Ollama => url.set_port(Some(OLLAMA_PORT)).ok()?,
        _ => {}
    }
    Some(url)
}

#[cfg(test)]
mod tests {
    use Provider::*;

    use super::*;

    #[test]
    fn each_usual_way_of_typing_an_address_works() {
        for (provider, typed, meant) in [
            (Openai, "http://localhost:8080", "http://localhost:8080/v1/"),
            (Openai, " https://a.test/v1/ ", "https://a.test/v1/"),
            (Openai, "https://a.test/api/paas/v4", "https://a.test/api/paas/v4/"),
            (Openai, "https://a.test/chat/completions", "https://a.test/"),
            (Openai, "https://a.test/v1?api-version=1", "https://a.test/v1/?api-version=1"),
            (Openai, "a.test/v1", "https://a.test/v1/"),
            (Openai, "localhost:1234/v1", "http://localhost:1234/v1/"),
            (Anthropic, "https://a.test", "https://a.test/v1/"),
            (Anthropic, "https://a.test/anthropic/", "https://a.test/anthropic/v1/"),
            (Anthropic, "https://a.test/v1/messages", "https://a.test/v1/"),
            (Gemini, "https://a.test", "https://a.test/v1beta/"),
            (Gemini, "https://a.test/v1", "https://a.test/v1/"),
            (Ollama, "http://box:11434/v1/", "http://box:11434/"),
            (Ollama, "https://a.test/ollama/api", "https://a.test/ollama/"),
            (Ollama, "127.0.0.1", "http://127.0.0.1:11434/"),
            (Ollama, "box.test:9000", "http://box.test:9000/"),
        ] {
            assert_eq!(base_url(provider, typed).unwrap().as_str(), meant, "{typed}");
        }
    }

    #[test]
    fn what_is_no_web_address_is_refused() {
        for typed in ["", "ftp://a.test", "http://", "not an address", "https://a.test/?key=1"] {
            assert_eq!(base_url(Gemini, typed), None, "{typed}");
        }
    }
}
