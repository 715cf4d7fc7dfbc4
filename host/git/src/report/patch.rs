//! One file's patch.

use std::io::Write;

use gix::ObjectId;

use super::Report;
use crate::changes::{Change, Version};
use crate::error::Result;
use crate::repository::Repository;

impl Report {
    pub(super) fn write_patch(
        &self,
        repository: &Repository<'_>,
        change: &Change,
        out: &mut dyn Write,
    ) -> Result<()> {
        match change.letter() {
            'U' => return Ok(writeln!(out, "* Unmerged path {}", change.path)?),
            'T' => {
                self.write_patch(repository, &Change { new: None, ..change.clone() }, out)?;
                return self.write_patch(repository, &Change { old: None, ..change.clone() }, out);
            }
            _ => {}
        }
        let name = |prefix: &str, path: &str| {
            repository
                .quote(&format!("{}{path}", if self.has_prefixes { prefix } else { "" }))
                .into_owned()
        };
        let (a, b) = (name("a/", change.old_path()), name("b/", &change.path));
        writeln!(out, "diff --git {a} {b}")?;
        let mut mode = String::new();
        match (change.old.map(|it| it.mode), change.new.map(|it| it.mode)) {
            (None, Some(new)) => writeln!(out, "new file mode {new:06o}")?,
            (Some(old), None) => writeln!(out, "deleted file mode {old:06o}")?,
            (Some(old), Some(new)) if old != new => {
                writeln!(out, "old mode {old:06o}\nnew mode {new:06o}")?
            }
            (same, _) => mode = format!(" {:06o}", same.unwrap_or_default()),
        }
        if let Some((old, likeness)) = &change.renamed {
            let [old, new] = [old, &change.path].map(|path| repository.quote(path));
            writeln!(out, "similarity index {likeness}%\nrename from {old}\nrename to {new}")?;
        }
        let id = |side: Option<Version>| {
            side.map_or(ObjectId::null(repository.git.object_hash()), |it| it.id)
        };
        if id(change.old) == id(change.new) {
            return Ok(());
        }
        let [old, new] = [change.old, change.new].map(|side| repository.abbreviate(id(side), None));
        writeln!(out, "index {old}..{new}{mode}")?;
        let [a, b] = [(change.old, a), (change.new, b)]
            .map(|(side, name)| side.map_or("/dev/null".into(), |_| name));
        self.compare(repository, change, |lines, _| {
            match lines {
                None => writeln!(out, "Binary files {a} and {b} differ")?,
                Some(lines) if lines.edits.is_empty() => {}
                Some(lines) => {
                    let tab = |name: &str| if name.contains(' ') { "\t" } else { "" };
                    writeln!(out, "--- {a}{}\n+++ {b}{}", tab(&a), tab(&b))?;
                    lines.write_hunks(self.context, true, out)?;
                }
            }
            Ok(())
        })
    }
}
