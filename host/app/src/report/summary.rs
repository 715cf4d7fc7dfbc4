//! A report in a few lines.

use super::Report;
use crate::inert;

const MOST_FILES: usize = 20;

impl Report {
    /// Who did what, what was made and what was refused, a line each. They are not yet inert.
    pub fn summary(&self) -> Vec<String> {
        let Report {
            run, members, files, artifacts, denials, denied, missing, lacked_search, ..
        } = self;
        let mut lines = Vec::new();
        let mut add = |label: &str, values: Vec<String>| {
            let labels = [label].into_iter().chain(std::iter::repeat(""));
            lines.extend(labels.zip(values).map(|(label, value)| format!("{label:<9}{value}")));
        };
        let each = members.iter().map(|it| {
            let tokens = match it.usage.input + it.usage.output {
                0 => String::new(),
                _ => format!(", {} tokens in, {} out", it.usage.input, it.usage.output),
            };
            let noun = if it.replies == 1 { "reply" } else { "replies" };
            format!("{}: {} {noun}{tokens}", it.member, it.replies)
        });
        add("Members", each.collect());
        let tokens: u64 = members.iter().map(|it| it.usage.input + it.usage.output).sum();
        let cached: u64 = members.iter().map(|it| it.usage.cached).sum();
        add(
            "Tokens",
            (tokens > 0)
                .then(|| format!("{tokens}, of which {cached} were cached"))
                .into_iter()
                .collect(),
        );
        let more =
            (files.len() > MOST_FILES).then(|| format!("and {} more", files.len() - MOST_FILES));
        add(
            "Files",
            files
                .iter()
                .take(MOST_FILES)
                .map(|file| file.display().to_string())
                .chain(more)
                .collect(),
        );
        add("Results", artifacts.iter().map(|it| it.place.clone()).collect());
        let no_search = "WebSearch was not offered, since config.toml has no [search] provider";
        add("Web", lacked_search.then(|| no_search.into()).into_iter().collect());
        add("Missing", (!missing.is_empty()).then(|| missing.join(", ")).into_iter().collect());
        add(
            "Denied",
            [denials.to_string()]
                .into_iter()
                .chain(denied.iter().map(|it| inert::glance(it)))
                .collect(),
        );
        add(
            "Review",
            (!files.is_empty())
                .then(|| format!("guildhall changes {run}; guildhall undo {run}"))
                .into_iter()
                .collect(),
        );
        add("Log", vec![format!("guildhall show {run}; guildhall audit {run}")]);
        lines
    }
}
