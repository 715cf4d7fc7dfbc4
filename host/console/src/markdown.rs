//! A model's Markdown as HTML that runs nothing and loads nothing.

use guildhall_app::inert;
use pulldown_cmark::{Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd, html};

/// Markup is shown as text, an image becomes a link, and only a link to the web is kept.
pub(crate) fn render(text: &str) -> String {
    let (text, mut open, mut html) = (inert::text(text), Vec::new(), String::new());
    let events = Parser::new_ext(&text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
        .filter_map(|event| {
            Some(match event {
                Event::Html(markup) | Event::InlineHtml(markup) => Event::Text(markup),
                Event::Start(Tag::HtmlBlock) => {
                    Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
                }
                Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
                Event::Start(
                    Tag::Link { link_type, dest_url, title, id }
                    | Tag::Image { link_type, dest_url, title, id },
                ) => {
                    let is_kept = ["http://", "https://"].iter().any(|it| dest_url.starts_with(it))
                        && !open.contains(&true);
                    open.push(is_kept);
                    is_kept.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))?
                }
                Event::End(TagEnd::Link | TagEnd::Image) => {
                    open.pop()?.then_some(Event::End(TagEnd::Link))?
                }
                // Alignment is an inline style, which the page's policy forbids.
                Event::Start(Tag::Table(columns)) => {
                    Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
                }
                // Models and people mean their line ends.
                Event::SoftBreak => Event::HardBreak,
                other => other,
            })
        });
    html::push_html(&mut html, events);
    html
}

/// Its words alone, for a preview.
pub(crate) fn plain(text: &str) -> String {
    let words = Parser::new_ext(text, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Text(words) | Event::Code(words) | Event::Html(words) | Event::InlineHtml(words) => {
            Some(words.into_string())
        }
        Event::SoftBreak
        | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item | TagEnd::TableCell) => {
            Some(" ".into())
        }
        _ => None,
    });
    words.collect()
}

#[cfg(test)]
mod tests {
    use super::render;

    #[test]
    fn only_text_and_links_to_the_web_are_left() {
        let html = render(
            "**a** <img src=x> [b](javascript:c) [d](../undo) ![e](https://x.test/\"p) [f](JaVa&#115;cript:g)\u{202e}",
        );
        assert_eq!(
            html,
            "<p><strong>a</strong> &lt;img src=x&gt; b d <a href=\"https://x.test/%22p\">e</a> f\\u{202e}</p>\n"
        );
    }
}
