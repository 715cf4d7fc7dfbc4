//! Visiting every file under a folder, for the tools that search.

use std::fs::File;
use std::sync::Arc;

use cap_std::fs::Dir;
use guildhall_policy::{Action, Denial, GuestPath, Verdict};

use super::walk::{MAX_DEPTH, Purpose, Spot};
use super::{Kind, OpenOptions, View};
use crate::{AccessError, AccessResult};

/// A regular file that the member may read, if need be with approval.
pub struct Visit<'a> {
    view: &'a View,
    parent: Arc<Dir>,
    pub path: GuestPath,
    /// A search does not ask about each file that it comes across.
    question: Option<Box<Denial>>,
}

impl Visit<'_> {
    pub fn open(&self) -> AccessResult<File> {
        if let Some(question) = &self.question {
            return Err(AccessError::Ask(question.clone()));
        }
        self.view.open_regular(&self.parent, &self.path, OpenOptions::READ)
    }
}

impl View {
    /// Calls `visit` for the file at `path`, or for each file beneath it in the order of their
    /// names. Links beneath it are not followed, nor are folders that `descend` turns down.
    pub fn visit<'a>(
        &'a self,
        base: &GuestPath,
        path: &str,
        descend: &impl Fn(&GuestPath) -> bool,
        visit: &mut impl FnMut(Visit<'a>),
    ) -> AccessResult<()> {
        let place = self.walk(base, path, Purpose::Read, true)?;
        if let Spot::Named { parent, found: Some(found) } = &place.spot
            && found.is_file()
        {
            self.check(&Action::Read(place.path.clone()))?;
            visit(Visit { view: self, parent: parent.clone(), path: place.path, question: None });
        } else if let Some(folder) = self.enter(&place)? {
            self.visit_folder(&folder, &place.path, descend, visit)?;
        } else {
            for name in self.shared.mounts.names_in(&place.path) {
                self.visit(&place.path, &name, descend, visit)?;
            }
        }
        Ok(())
    }

    fn visit_folder<'a>(
        &'a self,
        folder: &Arc<Dir>,
        path: &GuestPath,
        descend: &impl Fn(&GuestPath) -> bool,
        visit: &mut impl FnMut(Visit<'a>),
    ) -> AccessResult<()> {
        for entry in self.entries(folder, path)? {
            let path = path.join(&entry.name);
            match entry.kind {
                Kind::File => {
                    let question = match self.verdict(&Action::Read(path.clone())) {
                        Verdict::Allow => None,
                        Verdict::Ask(question) => Some(question),
                        Verdict::Deny(_) => continue,
                    };
                    visit(Visit { view: self, parent: folder.clone(), path, question });
                }
                Kind::Folder if path.depth() <= MAX_DEPTH && descend(&path) => {
                    // One folder that vanished, or that the user cannot enter, does not end a search.
                    if let Ok(subfolder) = self.subfolder(folder, &path) {
                        self.visit_folder(&Arc::new(subfolder), &path, descend, visit)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
