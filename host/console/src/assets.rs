//! The console's own files, and packages' avatars.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path as HostPath;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use guildhall_app::{Face, Picture, Showcase};

use crate::{Shared, lock};

/// For another's file. An SVG can hold scripts, which would run if it were opened as a page.
pub(crate) const CONFINED: &str = "default-src 'none'; style-src 'unsafe-inline'; sandbox";
const KEPT: &str = "private, max-age=600";
const STYLE: &str = concat!(
    include_str!("../assets/base.css"),
    include_str!("../assets/table.css"),
    include_str!("../assets/pages.css")
);

pub(crate) async fn asset(Path(name): Path<String>) -> Response {
    let (kind, text) = match name.as_str() {
        "console.css" => ("text/css", STYLE),
        "console.js" => ("text/javascript", include_str!("../assets/console.js")),
        "mark.svg" => ("image/svg+xml", include_str!("../assets/mark.svg")),
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    ([(CONTENT_TYPE, kind), (CACHE_CONTROL, KEPT)], text).into_response()
}

pub(crate) async fn picture(State(shared): State<Arc<Shared>>, Path(key): Path<u64>) -> Response {
    let picture = lock(&shared.pictures).get(&key).cloned();
    let read = move || picture.and_then(|it| Some((image_type(&it.path)?, it.read().ok()?)));
    match tokio::task::spawn_blocking(read).await.ok().flatten() {
        Some((kind, bytes)) => (
            [(CONTENT_TYPE, kind), (CONTENT_SECURITY_POLICY, CONFINED), (CACHE_CONTROL, KEPT)],
            bytes,
        )
            .into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

pub(crate) fn image_type(path: &str) -> Option<&'static str> {
    Some(match path.rsplit('.').next()?.to_lowercase().as_str() {
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "svg" => "image/svg+xml",
        _ => return None,
    })
}

impl Shared {
    /// How the package in `folder` presents itself, with each avatar as a URL of ours.
    pub(crate) fn showcase(&self, folder: &HostPath, language: &str) -> Option<Showcase> {
        let mut showcase = self.host.environment().showcase(folder, language)?;
        for Face { avatar, .. } in showcase.members.iter_mut().chain([&mut showcase.face]) {
            *avatar = avatar.take().filter(|path| image_type(path).is_some()).map(|path| {
                let (picture, mut hasher) =
                    (Picture { folder: folder.into(), path }, DefaultHasher::new());
                picture.hash(&mut hasher);
                lock(&self.pictures).insert(hasher.finish(), picture);
                format!("{}/pictures/{}", self.root, hasher.finish())
            });
        }
        Some(showcase)
    }
}
