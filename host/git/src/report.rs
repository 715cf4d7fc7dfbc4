//! Printing changes, in the forms that `diff`, `log` and `show` share.

mod patch;
mod stat;

use std::io::Write;

use crate::arguments::Arguments;
use crate::changes::{Change, Contents};
use crate::error::{Result, fatal};
use crate::lines::{Lines, Spaces};
use crate::renames;
use crate::repository::Repository;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Names,
    Statuses,
    Numbers,
    Stat,
    Totals,
    Summary,
    Patch,
}

pub(crate) struct Report {
    forms: Vec<Form>,
    context: usize,
    spaces: Spaces,
    renames: Option<usize>,
    filter: String,
    columns: usize,
    has_prefixes: bool,
    pub(crate) ends_in_nul: bool,
}

impl Report {
    /// With `patches`, a patch is printed unless another form is asked for.
    pub(crate) fn take(arguments: &mut Arguments, patches: bool) -> Result<Self> {
        // Nothing else is ever done.
        arguments.flag("--no-ext-diff --no-textconv -r");
        let (context, columns) =
            (arguments.number::<u32>("-U --unified")?, arguments.optional("--stat", "80"));
        let mut forms = Vec::from_iter(columns.is_some().then_some(Form::Stat));
        let named = [
            ("--name-only", Form::Names),
            ("--name-status", Form::Statuses),
            ("--numstat", Form::Numbers),
            ("--shortstat", Form::Totals),
            ("--summary", Form::Summary),
            ("-p -u --patch", Form::Patch),
        ];
        forms.extend(
            named.into_iter().filter_map(|(names, form)| arguments.flag(names).then_some(form)),
        );
        forms.extend((context.is_some() || (patches && forms.is_empty())).then_some(Form::Patch));
        if let Some(&alone) = forms.iter().find(|it| [Form::Names, Form::Statuses].contains(it)) {
            forms = vec![alone];
        }
        if arguments.flag("-s --no-patch") {
            forms.retain(|form| *form != Form::Patch);
        }
        let least = arguments
            .optional("-M --find-renames", "")
            .map_or(Ok(renames::USUAL), |it| likeness(&it))?;
        let Ok(columns) = columns.map_or(Ok(80), |it| it.parse::<u16>()) else {
            return arguments.lacks("--stat with more than a width");
        };
        Ok(Self {
            forms,
            context: context.map_or(3, |it| it as usize),
            spaces: Spaces::take(arguments),
            renames: (!arguments.flag("--no-renames")).then_some(least),
            filter: arguments.value("--diff-filter").unwrap_or_default(),
            columns: columns.into(),
            has_prefixes: !arguments.flag("--no-prefix"),
            ends_in_nul: arguments.flag("-z"),
        })
    }

    pub(crate) fn is_silent(&self) -> bool {
        self.forms.is_empty()
    }

    pub(crate) fn is_filtered(&self) -> bool {
        !self.filter.is_empty()
    }

    pub(crate) fn has_patch(&self) -> bool {
        self.has(Form::Patch)
    }

    pub(crate) fn has_stat_and_patch(&self) -> bool {
        self.has(Form::Stat) && self.has_patch()
    }

    /// Whether it is a form that git prints for a merge against its first parent.
    pub(crate) fn counts_lines(&self) -> bool {
        [Form::Stat, Form::Numbers, Form::Totals].into_iter().any(|form| self.has(form))
    }

    /// The changes to print, with renames paired.
    pub(crate) fn select(
        &self,
        repository: &Repository<'_>,
        mut changes: Vec<Change>,
    ) -> Result<Vec<Change>> {
        if let Some(least) = self.renames {
            changes = repository.with_renames(changes, least)?;
        }
        let (filter, mut kept) = (&self.filter, Vec::new());
        for change in changes {
            let letter = change.letter();
            let is_wanted = !filter.contains(letter.to_ascii_lowercase())
                && (filter.contains(letter) || !filter.contains(char::is_uppercase));
            let may_be_blank = self.spaces != Spaces::None
                && letter == 'M'
                && change.old.map(|it| it.mode) == change.new.map(|it| it.mode)
                && !self.has(Form::Names)
                && !self.has(Form::Statuses);
            let is_blank = || {
                self.compare(repository, &change, |it, _| {
                    Ok(it.is_some_and(|it| it.edits.is_empty()))
                })
            };
            if is_wanted && !(may_be_blank && is_blank()?) {
                kept.push(change);
            }
        }
        Ok(kept)
    }

    /// With `patches` false, all but the patch is printed.
    pub(crate) fn write(
        &self,
        repository: &Repository<'_>,
        changes: &[Change],
        patches: bool,
        out: &mut dyn Write,
    ) -> Result<()> {
        let (between, end) = if self.ends_in_nul { ('\0', '\0') } else { ('\t', '\n') };
        let name = |path: &str| {
            if self.ends_in_nul { path.into() } else { repository.quote(path).into_owned() }
        };
        for change in changes.iter().filter(|_| self.has(Form::Names) || self.has(Form::Statuses)) {
            match &change.renamed {
                _ if self.has(Form::Names) => {}
                Some((old, likeness)) => {
                    write!(out, "R{likeness:03}{between}{}{between}", name(old))?
                }
                None => write!(out, "{}{between}", change.letter())?,
            }
            write!(out, "{}{end}", name(&change.path))?;
        }
        if self.counts_lines() && !changes.is_empty() {
            self.write_counts(repository, changes, out)?;
        }
        if self.has(Form::Summary) {
            changes.iter().try_for_each(|change| stat::write_summary(repository, change, out))?;
        }
        if patches && self.has_patch() && !changes.is_empty() {
            if self.forms.iter().any(|form| *form != Form::Patch) {
                write!(out, "{end}")?;
            }
            changes.iter().try_for_each(|change| self.write_patch(repository, change, out))?;
        }
        Ok(())
    }

    /// `read` is given the lines, unless either side is binary, and the two sides.
    pub(crate) fn compare<T>(
        &self,
        repository: &Repository<'_>,
        change: &Change,
        read: impl FnOnce(Option<Lines<'_>>, [&Contents; 2]) -> Result<T>,
    ) -> Result<T> {
        let old = repository.contents(change.old_path(), change.old)?;
        let new = repository.contents(&change.path, change.new)?;
        let is_binary = repository.treatment(&change.path)?.is_binary;
        let texts = old.text().zip(new.text()).filter(|_| !is_binary);
        read(texts.map(|(old, new)| Lines::compare(old, new, self.spaces)), [&old, &new])
    }

    fn has(&self, form: Form) -> bool {
        self.forms.contains(&form)
    }
}

/// `90%`, or the digits of a fraction: `9` is 90% too.
fn likeness(text: &str) -> Result<usize> {
    let percent = match text.strip_suffix('%') {
        _ if text.is_empty() => return Ok(renames::USUAL),
        Some(percent) => percent.into(),
        None => format!("{text:0<2.2}"),
    };
    percent.parse().map_or_else(
        |_| fatal(format!("invalid argument to -M: {text}")),
        |it: usize| Ok(it.min(100)),
    )
}
