//! Audit events are written while their call runs.

use std::sync::mpsc;

use guildhall_access::AuditEvent;

use crate::support::Fixture;

#[tokio::test]
async fn a_failed_write_stops_the_call_and_keeps_its_events_for_the_commit() {
    let fixture = Fixture::new();
    let run = fixture.start_run();
    run.overwrite("a", "x").unwrap();
    tokio::select! {
        never = run.view.stream_audit(|_| Err("disk full")) => match never {},
        () = run.view.wait_for_failure() => {}
    }
    assert_eq!(run.view.get_failure().unwrap(), "the audit log cannot be written: disk full");
    assert!(run.overwrite("b", "x").is_err());
    let committed = run.view.trail().commit(|events| Err::<(), _>(events.to_vec())).unwrap_err();
    assert!(matches!(committed[..], [AuditEvent::Change { .. }]));
}

#[tokio::test]
async fn a_streamed_denial_is_written_once_and_still_reported() {
    let fixture = Fixture::new();
    let run = fixture.start_run();
    let (sender, receiver) = mpsc::channel();
    let write = move |events: &[AuditEvent]| sender.send(events.len());
    assert!(run.read(".env").is_err());
    tokio::select! {
        never = run.view.stream_audit(write) => match never {},
        count = tokio::task::spawn_blocking(move || receiver.recv()) => assert_eq!(count.unwrap(), Ok(1)),
    }
    assert!(run.read(".env").is_err());
    let trouble =
        run.view.trail().commit(|events| if events.is_empty() { Ok(()) } else { Err(()) });
    assert!(matches!(trouble.unwrap()[..], [AuditEvent::Denial(_)]));
}
