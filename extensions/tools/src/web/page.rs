//! Makes readable text of what a site sent.

use dom_query::Document;
use dom_smoothie::{Config, Readability, TextMode};
use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::html::{self, MAX_ATTRIBUTE_BYTES};

/// How far a browser looks for the encoding.
const START_BYTES: usize = 1024;

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Markdown,
    Text,
}

pub struct Page {
    pub url: Url,
    pub kind: Option<Mime>,
    pub body: Vec<u8>,
    /// Whether some of it has been left out.
    pub is_cut: bool,
}

impl Page {
    pub fn text(&mut self, mode: Mode) -> Result<String, String> {
        let kind = self.kind.as_ref().unwrap_or(&mime::TEXT_PLAIN);
        let declared = kind.get_param(mime::CHARSET).and_then(|it| encoding(it.as_str()));
        if matches!(kind.subtype().as_str(), "html" | "xhtml") {
            let html =
                declared.or_else(|| self.meta_encoding()).unwrap_or(UTF_8).decode(&self.body).0;
            let (document, is_whole) = html::parse(&html)?;
            self.is_cut |= !is_whole;
            return self.article(document, mode);
        }
        let text = declared.unwrap_or(UTF_8).decode(&self.body).0;
        let is_media = [mime::IMAGE, mime::AUDIO, mime::VIDEO].contains(&kind.type_());
        if is_media || kind.subtype() == mime::PDF || text.contains('\0') {
            return Err(format!("{} is not text ({kind}); download it with `exec`", self.url));
        }
        Ok(text.into())
    }

    /// From a `<meta>` near the start, which is where many Chinese sites name theirs.
    fn meta_encoding(&self) -> Option<&'static Encoding> {
        let start = String::from_utf8_lossy(self.body.get(..START_BYTES).unwrap_or(&self.body));
        let start = Document::from(&*start);
        let in_content = || {
            let kind: Mime =
                start.select("meta[content*=charset]").attr("content")?.parse().ok()?;
            encoding(kind.get_param(mime::CHARSET)?.as_str())
        };
        let label = start.select("meta[charset]").attr("charset");
        label.and_then(|label| encoding(&label)).or_else(in_content).map(Encoding::output_encoding)
    }

    fn article(&self, document: Document, mode: Mode) -> Result<String, String> {
        let (text_mode, heading) = match mode {
            Mode::Markdown => (TextMode::Markdown, "# "),
            Mode::Text => (TextMode::Formatted, ""),
        };
        let config = Config { text_mode, ..Config::default() };
        // It is copied into every relative link.
        let base = Some(self.url.as_str()).filter(|url| url.len() <= MAX_ATTRIBUTE_BYTES);
        let reader = Readability::with_document(document, base, Some(config));
        let article = reader.and_then(|mut reader| reader.parse()).ok();
        let article = article.filter(|it| !it.text_content.trim().is_empty());
        let article = article.ok_or("the page has no text; it may need JavaScript")?;
        Ok(match (article.title.trim(), article.text_content.trim()) {
            ("", text) => text.to_owned(),
            (title, text) => format!("{heading}{title}\n\n{text}"),
        })
    }
}

fn encoding(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label(label.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(kind: &str, body: impl Into<Vec<u8>>, mode: Mode) -> Result<String, String> {
        let url = "https://example.org/a/".parse().unwrap();
        Page { url, kind: kind.parse().ok(), body: body.into(), is_cut: false }.text(mode)
    }

    #[test]
    fn a_page_loses_its_scripts_and_keeps_its_links() {
        let html = "<title>Kites</title><script>track()</script><p>Fly <a href=b>high</a> today";
        let markdown = text("text/html", html, Mode::Markdown).unwrap();
        assert_eq!(markdown, "# Kites\n\nFly [high](https://example.org/a/b) today");
        assert_eq!(text("text/html", html, Mode::Text).unwrap(), "Kites\n\nFly high today");
    }

    #[test]
    fn a_page_is_read_in_the_encoding_that_it_names() {
        for (kind, meta) in [
            ("text/html; charset=GBK", ""),
            ("text/html", "<meta charset=gb2312>"),
            ("text/html", r#"<meta http-equiv=Content-Type content="text/html; charset=gbk">"#),
        ] {
            let html = format!("{meta}<p>风筝</p>");
            assert_eq!(text(kind, encoding_rs::GBK.encode(&html).0, Mode::Text).unwrap(), "风筝");
        }
    }

    #[test]
    fn what_is_not_readable_is_refused() {
        assert!(text("image/png", "PNG", Mode::Text).unwrap_err().contains("not text"));
        let nested = |depth| text("text/html", "<blockquote>a".repeat(depth), Mode::Markdown);
        assert!(nested(1000).unwrap_err().contains("nested"));
        assert!(nested(120).is_ok());
    }
}
