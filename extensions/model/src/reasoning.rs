//! Takes out the reasoning that some models write into their answer.

const TAGS: [&str; 3] = ["think>", "thinking>", "thought>"];

/// `text` without its `<think>` blocks. A tag inside backticks is only text.
pub fn strip(text: &str) -> String {
    let (mut answer, mut rest) = (String::new(), text);
    let mut in_code = false;
    while let Some((before, after)) = rest.split_once('<') {
        answer.push_str(before);
        in_code ^= before.matches('`').count() % 2 == 1;
        rest = match (split_tag(after), after.strip_prefix('/').and_then(split_tag)) {
            // A block that never closes was cut off by the token limit.
            (Some((tag, inside)), _) if !in_code => {
                inside.split_once(&format!("</{tag}")).map_or("", |(_, following)| following)
            }
            // Some servers open the block in the prompt, so only its end shows.
            (_, Some((_, following))) if !in_code => {
                answer.clear();
                following
            }
            _ => {
                answer.push('<');
                after
            }
        };
    }
    (answer + rest).trim().to_owned()
}

fn split_tag(text: &str) -> Option<(&'static str, &str)> {
    TAGS.into_iter().find_map(|tag| Some((tag, text.strip_prefix(tag)?)))
}

#[cfg(test)]
mod tests {
    use super::strip;

    #[test]
    fn reasoning_goes_however_it_is_marked() {
        assert_eq!(strip("<think>\n嗯 `a < b\n</think>\n\n你好 🙂"), "你好 🙂");
        assert_eq!(strip("A <thinking>x</thinking>B <think>y</think>C"), "A B C");
        assert_eq!(strip("opened in the prompt</think>Yes"), "Yes");
        assert_eq!(strip("<think>cut off"), "");
    }

    #[test]
    fn talk_of_tags_stays() {
        for text in ["1 < 2 <b>", "Use `<think>` and `</think>`.", "```\n<think>a</think>\n```"] {
            assert_eq!(strip(text), text);
        }
    }
}
