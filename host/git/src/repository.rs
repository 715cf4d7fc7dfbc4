//! A repository as one member may see it.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;

use gix::ObjectId;
use gix::prelude::ObjectIdExt;
use guildhall_access::{AccessError, HiddenFiles, Kind, OpenOptions, Stat, View};
use guildhall_policy::GuestPath;
use jiff::tz::TimeZone;

use crate::Invocation;
use crate::attributes::Attributes;
use crate::error::{Error, Result, fatal};

/// A larger file is taken for binary, and is never held in memory.
pub(crate) const LARGEST: u64 = 32 << 20;
/// So is one with more lines, each of which takes memory to compare.
pub(crate) const MOST_LINES: usize = 1_000_000;
/// A pattern takes many times its length once it is parsed.
pub(crate) const ALL_SETTINGS: u64 = 2 << 20;

pub(crate) struct Repository<'a> {
    pub(crate) git: gix::Repository,
    /// What is denied in this view is reported.
    pub(crate) view: &'a View,
    /// The same files, for what the member has not asked for by name.
    pub(crate) quiet: View,
    pub(crate) root: GuestPath,
    /// The working directory below the root, with a slash at its end unless it is empty.
    pub(crate) prefix: String,
    pub(crate) zone: TimeZone,
    pub(crate) attributes: RefCell<Attributes>,
    pub(crate) shallow: Vec<ObjectId>,
    pub(crate) quotes_unicode: bool,
    /// Whether a file was left out because its name is not UTF-8, which policy cannot judge.
    pub(crate) met_odd_name: Cell<bool>,
    main: Option<GuestPath>,
    /// The size of each file of settings that has been read.
    settings_read: RefCell<HashMap<String, u64>>,
    mailmap: OnceCell<gix::mailmap::Snapshot>,
    hidden_files: OnceCell<HiddenFiles>,
    is_stopped: &'a dyn Fn() -> bool,
}

/// What the work tree has at a path that the member may read.
pub(crate) type Found = Option<Stat>;

impl<'a> Repository<'a> {
    pub(crate) fn open(invocation: Invocation<'a>, quotes_unicode: Option<bool>) -> Result<Self> {
        let Invocation { view, cwd, time_zone, is_stopped, .. } = invocation;
        let cwd = view.resolve(&cwd, ".")?;
        let Some(tree) = view.repository(&cwd)? else {
            return fatal("not a git repository (or any of the parent directories): .git");
        };
        // This reads none of the user's or the system's configuration, and follows no include.
        let options = gix::open::Options::isolated().open_path_as_is(true);
        let mut git =
            gix::open_opts(tree.repository, options.with_enforced_trust(gix::sec::Trust::Reduced))?;
        git.object_cache_size(16 << 20);
        if git.config_snapshot().string("extensions.refStorage").is_some_and(|it| it != "files") {
            return Err(Error::Lacks("reftable".into()));
        }
        let below = cwd.below(&tree.root).unwrap_or_default();
        let configured = git.config_snapshot().boolean("core.quotePath");
        Ok(Self {
            shallow: git
                .shallow_commits()?
                .map(|all| all.iter().copied().collect())
                .unwrap_or_default(),
            quotes_unicode: quotes_unicode.or(configured).unwrap_or(true),
            prefix: if below.is_empty() { String::new() } else { format!("{below}/") },
            zone: TimeZone::get(time_zone).unwrap_or(TimeZone::UTC),
            attributes: RefCell::new(Attributes::new()?),
            mailmap: OnceCell::new(),
            hidden_files: OnceCell::new(),
            quiet: view.for_call(),
            git,
            view,
            root: tree.root,
            main: tree.main,
            settings_read: RefCell::default(),
            met_odd_name: Cell::new(false),
            is_stopped,
        })
    }

    pub(crate) fn go_on(&self) -> Result<()> {
        if (self.is_stopped)() { Err(Error::Stopped) } else { Ok(()) }
    }

    /// There is none for a path that is kept from the member.
    pub(crate) fn look(&self, path: &str) -> Option<Found> {
        let is_plain = !path.split('/').any(|name| ["", ".", ".."].contains(&name));
        let is_denied = |main: &GuestPath| self.view.rights().denies_reading(&main.join(path));
        (is_plain
            && !self.main.as_ref().is_some_and(is_denied)
            && self.quiet.may_read(&self.root.join(path)))
        .then_some(())?;
        match self.quiet.stat(&self.root, path, false) {
            // Another of its names may be hidden.
            Ok(stat) if stat.kind == Kind::File && stat.links > 1 => {
                let opened = self.quiet.open(&self.root, path, OpenOptions::READ);
                matches!(opened, Ok(_) | Err(AccessError::Io(_))).then_some(Some(stat))
            }
            Ok(stat) => Some(Some(stat)),
            Err(AccessError::Io(_)) => Some(None),
            Err(_) => None,
        }
    }

    pub(crate) fn name<'n>(&self, stored: &'n [u8]) -> Option<&'n str> {
        str::from_utf8(stored).inspect_err(|_| self.met_odd_name.set(true)).ok()
    }

    pub(crate) fn shows(&self, path: &str) -> bool {
        self.look(path).is_some()
    }

    /// Returns whether the `contents` that were committed at `path` hold a credential, or are those
    /// of a hidden file which has been renamed since.
    pub(crate) fn hides_contents(&self, path: &str, contents: &[u8]) -> bool {
        if !self.view.may_read_contents(&self.root.join(path), contents) {
            return true;
        }
        let hidden_files =
            self.hidden_files.get_or_init(|| self.view.find_hidden_files(&self.root));
        // `.env` is often a copy of `.env.example`, which the member can read anyway.
        let is_current =
            || self.quiet.read(&self.root, path, LARGEST).is_ok_and(|now| now == contents);
        !contents.is_empty() && hidden_files.contains(contents) && !is_current()
    }

    /// The path below the root that a person's spelling means.
    pub(crate) fn locate(&self, given: &str) -> Result<String> {
        match self.root.join(&self.prefix).join(given).below(&self.root) {
            Some(path) => Ok(path.into()),
            None => fatal(format!("'{given}' is outside repository at '{}'", self.root)),
        }
    }

    /// A file such as `.gitignore`, which is empty if it cannot be read.
    pub(crate) fn settings(&self, path: &str) -> Result<Vec<u8>> {
        let Ok(Stat { size, .. }) = self.quiet.stat(&self.root, path, true) else {
            return Ok(Vec::new());
        };
        let mut read = self.settings_read.borrow_mut();
        read.insert(path.into(), size);
        if read.values().sum::<u64>() > ALL_SETTINGS {
            return fatal(format!(
                "with {path}, the files of patterns and names pass {} MiB",
                ALL_SETTINGS >> 20
            ));
        }
        Ok(self.quiet.read(&self.root, path, size).unwrap_or_default())
    }

    pub(crate) fn setting(&self, key: &str) -> Option<String> {
        self.git.config_snapshot().string(key).map(|value| value.to_string())
    }

    pub(crate) fn mailmap(&self) -> &gix::mailmap::Snapshot {
        let read = || self.settings(".mailmap").unwrap_or_default();
        self.mailmap.get_or_init(|| gix::mailmap::Snapshot::from_bytes(&read()))
    }

    /// The shortest unique start of `id` that has at least `least` digits, or else the usual number.
    pub(crate) fn abbreviate(&self, id: ObjectId, least: Option<usize>) -> String {
        let usual = || {
            let unique = id.attach(&self.git).shorten().map(|prefix| prefix.hex_len());
            let packed = || self.git.objects.packed_object_count().unwrap_or(0);
            unique.unwrap_or_else(|_| {
                (u64::BITS - packed().leading_zeros()).div_ceil(2).max(7) as usize
            })
        };
        let is_unique = |length: &usize| {
            let prefix = gix::hash::Prefix::new(&id, *length).ok();
            !prefix.is_some_and(|it| {
                matches!(self.git.objects.lookup_prefix(it, None), Ok(Some(Err(()))))
            })
        };
        let whole = id.kind().len_in_hex();
        let length = least
            .map_or_else(usual, |least| (least.max(4)..whole).find(is_unique).unwrap_or(whole));
        id.to_hex_with_len(length).to_string()
    }
}
