//! Keeps tokens out of logs and status.

/// Masking anything shorter would riddle ordinary text.
const SHORTEST_SECRET: usize = 6;

/// Text that a plugin was given and must not be heard repeating.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn mask(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}

impl FromIterator<String> for Secrets {
    fn from_iter<I: IntoIterator<Item = String>>(secrets: I) -> Self {
        Self(secrets.into_iter().filter(|secret| secret.len() >= SHORTEST_SECRET).collect())
    }
}
