//! Cuts a long Markdown reply into parts that fit a platform.
//!
//! The same text always gives the same parts, so sending can resume after a crash. Cuts fall
//! between lines, else between words, else between graphemes. A code block that is cut is closed,
//! and opened again in the next part.

use unicode_segmentation::UnicodeSegmentation;

/// Leaves room for text between two of the longest fences.
const SMALLEST_LIMIT: usize = 4 * LONGEST_FENCE;
/// A longer line is plain text, since repeating it could fill every part.
const LONGEST_FENCE: usize = 64;

/// How much one part may hold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Limit {
    /// In UTF-16 units, as the platforms count.
    pub units: usize,
    /// Whether the plugin counts after it has escaped the text as HTML.
    pub escaped: bool,
}

impl Limit {
    fn width(self, character: char) -> usize {
        match character {
            '<' | '>' | '&' if self.escaped => "&amp;".len(),
            _ => character.len_utf16(),
        }
    }

    fn measure(self, text: &str) -> usize {
        text.chars().map(|character| self.width(character)).sum()
    }

    /// The offset of the first character of `text` that `room` cannot hold.
    fn overflow(self, text: &str, room: usize) -> Option<usize> {
        let mut used = 0;
        text.find(|character| {
            used += self.width(character);
            used > room
        })
    }
}

pub fn split(text: &str, limit: Limit) -> Vec<String> {
    let limit = Limit { units: limit.units.max(SMALLEST_LIMIT), ..limit };
    let mut parts = Parts { limit, ..Parts::default() };
    text.lines().for_each(|line| parts.add(line));
    parts.finish_part();
    parts.done
}

#[derive(Clone, Copy)]
struct Fence<'a> {
    opening: &'a str,
    /// The opening line without its language.
    closing: &'a str,
}

impl<'a> Fence<'a> {
    fn opened_by(line: &'a str) -> Option<Self> {
        let bare = line.trim_start();
        let mark =
            ["```", "~~~"].into_iter().find(|mark| bare.starts_with(mark))?.chars().next()?;
        let language = bare.trim_start_matches(mark);
        let closing = line.strip_suffix(language)?;
        (line.len() <= LONGEST_FENCE && !language.contains(['`', '<', '>', '&']))
            .then_some(Self { opening: line, closing })
    }

    /// The block that is open after `line`, given the one that was open before it.
    fn after(open: Option<Self>, line: &'a str) -> Option<Self> {
        let Some(open) = open else { return Self::opened_by(line) };
        let marks = open.closing.trim_start();
        let closes = line
            .trim()
            .strip_prefix(marks)
            .is_some_and(|more| more.chars().all(|c| marks.contains(c)));
        (!closes).then_some(open)
    }
}

#[derive(Default)]
struct Parts<'a> {
    limit: Limit,
    done: Vec<String>,
    lines: Vec<&'a str>,
    /// The width of `lines`, with a line break after each.
    used: usize,
    fence: Option<Fence<'a>>,
    /// Whether the open block has no line in this part yet.
    block_is_empty: bool,
}

impl<'a> Parts<'a> {
    fn add(&mut self, mut line: &'a str) {
        while !self.fits(line) {
            // A line that would leave much of this part unused is cut, not moved whole.
            if self.used < self.limit.units / 2 {
                let room = self.limit.units - self.used - LONGEST_FENCE - 1;
                let (head, tail) =
                    self.limit.overflow(line, room).map_or((line, ""), |most| cut(line, most));
                self.push(head);
                line = tail;
            }
            self.finish_part();
        }
        self.push(line);
    }

    fn fits(&self, line: &'a str) -> bool {
        let closing = Fence::after(self.fence, line).map_or(0, |fence| 1 + fence.closing.len());
        let room = self.limit.units.checked_sub(self.used + closing);
        room.is_some_and(|room| self.limit.overflow(line, room).is_none())
    }

    fn push(&mut self, line: &'a str) {
        let fence = Fence::after(self.fence, line);
        self.block_is_empty = self.fence.is_none() && fence.is_some();
        self.fence = fence;
        self.used += self.limit.measure(line) + 1;
        self.lines.push(line);
    }

    fn finish_part(&mut self) {
        let open = self.fence.take();
        match open {
            Some(_) if self.block_is_empty => drop(self.lines.pop()),
            Some(fence) => self.lines.push(fence.closing),
            None => {}
        }
        let text = std::mem::take(&mut self.lines).join("\n");
        if !text.trim().is_empty() {
            self.done.push(text.trim_start_matches('\n').trim_end().to_owned());
        }
        self.used = 0;
        if let Some(fence) = open {
            self.push(fence.opening);
        }
    }
}

/// Cuts at the best boundary that is not past the offset `most`.
fn cut(line: &str, most: usize) -> (&str, &str) {
    let starts = line.grapheme_indices(true).take_while(|(at, _)| *at <= most);
    let late: Vec<_> = starts.filter(|(at, _)| *at > most / 2).collect();
    let after_space = late.windows(2).rfind(|pair| pair[0].1 == " ").map(|pair| pair[1].0);
    line.split_at(after_space.or(late.last().map(|(at, _)| *at)).unwrap_or(most))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const FAMILY: &str = "👨‍👩‍👧‍👦";

    fn split(text: &str, units: usize) -> Vec<String> {
        super::split(text, Limit { units, escaped: false })
    }

    fn width(text: &str) -> usize {
        text.encode_utf16().count()
    }

    #[test]
    fn parts_still_fit_once_they_are_escaped() {
        let parts = super::split(&"a&b ".repeat(400), Limit { units: 2000, escaped: true });
        assert_eq!(parts.len(), 2);
        assert!(parts.iter().all(|part| part.replace('&', "&amp;").len() <= 2000));
    }

    #[test]
    fn a_short_reply_is_one_part_and_a_blank_one_is_none() {
        assert_eq!(split("one\n\n  two", 2000), ["one\n\n  two"]);
        assert!(split(" \n", 2000).is_empty());
    }

    #[test]
    fn a_cut_block_is_closed_and_keeps_its_language() {
        let parts = split(&format!("```rust\n{}```", "let x = 1;\n".repeat(500)), 2000);
        assert_eq!(parts.len(), 3);
        for part in parts {
            assert!(part.starts_with("```rust\nlet") && part.ends_with(";\n```"), "{part}");
        }
    }

    #[test]
    fn a_shorter_fence_inside_a_block_is_its_text() {
        let parts = split(&format!("````\n```\n{}````", "text\n".repeat(100)), 300);
        assert!(parts.iter().all(|part| part.starts_with("````\n") && part.ends_with("\n````")));
    }

    #[test]
    fn words_and_emoji_stay_whole() {
        for unit in ["word ", FAMILY] {
            let parts = split(&unit.repeat(1000), 2000);
            assert!(parts.len() > 1);
            assert!(parts.iter().all(|part| part.replace(unit.trim(), "").trim().is_empty()));
        }
    }

    fn markdown() -> impl Strategy<Value = String> {
        let word =
            prop::sample::select(vec!["word", " ", "你好", FAMILY, "e\u{301}", "\n", "\n\n"]);
        let run = (word, 1..120_usize).prop_map(|(word, times)| word.repeat(times));
        let fence = prop::sample::select(vec!["\n```\n", "\n  ```\n"]).prop_map(String::from);
        prop::collection::vec(prop_oneof![4 => run, 1 => fence], 0..40).prop_map(|it| it.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..Default::default() })]

        #[test]
        fn parts_fit_close_their_fences_and_lose_nothing(text in markdown(), limit in 256..2000_usize) {
            let parts = split(&text, limit);
            for part in &parts {
                prop_assert!(!part.trim().is_empty() && width(part) <= limit);
                prop_assert_eq!(part.matches("```").count() % 2, 0);
            }
            let words = |text: &str| text.replace(['`', ' ', '\n'], "");
            prop_assert_eq!(words(&parts.concat()), words(&text));
        }

        #[test]
        fn any_text_at_all_gives_parts_that_fit(text in "([`~]{1,90}|[ \n\u{301}x😀]{1,400}){0,20}") {
            prop_assert!(split(&text, SMALLEST_LIMIT).iter().all(|it| width(it) <= SMALLEST_LIMIT));
        }
    }
}
