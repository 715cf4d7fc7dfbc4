//! `git blame`.

use std::collections::BTreeMap;
use std::ops::Range;

use gix::ObjectId;
use gix::bstr::ByteSlice;
use jiff::Timestamp;

use super::Call;
use crate::changes::Version;
use crate::error::{Result, fatal};
use crate::lines::{Lines, Spaces};
use crate::repository::Repository;
use crate::text::{padded, width};

/// Lines whose author is yet to be found: each one's place in the result, and in the version at hand.
type Open = Vec<(usize, usize)>;

struct Search<'a> {
    repository: &'a Repository<'a>,
    spaces: Spaces,
    /// By the commit's time, its id, and the file's path there.
    suspects: BTreeMap<(i64, ObjectId, String), Open>,
}

pub(super) fn blame(Call { repository, mut arguments, out, .. }: Call<'_>) -> Result<u8> {
    let [is_bare, emails, is_long, shows_root] =
        ["-s", "-e --show-email", "-l", "--root"].map(|it| arguments.flag(it));
    let (spaces, ranges, date) =
        (Spaces::take(&mut arguments), arguments.values("-L"), arguments.value("--date"));
    arguments.end()?;
    let (revision, given) = match &arguments.all_paths()[..] {
        [path] => (None, path.clone()),
        [path, revision] if repository.object(path).is_none() => {
            (Some(revision.clone()), path.clone())
        }
        [revision, path] => (Some(revision.clone()), path.clone()),
        _ => return fatal("usage: git blame [-L START,END] [REVISION] [--] FILE"),
    };
    let (start, path) = (revision.as_deref().unwrap_or("HEAD"), repository.locate(&given)?);
    let (tip, version) = (repository.commit(start)?, repository.entry(start, &path)?.1);
    if !version.is_file() {
        return fatal(format!("no such path {path} in {start}"));
    }
    let text = text(repository, &path, Version { on_disk: revision.is_none(), ..version })?;
    let lines: Vec<_> = text.lines_with_terminator().collect();
    let ranges =
        ranges.iter().map(|it| range(it, lines.len(), &path)).collect::<Result<Vec<_>>>()?;
    let wanted: Vec<_> = (0..lines.len())
        .filter(|at| ranges.is_empty() || ranges.iter().any(|it| it.contains(at)))
        .collect();

    let mut search = Search { repository, spaces, suspects: BTreeMap::new() };
    search.pass(wanted.iter().copied().enumerate().collect(), &text, tip, &path, version)?;
    let origins = search.run(wanted.len())?;

    let (mut rows, now) = (Vec::new(), Timestamp::now());
    let now = gix::date::Time::new(now.as_second(), repository.zone.to_offset(now).seconds());
    for origin in &origins {
        let commit = origin.as_ref().map(|(id, _)| repository.read_commit(*id)).transpose()?;
        let who = commit
            .as_ref()
            .map(|it| repository.mailmap().resolve(it.author.to_ref(&mut Default::default())));
        let name = match &who {
            _ if emails => format!(
                "<{}>",
                who.as_ref().map_or("not.committed.yet".into(), |it| it.email.to_string())
            ),
            who => who.as_ref().map_or("Not Committed Yet".into(), |it| it.name.to_string()),
        };
        let is_boundary = !shows_root && commit.as_ref().is_some_and(|it| it.parents.is_empty());
        let id = commit.map_or(ObjectId::null(tip.kind()), |it| it.id);
        let time =
            repository.date(who.map_or(now, |it| it.time), date.as_deref().unwrap_or("iso"))?;
        rows.push((
            format!("{}{id}", if is_boundary { "^" } else { "" }),
            origin.as_ref().map_or(&path, |it| &it.1),
            name,
            time,
        ));
    }
    let digits =
        if is_long { tip.kind().len_in_hex() } else { repository.abbreviate(tip, None).len() + 1 };
    let paths = rows
        .iter()
        .any(|row| *row.1 != path)
        .then(|| rows.iter().map(|row| row.1.len()).max())
        .flatten();
    let (names, numbers) = (
        rows.iter().map(|row| width(&row.2)).max().unwrap_or(0),
        wanted.last().map_or(0, |last| (last + 1).to_string().len()),
    );
    for ((id, path, name, time), at) in rows.iter().zip(wanted) {
        let path = paths.map(|columns| format!(" {}", padded(path, columns))).unwrap_or_default();
        let who = if is_bare { String::new() } else { format!("({} {time} ", padded(name, names)) };
        write!(out, "{}{path} {who}{:>numbers$}) ", &id[..digits], at + 1)?;
        out.write_all(&[lines[at].strip_suffix(b"\n").unwrap_or(lines[at]), b"\n"].concat())?;
    }
    Ok(0)
}

fn text(repository: &Repository<'_>, path: &str, version: Version) -> Result<Vec<u8>> {
    repository.contents(path, Some(version))?.into_bytes(path)
}

/// `10,20`, `10,+5`, `10` or `,20`.
fn range(text: &str, lines: usize, path: &str) -> Result<Range<usize>> {
    let (first, last) = text.split_once(',').unwrap_or((text, ""));
    let number = |text: &str, usual| {
        if text.is_empty() { Some(usual) } else { text.parse::<u32>().ok().map(|it| it as usize) }
    };
    let (Some(start @ 1..), Some(end @ 1..)) = (number(first, 1), number(last, lines.max(1)))
    else {
        return fatal(format!("-L takes line numbers here, and not '{text}'"));
    };
    let end = if last.starts_with('+') { start + end - 1 } else { end };
    if start.min(if last.is_empty() { start } else { end }) > lines {
        return fatal(format!("file {path} has only {lines} lines"));
    }
    Ok(start.min(end) - 1..start.max(end))
}

impl Search<'_> {
    /// The commit that wrote each line, and the file's path there. There is none for a line that
    /// is not committed.
    fn run(mut self, lines: usize) -> Result<Vec<Option<(ObjectId, String)>>> {
        let (repository, mut origins) = (self.repository, vec![None; lines]);
        while let Some(((_, id, path), mut open)) = self.suspects.pop_last() {
            let (Some(own), mut sources) = (repository.version(id, &path)?, Vec::new()) else {
                continue;
            };
            for parent in repository.parents(id)? {
                let source = match repository.version(parent, &path)?.filter(Version::is_file) {
                    Some(version) => Some((path.clone(), version)),
                    None => repository
                        .renamed_from(parent, id, &path)?
                        .and_then(|it| Some((it.old_path().into(), it.old?))),
                };
                sources.extend(source.map(|(path, version)| (parent, path, version)));
            }
            if let Some((parent, path, _)) = sources.iter().find(|it| it.2.id == own.id) {
                self.suspect(*parent, path, open)?;
                continue;
            }
            let text = text(repository, &path, own)?;
            for (parent, path, version) in sources {
                open = self.pass(open, &text, parent, &path, version)?;
            }
            open.iter().for_each(|(place, _)| origins[*place] = Some((id, path.clone())));
        }
        Ok(origins)
    }

    /// Hands to `parent` the lines that it has too, and gives the rest back.
    fn pass(
        &mut self,
        open: Open,
        own: &[u8],
        parent: ObjectId,
        path: &str,
        version: Version,
    ) -> Result<Open> {
        let edits = Lines::compare(&text(self.repository, path, version)?, own, self.spaces).edits;
        let (mut kept, mut passed) = (Vec::new(), Vec::new());
        for (place, line) in open {
            match edits[..edits.partition_point(|(_, new)| new.start <= line)].last() {
                Some((_, new)) if new.contains(&line) => kept.push((place, line)),
                Some((old, new)) => passed.push((place, line - new.end + old.end)),
                None => passed.push((place, line)),
            }
        }
        self.suspect(parent, path, passed).map(|()| kept)
    }

    fn suspect(&mut self, id: ObjectId, path: &str, lines: Open) -> Result<()> {
        self.repository.go_on()?;
        if !lines.is_empty() {
            let time = self.repository.git.find_commit(id)?.time()?.seconds;
            self.suspects.entry((time, id, path.into())).or_default().extend(lines);
        }
        Ok(())
    }
}
