//! Branches and tags.

use gix::ObjectId;

use crate::error::Result;
use crate::repository::Repository;

pub(crate) struct Reference {
    pub(crate) name: String,
    pub(crate) commit: ObjectId,
    /// The reference that it stands for, if it is symbolic.
    pub(crate) target: Option<String>,
}

/// How a branch stands to its upstream.
pub(crate) struct Tracking {
    pub(crate) upstream: String,
    /// The commits ahead and behind. There are none if the upstream is gone.
    pub(crate) apart: Option<(usize, usize)>,
}

pub(crate) fn short(name: &str) -> &str {
    let mut starts = ["refs/heads/", "refs/tags/", "refs/remotes/", "refs/"].into_iter();
    starts.find_map(|start| name.strip_prefix(start)).unwrap_or(name)
}

impl Tracking {
    /// As between brackets: `ahead 1, behind 2`.
    pub(crate) fn brief(&self) -> String {
        let Some((ahead, behind)) = self.apart else { return "gone".into() };
        let sides = [("ahead", ahead), ("behind", behind)].into_iter().filter(|(_, it)| *it > 0);
        sides.map(|(side, count)| format!("{side} {count}")).collect::<Vec<_>>().join(", ")
    }
}

impl Repository<'_> {
    /// The branch that is checked out.
    pub(crate) fn branch(&self) -> Option<String> {
        Some(self.git.head_name().ok()??.shorten().to_string())
    }

    /// Those that lead to a commit, by name.
    pub(crate) fn references(&self, start: &str) -> Result<Vec<Reference>> {
        let mut found = Vec::new();
        for mut reference in self.git.references()?.all()?.flatten() {
            let name = reference.name().as_bstr().to_string();
            let target = reference.target().try_name().map(|it| it.as_bstr().to_string());
            if name.starts_with(start)
                && let Ok(commit) = reference.peel_to_commit()
            {
                found.push(Reference { name, commit: commit.id, target });
            }
        }
        found.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(found)
    }

    /// The full name of the reference that a branch follows.
    pub(crate) fn upstream(&self, branch: &str) -> Option<String> {
        let [remote, merge] =
            ["remote", "merge"].map(|key| self.setting(&format!("branch.{branch}.{key}")));
        match (remote?, merge?) {
            (remote, merge) if remote == "." => Some(merge),
            (remote, merge) => Some(format!("refs/remotes/{remote}/{}", short(&merge))),
        }
    }

    pub(crate) fn tracking(&self, branch: &str, tip: ObjectId) -> Result<Option<Tracking>> {
        let Some(upstream) = self.upstream(branch) else { return Ok(None) };
        let count = |base| self.git.ahead_behind_counts(tip, base, Default::default());
        let apart = self.object(&upstream).map(count).transpose()?.map(|it| (it.ahead, it.behind));
        Ok(Some(Tracking { upstream: short(&upstream).into(), apart }))
    }

    /// How `status` and `branch` describe a detached head: `HEAD detached at v1`.
    pub(crate) fn detachment(&self, head: ObjectId) -> Option<String> {
        let reference = self.git.head().ok()?;
        let mut log = reference.log_iter();
        let checkouts = log.all().ok()??.flatten().filter_map(|line| {
            let moved = line.message.to_string();
            let (_, target) = moved.strip_prefix("checkout: moving from ")?.split_once(" to ")?;
            Some((target.to_owned(), line.new_oid()))
        });
        let (target, id) = checkouts.last()?;
        let is_named = target != "HEAD"
            && self.git.find_reference(target.as_str()).is_ok()
            && self.commit(&target).is_ok_and(|it| it == id);
        let place = if is_named { short(&target).into() } else { self.abbreviate(id, None) };
        Some(format!("HEAD detached {} {place}", if id == head { "at" } else { "from" }))
    }
}
