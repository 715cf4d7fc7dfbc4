//! A node with what surrounds it. Each look is bounded, so that a walk stays linear.

use tree_sitter::Node;

use crate::text::{head, tail};

pub(super) struct Site<'a> {
    pub(super) node: Node<'a>,
    /// Outermost first. `Node::parent` would search from the root each time.
    pub(super) parents: &'a [Node<'a>],
    pub(super) source: &'a str,
    pub(super) first_line: usize,
}

impl<'a> Site<'a> {
    pub(super) fn line(&self) -> usize {
        self.line_of(self.node)
    }

    pub(super) fn line_of(&self, node: Node) -> usize {
        self.first_line + node.start_position().row
    }

    pub(super) fn text(&self) -> &'a str {
        self.text_of(self.node)
    }

    pub(super) fn text_of(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    pub(super) fn field(&self, name: &str) -> &'a str {
        self.node.child_by_field_name(name).map_or("", |node| self.text_of(node))
    }

    /// The end of a call's function, such as `urllib.request.urlopen`.
    pub(super) fn callee(&self) -> &'a str {
        tail(self.field("function"), 60)
    }

    /// The start of a call's arguments, with the opening parenthesis.
    pub(super) fn arguments(&self) -> &'a str {
        head(self.field("arguments"), 400)
    }

    /// The code just before the node, on its line.
    pub(super) fn before(&self) -> &'a str {
        let before = tail(self.source.get(..self.node.start_byte()).unwrap_or_default(), 60);
        before.rsplit('\n').next().unwrap_or_default()
    }

    pub(super) fn after(&self) -> &'a str {
        head(self.source.get(self.node.end_byte()..).unwrap_or_default(), 80)
    }

    pub(super) fn is_assigned(&self) -> bool {
        pattern!(r"^ *=[^=]").is_match(self.after())
    }

    /// The kind of the parent, for 1, of its parent, for 2, and so on.
    pub(super) fn above(&self, levels: usize) -> &'a str {
        self.parents.len().checked_sub(levels).map_or("", |at| self.parents[at].kind())
    }

    pub(super) fn is_within(&self, kind: &str) -> bool {
        self.parents.iter().rev().take(8).any(|parent| parent.kind() == kind)
    }
}

/// The string with which the code starts, after any brackets.
pub(super) fn first_string(code: &str) -> Option<&str> {
    let found = pattern!(r#"^[(\[\s]*[rfb]?(?:"([^"]*)"|'([^']*)'|`([^`]*)`)"#).captures(code)?;
    found.iter().skip(1).flatten().next().map(|it| it.as_str())
}

/// The strings with which a call's arguments start, in a list or not.
pub(super) fn leading_strings(mut code: &str) -> Vec<&str> {
    let next = pattern!(r#"^[(\[\s]*[rfb]?(?:"([^"]*)"|'([^']*)'|`([^`]*)`)\s*(,?)"#);
    let mut strings = Vec::new();
    while let Some(found) = next.captures(code) {
        strings.extend(found.iter().skip(1).flatten().next().map(|it| it.as_str()));
        code = if found[4].is_empty() { "" } else { &code[found.get_match().end()..] };
    }
    strings
}
