//! Telegram's HTML: a few tags, strictly nested. A general parser would repair what it refuses.

const TAGS: &str =
    "a b blockquote code del em i ins pre s span strike strong tg-emoji tg-spoiler tg-time u";

/// The text without its markup, or the flaw in Telegram's words.
pub(super) fn strip(source: &str) -> Result<String, String> {
    let mut text = String::new();
    let mut open = Vec::new();
    let mut rest = source;
    while let Some((before, after)) = rest.split_once('<') {
        unescape(before, &mut text);
        let at = format!("at byte offset {}", source.len() - after.len() - 1);
        let (tag, after) =
            after.split_once('>').ok_or_else(|| format!("Unclosed start tag {at}"))?;
        let name = tag.split(char::is_whitespace).next().unwrap_or_default().to_lowercase();
        if let Some(closed) = name.strip_prefix('/') {
            let opened = open.pop().ok_or_else(|| format!("Unexpected end tag {at}"))?;
            if opened != closed {
                return Err(format!(
                    r#"Unmatched end tag {at}, expected "</{opened}>", found "</{closed}>""#
                ));
            }
        } else if !TAGS.split(' ').any(|known| known == name) {
            return Err(format!(r#"Unsupported start tag "{name}" {at}"#));
        } else if name == "span" && !tag.contains("tg-spoiler") {
            return Err(format!(r#"Tag "span" must have class "tg-spoiler" {at}"#));
        } else {
            open.push(name);
        }
        rest = after;
    }
    unescape(rest, &mut text);
    match open.pop() {
        Some(name) => Err(format!(r#"Can't find end tag corresponding to start tag "{name}""#)),
        None => Ok(text),
    }
}

/// An `&` that starts no known entity stands for itself.
fn unescape(escaped: &str, text: &mut String) {
    let mut pieces = escaped.split('&');
    text.extend(pieces.next());
    for piece in pieces {
        let decoded = piece.split_once(';').and_then(|(name, rest)| Some((entity(name)?, rest)));
        let (character, rest) = decoded.unwrap_or(('&', piece));
        text.push(character);
        text.push_str(rest);
    }
}

fn entity(name: &str) -> Option<char> {
    match name {
        "lt" => Some('<'),
        "gt" => Some('>'),
        "amp" => Some('&'),
        "quot" => Some('"'),
        _ => char::from_u32(match name.strip_prefix("#x") {
            Some(hex) => u32::from_str_radix(hex, 16).ok()?,
            None => name.strip_prefix('#')?.parse().ok()?,
        }),
    }
}
