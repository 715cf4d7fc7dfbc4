//! PublishArtifact and present_files.

use guildhall_access::Kind;
use guildhall_policy::GuestPath;
use guildhall_team::{Command, Publication};
use serde::Deserialize;
use serde_json::Value;

use super::{Call, ToolError, ToolResult, arguments};

const LARGEST_COPIED: u64 = 256 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Published {
    title: String,
    path_or_uri: String,
    #[serde(default)]
    summary: String,
}

#[derive(Deserialize)]
struct Presented {
    files: Vec<String>,
    #[serde(default)]
    summary: String,
}

impl Call<'_> {
    pub(super) fn publish(&self, input: &Value) -> ToolResult {
        let Published { title, path_or_uri, summary } = arguments::parse(input)?;
        self.agent.desk.mission().current_task(&self.agent.seat.name)?;
        let publication = Publication { title, summary, ..self.share(&path_or_uri)? };
        self.announce(vec![publication], " Your task is still open.")
    }

    pub(super) fn present_files(&self, input: &Value) -> ToolResult {
        let Presented { files, summary } = arguments::parse(input)?;
        if files.is_empty() {
            return Err(String::from("`files` is empty").into());
        }
        let each =
            |path: &String| Ok(Publication { summary: summary.clone(), ..self.share(path)? });
        self.announce(
            files.iter().map(each).collect::<Result<_, ToolError>>()?,
            " The user is given the path.",
        )
    }

    fn announce(&self, all: Vec<Publication>, advice: &str) -> ToolResult {
        let count = all.len();
        self.command(Command::Publish(all), |mission, _| {
            let latest = &mission.artifacts()[mission.artifacts().len() - count..];
            let lines =
                latest.iter().map(|it| format!("{} is published, at {}.", it.id, it.path_or_uri));
            lines.collect::<Vec<_>>().join("\n") + advice
        })
    }

    /// Says where others will find it. What has no path that they or the person can open is copied to the
    /// scratchpad, where the files of one call lie as they did, so that links between them hold.
    fn share(&self, given: &str) -> Result<Publication, ToolError> {
        let (view, workspace, given) =
            (self.view(), GuestPath::workspace(), given.trim_start_matches("file://"));
        let plain = |title: &str, place: &str| Publication {
            title: title.into(),
            path_or_uri: place.into(),
            ..Publication::default()
        };
        if given.contains("://") {
            return Ok(plain(given, given));
        }
        let absent = |error: guildhall_access::AccessError| {
            if error.is_not_found() {
                format!("there is no {given}").into()
            } else {
                ToolError::from(error)
            }
        };
        let (kind, path) = (
            view.stat(&workspace, given, true).map_err(absent)?.kind,
            view.resolve(&workspace, given)?,
        );
        let Some(below) = [
            GuestPath::tmp(),
            GuestPath::home(),
            GuestPath::experts(),
            GuestPath::usr(),
            GuestPath::session(),
        ]
        .iter()
        .find_map(|own| path.below(own)) else {
            return Ok(plain(path.name(), path.as_str()));
        };
        let number = self.agent.desk.mission().artifacts().len() + 1;
        let (copy, mut files) =
            (GuestPath::mission().join(&format!("artifacts/a{number}/{below}")), Vec::new());
        view.visit(&workspace, path.as_str(), &|_| true, &mut |file| files.push(file.path))?;
        if files.is_empty() && kind != Kind::File {
            return Err(format!("{path} has no files in it").into());
        }
        for file in &files {
            let bytes = view.read(&workspace, file.as_str(), LARGEST_COPIED)?;
            view.write(
                &workspace,
                copy.join(file.below(&path).unwrap_or_default()).as_str(),
                &bytes,
            )?;
        }
        Ok(Publication { copied_from: Some(path.to_string()), ..plain(path.name(), copy.as_str()) })
    }
}
