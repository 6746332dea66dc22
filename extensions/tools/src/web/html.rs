//! Parses HTML that nobody vouches for.
//!
//! A small page can be made to take quadratic time or memory, or to overflow the stack of whatever
//! walks its tree. So the parser is fed in steps, and stops at a limit.

use std::time::{Duration, Instant};

use dom_query::{Document, NodeId, NodeRef};
use html5ever::TokenizerResult;
use html5ever::tokenizer::{BufferQueue, Token, TokenSink, TokenSinkResult, Tokenizer};
use html5ever::tree_builder::{TreeBuilder, TreeBuilderOpts};

use crate::tool::head;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_NODES: usize = 100_000;
const MAX_DEPTH: usize = 128;
const MAX_ATTRIBUTES: usize = 16;
/// Of one tag.
pub const MAX_ATTRIBUTE_BYTES: usize = 1024;
const STEP_BYTES: usize = 256;

/// As much of the page as fits the limits, and whether that is all of it.
pub fn parse(mut html: &str) -> Result<(Document, bool), &'static str> {
    let options = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
    let builder = FewAttributes(TreeBuilder::new(Document::default(), options));
    let (tokenizer, input) = (Tokenizer::new(builder, Default::default()), BufferQueue::default());
    let began = Instant::now();
    let has_room = || began.elapsed() < TIME_LIMIT && tokenizer.sink.0.sink.tree.len() < MAX_NODES;
    while !html.is_empty() && has_room() {
        let (step, rest) = html.split_at(head(html, STEP_BYTES).len());
        input.push_back(step.into());
        while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}
        html = rest;
    }
    tokenizer.end();

    let document = tokenizer.sink.0.sink;
    let is_too_deep = |node: NodeRef| node.ancestors_it(None).nth(MAX_DEPTH).is_some();
    if document.root().descendants_it().any(is_too_deep) {
        return Err("the page is nested too deeply to read");
    }
    Ok((document, html.is_empty()))
}

/// A tag that is left open is copied into each later paragraph, with all its attributes.
struct FewAttributes(TreeBuilder<NodeId, Document>);

impl TokenSink for FewAttributes {
    type Handle = NodeId;

    fn process_token(&self, mut token: Token, line: u64) -> TokenSinkResult<NodeId> {
        if let Token::TagToken(tag) = &mut token {
            let mut room = MAX_ATTRIBUTE_BYTES;
            tag.attrs.truncate(MAX_ATTRIBUTES);
            tag.attrs.retain(|it| {
                let left = room.checked_sub(it.name.local.len() + it.value.len());
                left.map(|left| room = left).is_some()
            });
        }
        self.0.process_token(token, line)
    }

    fn end(&self) {
        self.0.end();
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.0.adjusted_current_node_present_but_not_in_html_namespace()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_page_cannot_grow_large() {
        let html = format!("<p><a href={}>{}", "x".repeat(10_000), "<p>a".repeat(50_000));
        let (document, is_whole) = parse(&html).unwrap();
        assert!(!is_whole && document.html().len() < 1 << 20);
    }
}
