//! Printing a commit.

use std::collections::HashMap;

use gix::ObjectId;
use gix::actor::Signature;

use crate::arguments::Arguments;
use crate::error::{Error, Result, fatal};
use crate::history::Commit;
use crate::references::short;
use crate::repository::Repository;
use crate::text::width;

/// The built-in formats, in placeholders. `%M` is the `Merge:` line and `%I` the indented message.
const BUILT_IN: [(&str, &str); 4] = [
    ("short", "%MAuthor: %aN <%aE>%n%n    %s%n"),
    ("medium", "%MAuthor: %aN <%aE>%nDate:   %ad%n%I"),
    ("full", "%MAuthor: %aN <%aE>%nCommit: %cN <%cE>%n%I"),
    (
        "fuller",
        "%MAuthor:     %aN <%aE>%nAuthorDate: %ad%nCommit:     %cN <%cE>%nCommitDate: %cd%n%I",
    ),
];

pub(crate) struct Pretty {
    pub(crate) format: String,
    /// Whether a line end follows each commit, rather than standing between two.
    pub(crate) terminates: bool,
    pub(crate) is_oneline: bool,
    pub(crate) date: String,
    abbreviation: Option<usize>,
    decorations: HashMap<ObjectId, Vec<String>>,
    notes: Option<ObjectId>,
}

impl Commit {
    /// The first paragraph as one line, and the rest.
    pub(crate) fn subject_and_body(&self) -> (String, String) {
        let is_blank = |line: &&str| line.trim().is_empty();
        let mut lines = self.message.split_inclusive('\n').skip_while(is_blank);
        let subject: Vec<_> =
            lines.by_ref().take_while(|it| !is_blank(it)).map(str::trim_end).collect();
        (subject.join(" "), lines.skip_while(is_blank).collect())
    }
}

impl Pretty {
    /// `usual` is the format where none is given.
    pub(crate) fn take(
        repository: &Repository<'_>,
        arguments: &mut Arguments,
        usual: &str,
    ) -> Result<Self> {
        let (oneline, given) =
            (arguments.flag("--oneline"), arguments.optional("--pretty --format", "medium"));
        let shows_notes = arguments.flag("--show-notes --notes")
            || (given.is_none() && !oneline && usual == "medium");
        let name = given.unwrap_or(if oneline { "oneline" } else { usual }.into());
        let id = if arguments.flag("--abbrev-commit") || oneline { "%h" } else { "%H" };
        let decoration = arguments.optional("--decorate", "short");
        if decoration.as_deref() == Some("full") {
            return arguments.lacks("--decorate=full");
        }
        let decorates =
            decoration.is_some_and(|it| it == "short") & !arguments.flag("--no-decorate");
        let id = format!("{id}{}", if decorates { "%d" } else { "" });
        let (format, terminates) = match BUILT_IN.iter().find(|(known, _)| *known == name) {
            Some((_, rest)) => {
                (format!("commit {id}%n{rest}{}", if shows_notes { "%O" } else { "" }), false)
            }
            None if name == "oneline" => (format!("{id} %s"), true),
            None if name == "reference" => ("%h (%s, %as)".into(), true),
            None => match name.split_once(':') {
                Some((kind @ ("format" | "tformat"), format)) => (format.into(), kind == "tformat"),
                _ if name.is_empty() || name.contains('%') => (name.clone(), true),
                _ => return arguments.lacks(&format!("--pretty={name}")),
            },
        };
        let is_decorated = format.contains("%d") || format.contains("%D");
        let relative = arguments.flag("--relative-date").then(|| "relative".into());
        Ok(Self {
            decorations: if is_decorated { decorations(repository)? } else { HashMap::new() },
            notes: repository.object("refs/notes/commits"),
            date: arguments.value("--date").or(relative).unwrap_or("default".into()),
            abbreviation: arguments.number("--abbrev")?,
            is_oneline: name == "oneline",
            format,
            terminates,
        })
    }

    pub(crate) fn render(&self, repository: &Repository<'_>, commit: &Commit) -> Result<String> {
        let (mut text, mut rest, mut column) = (String::new(), self.format.as_str(), None);
        while let Some((plain, after)) = rest.split_once('%') {
            repository.go_on()?;
            text += plain;
            let group = after.find(')').map(|end| after.split_at(end + 1));
            rest = match (after.get(..2), group) {
                // Colours are off, as in any pipe.
                (Some("C("), Some((_, after))) => after,
                (Some("<(" | ">("), Some((layout, after))) => {
                    column = Some(layout);
                    after
                }
                _ => {
                    let (value, length) = self.placeholder(repository, commit, after)?;
                    text += &column
                        .take()
                        .map_or(Ok(value.clone()), |layout| in_column(&value, layout))?;
                    &after[length..]
                }
            };
        }
        Ok(text + rest)
    }

    /// The value of the placeholder that `text` starts with, and its length.
    fn placeholder(
        &self,
        repository: &Repository<'_>,
        commit: &Commit,
        text: &str,
    ) -> Result<(String, usize)> {
        let brief = |id: &ObjectId| repository.abbreviate(*id, self.abbreviation);
        let parents = |spell: &dyn Fn(&ObjectId) -> String| {
            commit.parents.iter().map(spell).collect::<Vec<_>>().join(" ")
        };
        let names = || self.decorations.get(&commit.id).map(|all| all.join(", "));
        let lacks =
            || Err(Error::Lacks(format!("--format=%{}", text.chars().take(2).collect::<String>())));
        if let Some(colour) =
            ["Cred", "Cgreen", "Cblue", "Creset"].iter().find(|it| text.starts_with(**it))
        {
            return Ok((String::new(), colour.len()));
        }
        let value = match text.as_bytes() {
            [side @ (b'a' | b'c'), part, ..] => {
                let who = if *side == b'a' { &commit.author } else { &commit.committer };
                return self
                    .person(repository, who, *part)?
                    .map_or_else(lacks, |value| Ok((value, 2)));
            }
            [b'x', ..] => {
                let byte = text
                    .get(1..3)
                    .and_then(|it| u8::from_str_radix(it, 16).ok())
                    .filter(u8::is_ascii);
                return byte.map_or_else(lacks, |byte| Ok((char::from(byte).into(), 3)));
            }
            [b'H', ..] => commit.id.to_string(),
            [b'h', ..] => brief(&commit.id),
            [b'T', ..] => repository.tree(commit.id)?.to_string(),
            [b't', ..] => brief(&repository.tree(commit.id)?),
            [b'P', ..] => parents(&ToString::to_string),
            [b'p', ..] => parents(&brief),
            [b's', ..] => commit.subject_and_body().0,
            [b'b', ..] => commit.subject_and_body().1,
            [b'B', ..] => commit.message.clone(),
            [b'D', ..] => names().unwrap_or_default(),
            [b'd', ..] => names().map(|it| format!(" ({it})")).unwrap_or_default(),
            [b'N', ..] => self.note(repository, commit).unwrap_or_default(),
            [b'M', ..] if commit.parents.len() > 1 => format!("Merge: {}\n", parents(&brief)),
            [b'M', ..] => String::new(),
            [b'I', ..] => indented("\n", &commit.message),
            [b'O', ..] => {
                indented("\nNotes:\n", &self.note(repository, commit).unwrap_or_default())
            }
            [b'n', ..] => "\n".into(),
            [b'%', ..] => "%".into(),
            _ => return lacks(),
        };
        Ok((value, 1))
    }

    fn person(
        &self,
        repository: &Repository<'_>,
        who: &Signature,
        part: u8,
    ) -> Result<Option<String>> {
        let mapped = || repository.mailmap().resolve(who.to_ref(&mut Default::default()));
        let style = match part {
            b'n' => return Ok(Some(who.name.to_string())),
            b'e' => return Ok(Some(who.email.to_string())),
            b'N' => return Ok(Some(mapped().name.to_string())),
            b'E' => return Ok(Some(mapped().email.to_string())),
            b'd' => &self.date,
            b'D' => "rfc",
            b'r' => "relative",
            b't' => "unix",
            b'i' => "iso",
            b'I' => "iso-strict",
            b's' => "short",
            _ => return Ok(None),
        };
        repository.date(who.time, style).map(Some)
    }

    /// A note is a file named after its commit, in up to three folders of two digits each.
    fn note(&self, repository: &Repository<'_>, commit: &Commit) -> Option<String> {
        let (tree, name) =
            (repository.git.find_commit(self.notes?).ok()?.tree().ok()?, commit.id.to_string());
        let entry = (0..4).find_map(|depth| {
            let (folders, file) = name.as_bytes().split_at(2 * depth);
            tree.lookup_entry(folders.chunks(2).chain([file])).ok()?
        })?;
        Some(String::from_utf8_lossy(&entry.object().ok()?.data).into())
    }
}

fn indented(title: &str, message: &str) -> String {
    let lines = message.trim_end().lines().skip_while(|line| line.trim().is_empty()).map(|line| {
        let expand =
            |done: String, part: &str| format!("{done}{}{part}", " ".repeat(8 - width(&done) % 8));
        let mut parts = line.trim_end().split('\t');
        format!(
            "    {}\n",
            parts.next().map(|first| parts.fold(first.into(), expand)).unwrap_or_default()
        )
    });
    let lines: String = lines.collect();
    if lines.is_empty() { lines } else { format!("{title}{lines}") }
}

/// `layout` is such as `<(20,trunc)`.
fn in_column(value: &str, layout: &str) -> Result<String> {
    let inner = &layout[2..layout.len() - 1];
    let (columns, cuts) = inner.strip_suffix(",trunc").map_or((inner, false), |it| (it, true));
    let Ok(columns @ 2..) = columns.parse::<u8>().map(usize::from) else {
        return fatal(format!("%{layout} is no layout"));
    };
    let mut value = value.to_owned();
    if cuts && width(&value) > columns {
        value.truncate(value.floor_char_boundary(4 * columns));
        while width(&value) + 2 > columns {
            value.pop();
        }
        value += "..";
    }
    let space = " ".repeat(columns.saturating_sub(width(&value)));
    Ok(if layout.starts_with('<') { value + &space } else { space + &value })
}

fn decorations(repository: &Repository<'_>) -> Result<HashMap<ObjectId, Vec<String>>> {
    let (mut all, branch) = (HashMap::<_, Vec<_>>::new(), repository.branch());
    let head = branch.as_ref().map_or("HEAD".into(), |branch| format!("HEAD -> {branch}"));
    all.extend(repository.head().map(|id| (id, vec![head])));
    for reference in repository.references("refs/")?.iter().rev() {
        let name = match reference.name.split('/').nth(1) {
            Some("heads") if branch.as_deref() == Some(short(&reference.name)) => continue,
            Some("heads" | "remotes") => short(&reference.name).into(),
            Some("tags") => format!("tag: {}", short(&reference.name)),
            Some("stash") => reference.name.clone(),
            _ => continue,
        };
        all.entry(reference.commit).or_default().push(name);
    }
    Ok(all)
}
