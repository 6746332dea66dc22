//! Keeps what a server was given out of logs, status and errors.

use std::cmp::Reverse;
use std::sync::Arc;

use kite_home::{McpEndpoint, McpServer, McpTransport, names_a_secret};
use kite_plugin_host::Secrets;
use reqwest::Url;

#[derive(Clone)]
pub struct Mask(Arc<Secrets>);

impl Mask {
    pub fn of(server: &McpServer) -> Self {
        // `${HOME}` is no secret, and an error about a file needs its path.
        let substituted = server.substituted.iter().filter(|it| !it.0.starts_with('/'));
        let mut secrets: Vec<_> = substituted.map(|it| it.0.clone()).collect();
        match &server.transport {
            McpTransport::Stdio(program) => {
                let named = program.env.iter().filter(|(name, _)| names_a_secret(name));
                secrets.extend(named.map(|(_, value)| value.0.clone()));
                let args = program.args.iter().map(|it| it.0.as_str());
                secrets.extend(after_options(args).map(String::from));
                let values = program.args.iter().chain(program.env.values());
                secrets.extend(values.flat_map(|it| in_url(&it.0)));
            }
            McpTransport::Http(McpEndpoint { url, headers }) => {
                // The last word is the token in `Bearer <token>`.
                let words = headers.values().filter_map(|it| it.0.split_whitespace().last());
                secrets.extend(words.map(String::from).chain(in_url(&url.0)));
            }
        }
        // One may hold another.
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self(Arc::new(secrets.into_iter().collect()))
    }

    pub fn apply(&self, text: &str) -> String {
        self.0.mask(text)
    }
}

/// The values in `--api-key VALUE`, `--token=VALUE` and `Bearer VALUE`.
fn after_options<'a>(args: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let words = args.flat_map(|arg| arg.splitn(2, '=')).flat_map(str::split_whitespace);
    let mut follows_name = false;
    words.filter(move |word| {
        std::mem::replace(&mut follows_name, names_a_secret(word) || *word == "Bearer")
    })
}

fn in_url(text: &str) -> Vec<String> {
    let Ok(url) = Url::parse(text) else { return Vec::new() };
    let values = url.query_pairs().filter(|(name, _)| names_a_secret(name));
    values.map(|(_, value)| value.into()).chain(url.password().map(String::from)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_found_in_arguments_and_addresses() {
        let args = ["-y", "x", "--api-key", "a", "--token=b=", "Authorization: Bearer c", "d"];
        assert_eq!(Vec::from_iter(after_options(args.into_iter())), ["a", "b=", "c"]);
        assert_eq!(in_url("postgres://me:a@db/shop?mode=ro&apiKey=b"), ["b", "a"]);
    }
}
