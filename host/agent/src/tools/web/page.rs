//! A page as the text that a model reads.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use encoding_rs::{Encoding, UTF_8};
use guildhall_policy::Url;
use htmd::element_handler::{HandlerResult, Handlers};
use htmd::options::{NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};
use regex::bytes::Regex;

/// Converting recurses, and parsing takes time that grows with the tags times their depth.
const DEEPEST: usize = 256;
const MOST_TAGS: usize = 200_000;
/// The bytes of all links, lists and quotations, each counted with what is inside it.
const MOST_MADE: usize = 32 << 20;

const UNREAD: [&str; 8] =
    ["script", "style", "noscript", "template", "svg", "iframe", "nav", "select"];

static CHARSET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)charset\s*=\s*["']?([\w-]+)"#).expect("the pattern is valid")
});

static BASE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)<base\s[^<>]*href\s*=\s*["']?([^"'\s>]+)"#).expect("the pattern is valid")
});

/// `kind` is the `Content-Type`, in lower case.
pub(super) fn text(bytes: &[u8], kind: &str, base: Url) -> Result<String, String> {
    let is_html =
        kind.contains("html") || (kind.is_empty() && bytes.trim_ascii_start().starts_with(b"<"));
    let essence = kind.split(';').next().unwrap_or_default().trim();
    let syntax = essence.rsplit(['/', '+', '-']).next().unwrap_or_default();
    if !essence.starts_with("text/")
        && !["", "json", "ndjson", "xml", "javascript", "yaml"].contains(&syntax)
    {
        return Err(format!(
            "it is {kind}, which is not text. A script can download it, if policy gives scripts its host"
        ));
    }
    // As HTML prescribes: the header, or else a `meta` in the first kilobyte.
    let declared = [kind.as_bytes(), &bytes[..bytes.len().min(if is_html { 1024 } else { 0 })]];
    let encoding =
        declared.iter().find_map(|text| Encoding::for_label(&CHARSET.captures(text)?[1]));
    let text = encoding.unwrap_or(UTF_8).decode(bytes).0;
    if !is_html {
        return Ok(text.into());
    }
    markdown(&text, base)
}

fn markdown(html: &str, base: Url) -> Result<String, String> {
    if html.matches('<').count() > MOST_TAGS {
        return Err(format!("the page has more than {MOST_TAGS} tags"));
    }
    let declared =
        BASE.captures(html.as_bytes()).and_then(|it| base.join(str::from_utf8(&it[1]).ok()?).ok());
    let (base, made) = (declared.unwrap_or(base), Arc::new(AtomicUsize::new(0)));
    // A link is of use only whole, and an image only by what is said of it.
    let link = move |handlers: &dyn Handlers, element: &Element<'_>| {
        let label = handlers.walk_children(element.node, element.context).content;
        let target = element
            .node
            .attr("href")
            .filter(|it| !it.starts_with('#'))
            .and_then(|it| base.join(&it).ok());
        let (words, [before, after]) = (
            one_line(&label),
            [label.starts_with(' '), label.ends_with(' ')].map(|it| if it { " " } else { "" }),
        );
        Some(
            target
                .filter(|_| !words.is_empty())
                .map_or(label, |url| format!("{before}[{words}]({url}){after}"))
                .into(),
        )
    };
    let usual = |handlers: &dyn Handlers, element: &Element<'_>| handlers.fallback(element);
    let image = |_: &dyn Handlers, element: &Element<'_>| {
        element.node.attr("alt").map(|it| it.to_string().into())
    };
    let converter = HtmlToMarkdown::builder().skip_tags(UNREAD.into()).options(Options {
        nesting_depth_limit: NestingDepthLimit::Error(DEEPEST),
        ..Options::default()
    });
    let converter = converter
        .add_handler(vec!["a"], counted(link, made.clone()))
        .add_handler(vec!["blockquote", "li", "ol", "ul"], counted(usual, made.clone()))
        .add_handler(vec!["img"], image)
        .add_handler(vec!["table", "thead", "tbody", "tfoot", "tr", "th", "td"], table);
    let text = converter
        .build()
        .convert(html)
        .map_err(|error| format!("the page cannot be read: {error}"))?;
    if made.load(Relaxed) > MOST_MADE {
        Err("the page is too large as Markdown".into())
    } else {
        Ok(text)
    }
}

/// For an element whose Markdown can be much longer than its HTML.
fn counted(
    handler: impl Fn(&dyn Handlers, &Element<'_>) -> Option<HandlerResult> + Send + Sync,
    made: Arc<AtomicUsize>,
) -> impl Fn(&dyn Handlers, &Element<'_>) -> Option<HandlerResult> + Send + Sync {
    move |handlers, element| {
        let result = (made.load(Relaxed) <= MOST_MADE).then(|| handler(handlers, element))??;
        (made.fetch_add(result.content.len(), Relaxed) <= MOST_MADE).then_some(result)
    }
}

/// A row a line. The converter's own tables need a header, and pad each cell to the widest.
fn table(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let inner = handlers.walk_children(element.node, element.context).content;
    let text = match element.tag {
        "td" | "th" => format!("| {}\n", one_line(&inner)),
        "tr" => format!("{} |\n", one_line(&inner)),
        "table" => format!("\n\n{}\n\n", inner.trim()),
        _ => inner,
    };
    Some(text.into())
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
