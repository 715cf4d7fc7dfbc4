//! How quickly the scheduler and the console answer while members keep every core busy.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::Result;
use crate::growth::Site;
use crate::model::{Answer, Server, call, say};
use crate::servers::Console;
use crate::stage::Stage;
use crate::table::{Table, median};

const MEMBERS: usize = 20;
const SAMPLES: usize = 40;
const LOOP: &str = "python3 -c \"import os\nopen(os.urandom(8).hex(), 'w')\nwhile True: pass\"";

pub(crate) fn rows(stage: &Stage, table: &Table) -> Result<()> {
    let work = format!("Beside {MEMBERS} busy members");
    if !table.wants(&work) {
        return Ok(());
    }
    let (site, asked_at) = (Site::new(stage, "busy")?, Arc::new(Mutex::new(Vec::new())));
    let (log, workspace) = (asked_at.clone(), stage.path("busy/workspace"));
    let model = Server::forgetful(move |asked| match (asked.member.as_str(), asked.turn) {
        ("lead", 1) => {
            let start = |n| {
                (
                    "Agent",
                    json!({"name": format!("m{n}"), "subagent_type": "member", "prompt": "Go."}),
                )
            };
            let all = [("TeamCreate", json!({"team_name": "t"}))]
                .into_iter()
                .chain((0..MEMBERS).map(start));
            Answer::Reply {
                text: String::new(),
                calls: all.map(|(name, it)| (name.into(), it.to_string())).collect(),
            }
        }
        ("lead", turn) if turn < 3 + SAMPLES => {
            while workspace.read_dir().map_or(0, Iterator::count) < MEMBERS {
                thread::sleep(Duration::from_millis(10));
            }
            log.lock().expect("no panic").push(Instant::now());
            call("TaskList", json!({}))
        }
        ("lead", _) => say("Waiting."),
        _ => call("Bash", json!({"command": LOOP})),
    });
    // The console's own mission, so that the guests share its process.
    let console =
        Console::open(site.command(&["serve", "--model", "openai/m", "--base-url", &model.url]))?;
    console.send("POST", "runs", "package=../team&request=Go")?;
    let (start, times) = (Instant::now(), || asked_at.lock().expect("no panic").clone());
    while times().len() <= SAMPLES {
        if start.elapsed() > Duration::from_secs(120) {
            return Err(format!("{work}: the lead is starved").into());
        }
        thread::sleep(Duration::from_millis(50));
    }
    let turns: Vec<_> = times().windows(2).map(|pair| pair[1] - pair[0]).collect();
    let pages =
        (0..SAMPLES).map(|_| Ok(console.get("runs/2", "working")?.time)).collect::<Result<_>>()?;
    for (name, times) in [("a turn of the lead", turns), ("the console's table", pages)] {
        let slowest = times.iter().copied().max().unwrap_or(Duration::ZERO);
        table.alone(
            &format!("{work}: {name}"),
            &format!("{:.1?}, at worst {slowest:.1?}", median(times)),
        );
    }
    Ok(())
}
