//! Counts of changed lines, laid out as git lays them out.

use std::io::Write;

use super::{Form, Report};
use crate::changes::Change;
use crate::error::Result;
use crate::repository::Repository;
use crate::text::{padded, plural, width};

struct Row<'a> {
    change: &'a Change,
    name: String,
    added: usize,
    removed: usize,
    /// What stands in the place of the graph, for a file that has no lines.
    remark: Option<String>,
}

impl Report {
    pub(super) fn write_counts(
        &self,
        repository: &Repository<'_>,
        changes: &[Change],
        out: &mut dyn Write,
    ) -> Result<()> {
        let row = |change| {
            self.compare(repository, change, |lines, [old, new]| {
                let (added, removed) = lines.as_ref().map(|it| it.counts()).unwrap_or_default();
                let is_same = change.old.map(|it| it.id) == change.new.map(|it| it.id);
                let sizes = if is_same {
                    String::new()
                } else {
                    format!(" {} -> {} bytes", old.size, new.size)
                };
                Ok(Row {
                    change,
                    name: name(repository, change),
                    added,
                    removed,
                    remark: lines.is_none().then_some(sizes),
                })
            })
        };
        let rows = changes.iter().map(row).collect::<Result<Vec<_>>>()?;
        for Row { change, name, added, removed, remark } in
            rows.iter().filter(|_| self.has(Form::Numbers))
        {
            if remark.is_some() {
                write!(out, "-\t-\t")
            } else {
                write!(out, "{added}\t{removed}\t")
            }?;
            match &change.renamed {
                _ if !self.ends_in_nul => writeln!(out, "{name}"),
                Some((old, _)) => write!(out, "\0{old}\0{}\0", change.path),
                None => write!(out, "{}\0", change.path),
            }?;
        }
        if self.has(Form::Stat) {
            write_graph(&rows, self.columns, out)?;
        }
        if self.has(Form::Stat) || self.has(Form::Totals) {
            let (added, removed) =
                rows.iter().fold((0, 0), |sum, it| (sum.0 + it.added, sum.1 + it.removed));
            write!(
                out,
                " {} changed",
                plural(rows.iter().filter(|it| it.change.letter() != 'U').count(), "file")
            )?;
            if added > 0 || removed == 0 {
                write!(out, ", {}(+)", plural(added, "insertion"))?;
            }
            if removed > 0 || added == 0 {
                write!(out, ", {}(-)", plural(removed, "deletion"))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

fn write_graph(rows: &[Row<'_>], columns: usize, out: &mut dyn Write) -> Result<()> {
    let most = rows.iter().map(|it| it.added + it.removed).max().unwrap_or(0);
    let remarks =
        rows.iter().filter_map(|it| Some(it.remark.as_ref()?.len().saturating_sub(1))).max();
    let digits = most.to_string().len().max(if remarks.is_some() { 3 } else { 0 });
    let (columns, frame) = (columns.max(22 + digits), digits + 6);
    let (mut names, mut graph) =
        (rows.iter().map(|it| width(&it.name)).max().unwrap_or(0), most.max(remarks.unwrap_or(0)));
    if names + frame + graph > columns {
        graph = graph.min((columns * 3 / 8).saturating_sub(frame).max(6));
        names = names.min(columns - frame - graph);
        graph = columns - frame - names;
    }
    let scale = |count: usize| if count == 0 { 0 } else { 1 + count * (graph - 1) / most };
    for Row { change, name, added, removed, remark } in rows {
        let (name, total) = (padded(&shortened(name, names), names), added + removed);
        let (plus, minus) = if graph > most {
            (*added, *removed)
        } else {
            let whole = scale(total).max(usize::from(*added > 0) + usize::from(*removed > 0));
            if added < removed {
                (scale(*added), whole - scale(*added))
            } else {
                (whole - scale(*removed), scale(*removed))
            }
        };
        match remark {
            _ if change.letter() == 'U' => writeln!(out, " {name} | Unmerged"),
            Some(remark) => writeln!(out, " {name} | {:>digits$}{remark}", "Bin"),
            None if total == 0 => writeln!(out, " {name} | {total:>digits$}"),
            None => writeln!(
                out,
                " {name} | {total:>digits$} {}{}",
                "+".repeat(plus),
                "-".repeat(minus)
            ),
        }?;
    }
    Ok(())
}

fn shortened(name: &str, room: usize) -> String {
    if width(name) <= room {
        return name.into();
    }
    let end = name
        .char_indices()
        .map(|(at, _)| &name[at..])
        .find(|it| width(it) + 3 <= room)
        .unwrap_or_default();
    format!("...{}", &end[end.find('/').unwrap_or(0)..])
}

/// A rename shows what its two paths share only once: `src/{a => b}/main.rs`.
fn name(repository: &Repository<'_>, change: &Change) -> String {
    let (old, new) = (repository.quote(change.old_path()), repository.quote(&change.path));
    if change.renamed.is_none() {
        return new.into();
    }
    let start: usize = (old.split_inclusive('/').zip(new.split_inclusive('/')))
        .map_while(|(a, b)| (a == b).then_some(a.len()))
        .sum();
    // The two may share the slash between their start and their end.
    let from = start.saturating_sub(1);
    let mut ends = old[from..].match_indices('/').map(|(at, _)| &old[from + at..]);
    let end = ends.find(|end| new[from..].ends_with(end)).unwrap_or_default();
    if old.starts_with('"') || new.starts_with('"') || start + end.len() == 0 {
        return format!("{old} => {new}");
    }
    let [a, b] =
        [&old, &new].map(|path| path.get(start..path.len() - end.len()).unwrap_or_default());
    format!("{}{{{a} => {b}}}{end}", &old[..start])
}

pub(super) fn write_summary(
    repository: &Repository<'_>,
    change: &Change,
    out: &mut dyn Write,
) -> Result<()> {
    let name = name(repository, change);
    if let Some((_, likeness)) = change.renamed {
        writeln!(out, " rename {name} ({likeness}%)")?;
    }
    let named = if change.renamed.is_some() { String::new() } else { format!(" {name}") };
    match (change.old.map(|it| it.mode), change.new.map(|it| it.mode)) {
        (None, Some(new)) => writeln!(out, " create mode {new:06o}{named}")?,
        (Some(old), None) => writeln!(out, " delete mode {old:06o}{named}")?,
        (Some(old), Some(new)) if old != new => {
            writeln!(out, " mode change {old:06o} => {new:06o}{named}")?
        }
        _ => {}
    }
    Ok(())
}
