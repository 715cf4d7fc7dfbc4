//! `ls`, as it prints to a pipe.

use std::cmp::Reverse;
use std::io;
use std::time::Duration;

use anyhow::Result;

use super::entry::{self, Entry, OWNER};
use super::{archive, date};
use crate::call::Call;
use crate::options::Options;

const OPTIONS: &str = "1 A|almost-all a|all color? d|directory F|classify full-time G|no-group g \
    group-directories-first h|human-readable I|ignore= L|dereference l m n|numeric-uid-gid o p \
    R|recursive r|reverse S sort= t time-style= U X";

/// An older time is shown with its year.
const HALF_A_YEAR: Duration = Duration::from_secs(365 * 43_200);

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options(OPTIONS)?;
    let list = List { call, options: &options, is_long: options.has("l g n o full-time") };
    let names = if options.operands.is_empty() { &["."] } else { &options.operands[..] };
    let (mut entries, mut status) = (Vec::new(), 0);
    for name in names {
        let follows = options.has("L") || !(list.is_long || options.has("d F"));
        let entry = |follows| Entry::new(name, call.path(name), follows);
        match entry(follows).or_else(|_| entry(false)) {
            Ok(entry) => entries.push(entry),
            Err(error) => status = 2 * call.fail(&format!("cannot access '{name}'"), error).await?,
        }
    }
    list.sort(&mut entries);
    let (mut folders, files): (Vec<_>, _) =
        entries.into_iter().partition(|it| it.metadata.is_dir() && !options.has("d"));
    call.print(list.lines(&files)).await?;
    let mut gap = if files.is_empty() { "" } else { "\n" };
    folders.reverse();
    while let Some(folder) = folders.pop() {
        if names.len() > 1 || options.has("R") {
            call.print(format!("{gap}{}:\n", folder.name)).await?;
            gap = "\n";
        }
        let entries = match list.children(&folder) {
            Ok(entries) => entries,
            Err(error) => {
                status = 2 * call
                    .fail(&format!("cannot open directory '{}'", folder.name), error)
                    .await?;
                continue;
            }
        };
        if list.is_long {
            let total: u64 = entries.iter().map(Entry::on_disk).sum();
            let total =
                if options.has("h") { entry::human(total) } else { (total / 1024).to_string() };
            call.print(format!("total {total}\n")).await?;
        }
        call.print(list.lines(&entries)).await?;
        for inner in entries.into_iter().rev().filter(|it| options.has("R") && it.metadata.is_dir())
        {
            if !matches!(inner.name.as_str(), "." | "..") {
                let name = format!("{}/{}", folder.name.trim_end_matches('/'), inner.name);
                folders.push(Entry { name, ..inner });
            }
        }
    }
    Ok(status)
}

struct List<'a> {
    call: &'a Call<'a>,
    options: &'a Options<'a>,
    is_long: bool,
}

impl List<'_> {
    fn children(&self, folder: &Entry) -> io::Result<Vec<Entry>> {
        let mut names = archive::sorted_names(&folder.path)?;
        match self.options.last("a A") {
            Some(("a", _)) => names.extend([".".into(), "..".into()]),
            Some(_) => {}
            None => names.retain(|name| !name.starts_with('.')),
        }
        names.retain(|name| !self.options.values("I").iter().any(|it| archive::matches(it, name)));
        // What another process has removed since the listing is left out.
        let entry =
            |name: &String| Entry::new(name, folder.path.join(name), self.options.has("L")).ok();
        let mut entries: Vec<_> = names.iter().filter_map(entry).collect();
        self.sort(&mut entries);
        Ok(entries)
    }

    fn sort(&self, entries: &mut [Entry]) {
        entries.sort_by(|left, right| left.name.cmp(&right.name));
        match self.options.last("S sort t X") {
            Some(("S", _) | (_, "size")) => entries.sort_by_key(|it| Reverse(it.metadata.len())),
            Some(("t", _) | (_, "time")) => entries.sort_by_key(|it| Reverse(it.modified())),
            Some(("X", _) | (_, "extension")) => {
                entries.sort_by_key(|it| it.path.extension().map(ToOwned::to_owned));
            }
            _ => {}
        }
        if self.options.has("r") {
            entries.reverse();
        }
        if self.options.has("group-directories-first") {
            entries.sort_by_key(|it| !it.metadata.is_dir());
        }
    }

    fn lines(&self, entries: &[Entry]) -> String {
        let options = self.options;
        if !self.is_long {
            let names: Vec<_> = entries.iter().map(|entry| self.name(entry)).collect();
            let ending = if names.is_empty() { "" } else { "\n" };
            return names.join(if options.has("m") { ", " } else { "\n" }) + ending;
        }
        let size = |entry: &Entry| match entry.metadata.len() {
            size if options.has("h") => entry::human(size),
            size => size.to_string(),
        };
        let width = entries.iter().map(|entry| size(entry).len()).max().unwrap_or(0);
        let owner = if options.has("n") { entry::OWNER_ID } else { OWNER };
        let owners = format!("{owner} ")
            .repeat(usize::from(!options.has("g")) + usize::from(!options.has("G o")));
        let zone = date::zone(self.call);
        let line = |entry: &Entry| {
            let layout = match options.last("full-time time-style") {
                Some(("full-time", _) | (_, "full-iso")) => "%F %T.%N %z",
                Some((_, given)) => given.strip_prefix('+').unwrap_or("%F %R"),
                None if entry.modified().elapsed().is_ok_and(|age| age < HALF_A_YEAR) => "%b %e %R",
                None => "%b %e  %Y",
            };
            let time = date::format(&date::local(entry.modified(), &zone), layout);
            let (mode, links, name) = (entry.mode_letters(), entry.links(), self.name(entry));
            format!("{mode} {links} {owners}{:>width$} {time} {name}\n", size(entry))
        };
        entries.iter().map(line).collect()
    }

    fn name(&self, entry: &Entry) -> String {
        let (metadata, classifies) = (&entry.metadata, self.options.has("F"));
        if self.is_long && metadata.is_symlink() {
            return format!(
                "{} -> {}",
                entry.name,
                entry.path.read_link().unwrap_or_default().display()
            );
        }
        let mark = match metadata {
            _ if metadata.is_dir() && self.options.has("F p") => "/",
            _ if classifies && metadata.is_symlink() => "@",
            _ if classifies && entry.mode() & 0o111 != 0 => "*",
            _ => "",
        };
        format!("{}{mark}", entry.name)
    }
}
