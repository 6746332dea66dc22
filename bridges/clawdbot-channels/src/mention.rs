//! Takes the bot's own name out of a message, so that a command after it is one.

use crate::wire::Inbound;

/// `bot` is the name that people mention, where the plugin tells it.
pub fn text_for_bot(heard: &Inbound, bot: Option<&str>) -> String {
    let stripped = bot.and_then(|bot| without_mention(&heard.text, bot));
    let stripped = stripped.filter(|stripped| stripped != heard.text.trim());
    stripped.or_else(|| command_after_name(heard).map(Into::into)).unwrap_or(heard.text.clone())
}

/// For a platform that spells a mention in its own way.
fn command_after_name(heard: &Inbound) -> Option<&str> {
    if heard.mentioned == Some(false) || heard.text.starts_with('/') {
        return None;
    }
    // Unless a reply is what made it a mention, the one word before a command is the bot's name.
    let after_name = heard.text.split_once(char::is_whitespace).filter(|(name, _)| {
        !heard.direct
            && heard.reply_to.is_none()
            && (name.starts_with('@') || name.ends_with([':', ',']))
    });
    let readings = [heard.command.as_deref(), after_name.map(|(_, rest)| rest)];
    readings.into_iter().flatten().map(str::trim).find(|text| text.starts_with('/'))
}

/// The text without `@bot`, as a word or as the suffix of a command. `None` if nothing is left.
fn without_mention(text: &str, bot: &str) -> Option<String> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('@') {
        kept.push_str(before);
        rest = after;
        let word = kept.rsplit(char::is_whitespace).next().unwrap_or_default();
        let ends_command = word.strip_prefix('/').is_some_and(|name| name.chars().all(is_word));
        let starts_word = !word.ends_with(is_word) && !word.contains("://");
        let tail = (after.split_at_checked(bot.len()))
            .filter(|(name, tail)| name.eq_ignore_ascii_case(bot) && !tail.starts_with(is_word))
            .map(|(_, tail)| tail);
        match tail {
            Some(tail) if ends_command => rest = tail,
            Some(tail) if kept.trim().is_empty() => rest = tail.trim_start_matches([',', ':', ' ']),
            Some(tail) if starts_word => {
                kept.truncate(kept.trim_end_matches(' ').len());
                rest = tail;
            }
            _ => kept.push('@'),
        }
    }
    Some((kept + rest).trim().to_owned()).filter(|stripped| !stripped.is_empty())
}
