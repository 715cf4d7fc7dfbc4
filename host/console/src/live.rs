//! Telling open pages that something has changed. Each then fetches itself again.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::sse::{Event, Sse};
use futures::{Stream, stream};
use guildhall_app::Watch;
use tokio::sync::watch::Sender;

use crate::Shared;

const POLL: Duration = Duration::from_millis(100);
/// A run that is killed commits nothing to say so.
const ANYWAY: Duration = Duration::from_secs(5);

pub(crate) async fn announce(mut watch: Watch, changes: &Sender<()>) {
    loop {
        tokio::time::sleep(POLL).await;
        if changes.receiver_count() > 0 && watch.has_changed() {
            changes.send_replace(());
        }
    }
}

pub(crate) async fn events(
    State(shared): State<Arc<Shared>>,
) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let mut changes = shared.changes.subscribe();
    // Something may have changed since the page was read.
    changes.mark_changed();
    Sse::new(stream::unfold(changes, |mut changes| async {
        drop(tokio::time::timeout(ANYWAY, changes.changed()).await);
        Some((Ok(Event::default().data("changed")), changes))
    }))
}
