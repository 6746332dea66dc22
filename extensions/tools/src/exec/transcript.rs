//! The end of what a command has printed.

use crate::tool::{MAX_RESULT_BYTES, head, tail};

const KEPT_BYTES: usize = 200_000;

#[derive(Default)]
pub struct Transcript {
    text: String,
    dropped_lines: usize,
    unread_bytes: usize,
}

impl Transcript {
    pub fn push(&mut self, text: &str) {
        self.text += text;
        self.unread_bytes += text.len();
        if self.text.len() > 2 * KEPT_BYTES {
            let kept = self.text.split_off(self.text.len() - tail(&self.text, KEPT_BYTES).len());
            self.dropped_lines += std::mem::replace(&mut self.text, kept).matches('\n').count();
        }
    }

    pub fn unread_bytes(&self) -> usize {
        self.unread_bytes
    }

    /// What has come since the last time, or the end of that.
    pub fn take_unread(&mut self) -> String {
        let unread = std::mem::take(&mut self.unread_bytes);
        let shown = tail(&self.text, unread.min(MAX_RESULT_BYTES));
        match unread - shown.len() {
            0 => shown.to_owned(),
            left_out => format!("[{left_out} earlier bytes are left out.]\n{shown}"),
        }
    }

    /// Lines from `offset`, which counts from 0, or else the last ones.
    pub fn lines(&self, offset: Option<usize>, limit: usize) -> String {
        let lines: Vec<_> = self.text.split_inclusive('\n').collect();
        let first = offset.map_or(lines.len().saturating_sub(limit), |offset| {
            offset.saturating_sub(self.dropped_lines)
        });
        let (mut page, mut count) = (String::new(), 0);
        for line in lines.iter().skip(first).take(limit) {
            if count > 0 && page.len() + line.len() > MAX_RESULT_BYTES {
                break;
            }
            page += head(line, MAX_RESULT_BYTES);
            count += 1;
        }
        let [first, all] = [first, lines.len()].map(|it| it.saturating_add(self.dropped_lines));
        format!("[{count} of {all} lines, from offset {first}]\n{page}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_keeps_its_end_and_its_line_numbers() {
        let mut transcript = Transcript::default();
        (0..100_000).for_each(|line| transcript.push(&format!("风筝🪁{line}\n")));
        assert!(transcript.text.len() <= 2 * KEPT_BYTES);
        let wanted = "[1 of 100000 lines, from offset 99000]\n风筝🪁99000\n";
        assert_eq!(transcript.lines(Some(99_000), 1), wanted);

        let unread = transcript.take_unread();
        assert!(unread.contains("left out") && unread.ends_with("风筝🪁99999\n"));
        transcript.push("more");
        assert_eq!(transcript.take_unread(), "more");
    }
}
