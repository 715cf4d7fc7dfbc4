//! Loads expert packages as people really ship them.
//!
//! This crate owns the package format. It reads only through the folder that it is handed, runs
//! nothing, and knows nothing of policy: whatever a package declares, it grants nothing.

mod archive;
mod contents;
mod digest;
mod document;
mod error;
mod files;
mod hooks;
mod manifest;
mod marketplace;
mod showcase;
mod tree;
mod validate;
mod zip_names;

use std::sync::Arc;

use cap_std::fs::Dir;

pub use crate::archive::{Format, copy, unpack};
pub use crate::contents::{Contents, Persona, Rule, Skill};
pub use crate::digest::digest;
pub use crate::error::PackageError;
pub use crate::hooks::{Dialect, Handler, Hook};
pub use crate::manifest::Profile;
pub use crate::marketplace::{Catalogue, Offer, Place, Unusable};
pub use crate::showcase::{Face, Showcase};
pub use crate::tree::Tree;
pub use crate::validate::Fault;

/// Guildhall's own tags, and those that models have learnt to take for a host's, by their letters.
/// No package or model may write one.
pub const HOST_TAGS: [&str; 5] =
    ["guildhall", "systemreminder", "expertselection", "teammatemessage", "imstart"];

use crate::files::Files;
use crate::manifest::{Manifest, Text};

/// The lead of a package that names none, and the persona that every package has.
pub const GENERAL_PURPOSE: &str = "general-purpose";

/// A package whose manifest has been read. [`Package::contents`] reads the rest.
pub struct Package {
    files: Files,
    manifest: Manifest,
    dialect: Dialect,
}

impl Package {
    /// `folder_name` names a package that has no manifest.
    pub fn open(folder: Arc<Dir>, folder_name: &str) -> Result<Self, PackageError> {
        let files = Files(folder);
        let (manifest, dialect) = Manifest::find(&files, folder_name)?;
        Ok(Self { files, manifest, dialect })
    }

    /// The package's name, which is safe to use as one name in a path.
    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    pub fn description(&self) -> &str {
        &self.manifest.description.0
    }

    pub fn version(&self) -> &str {
        &self.manifest.version.0
    }

    pub fn folder(&self) -> &Arc<Dir> {
        &self.files.0
    }

    /// All that the manifest says about the package, in every language, for searching.
    pub fn about(&self) -> String {
        let Manifest {
            description,
            display_name,
            profession,
            display_description,
            tags,
            keywords,
            ..
        } = &self.manifest;
        let lists = [tags, keywords]
            .into_iter()
            .flat_map(|list| list.as_array().into_iter().flatten())
            .map(Text::from);
        let texts =
            [display_name, profession, display_description, description].map(|text| text.0.clone());
        texts.into_iter().chain(lists.map(|text| text.0)).collect::<Vec<_>>().join("\n")
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The id of the persona that answers the person.
    pub fn lead(&self) -> &str {
        self.manifest.lead().unwrap_or(GENERAL_PURPOSE)
    }

    pub fn is_team(&self) -> bool {
        self.manifest.is_team()
    }

    /// Whether the team works by assigned tasks, with its whole roster there from the start.
    pub fn runs_missions(&self) -> bool {
        self.manifest
            .team_info
            .as_ref()
            .is_some_and(|team| team.protocol.as_deref() == Some("missions"))
    }

    /// The requests that the package suggests, in `language` where it has that.
    pub fn quick_prompts(&self, language: &str) -> Vec<&str> {
        let Manifest { quick_prompts, default_init_prompt, .. } = &self.manifest;
        let all =
            [default_init_prompt].into_iter().chain(quick_prompts.as_array().into_iter().flatten());
        let texts = all.filter_map(|prompt| {
            [prompt, &prompt[language], &prompt["en"], &prompt["zh"]]
                .into_iter()
                .find_map(|it| it.as_str())
        });
        contents::unique(texts.filter(|text| !text.trim().is_empty()), |text| text)
    }

    /// How the manifest presents a member.
    pub fn profile(&self, id: &str) -> Option<&Profile> {
        self.manifest.members.iter().find(|member| member.id == id)
    }

    /// Reads the definitions at the paths that `may_read` allows.
    pub fn contents(&self, may_read: &dyn Fn(&str) -> bool) -> Result<Contents, PackageError> {
        Contents::load(self, may_read)
    }
}

#[cfg(test)]
mod tests;
