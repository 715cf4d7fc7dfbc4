//! Each interface as a whole process, at a usual size and at ten times that.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::Result;
use crate::model::{Answer, Server, call, calls, say};
use crate::servers::{Console, mcp};
use crate::stage::Stage;
use crate::table::{Table, median};
use crate::usage::{Usage, measure};

/// What was measured at one size, by name.
type Measured = Vec<(&'static str, Usage)>;

pub(crate) fn rows(stage: &Stage, table: &Table) -> Result<()> {
    type Job = fn(&Site<'_>, usize) -> Result<Measured>;
    let jobs: [(&str, usize, Job); 5] = [
        ("packages", 100, packages),
        ("files", 5000, files),
        ("turns", 100, turns),
        ("messages", 200, messages),
        ("audit rows", 5000, audit_rows),
    ];
    for (unit, usual, job) in
        jobs.into_iter().filter(|it| table.wants(&format!("Growth in {}", it.0)))
    {
        let [small, large] = [usual, usual * 10]
            .map(|size| job(&Site::new(stage, &format!("{unit}-{size}"))?, size));
        for ((name, small), (_, large)) in small?.into_iter().zip(large?) {
            let ratio = large.time.div_duration_f64(small.time);
            println!("| {name} | {usual} {unit} | {small} | {large} | {ratio:.1}x |");
        }
    }
    Ok(())
}

/// A home and a workspace of a job's own.
pub(crate) struct Site<'a> {
    stage: &'a Stage,
    name: String,
}

impl<'a> Site<'a> {
    pub(crate) fn new(stage: &'a Stage, name: &str) -> Result<Self> {
        let site = Self { stage, name: name.into() };
        fs::create_dir_all(stage.path(&format!("{name}/workspace")))?;
        let team = json!({"leadAgent": "lead", "memberAgents": ["member"]});
        let manifest =
            json!({"name": "team", "expertType": "team", "agentName": "lead", "teamInfo": team});
        site.write("team/.codebuddy-plugin/plugin.json", &manifest.to_string())?;
        site.write("team/agents/lead.md", "---\nmaxTurns: 10000\n---\nLead.")?;
        site.write("team/agents/member.md", "Work.")?;
        // The runtimes are compiled once in a user's life, and that is not what is measured.
        measure(site.command(&["exec", "../team", "--", "bash", "-c", "python3 -V"]), "Python")?;
        Ok(site)
    }

    fn write(&self, path: &str, text: &str) -> Result<()> {
        self.stage.write(&format!("{}/{path}", self.name), text).map(drop)
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let (mut command, own) = (self.stage.guildhall(), self.stage.path(&self.name));
        command
            .env("GUILDHALL_HOME", own.join("home"))
            .current_dir(own.join("workspace"))
            .args(arguments);
        command
    }

    pub(crate) fn run(&self, model: &Server) -> Command {
        self.command(&["run", "../team", "Go.", "--model", "openai/m", "--base-url", &model.url])
    }

    /// A command that can be repeated.
    fn usual(&self, arguments: &[&str], expected: &str) -> Result<Usage> {
        let all =
            (0..5).map(|_| measure(self.command(arguments), expected)).collect::<Result<_>>()?;
        Ok(median(all))
    }

    fn page(&self, path: &str, expected: &str) -> Result<Usage> {
        let console = Console::open(self.command(&["serve"]))?;
        Ok(median((0..5).map(|_| console.get(path, expected)).collect::<Result<_>>()?))
    }
}

fn packages(site: &Site<'_>, count: usize) -> Result<Measured> {
    for n in 0..count {
        let write = |path: &str, text: &str| site.write(&format!("market/kit-{n}/{path}"), text);
        write(
            ".codebuddy-plugin/plugin.json",
            &json!({"name": format!("kit-{n}"), "description": "Checks commands."}).to_string(),
        )?;
        write("skills/check/SKILL.md", &"Run the script, and report what it says.\n".repeat(100))?;
        write("skills/check/scripts/check.py", &include_str!("programs/hook.py").repeat(10))?;
    }
    Ok(vec![
        ("`review`", site.usual(&["review", "../market"], "kit-99")?),
        ("`install`", measure(site.command(&["install", "--yes", "../market"]), "kit-99")?),
        ("`list`", site.usual(&["list"], "kit-99")?),
        ("`search`", site.usual(&["search", "commands"], "kit-")?),
        ("`exec` in one", site.usual(&["exec", "kit-99", "--", "echo", "ready"], "ready")?),
        ("The console's market", site.page("experts", "kit-")?),
    ])
}

fn files(site: &Site<'_>, count: usize) -> Result<Measured> {
    crate::tools::fill(site.stage, &format!("{}/workspace", site.name), count)?;
    let tool =
        |name, input, expected| mcp(site.command(&["mcp", "../team"]), name, input, expected);
    Ok(vec![
        ("`exec`", site.usual(&["exec", "../team", "--", "echo", "ready"], "ready")?),
        ("Read over MCP", tool("Read", json!({"file_path": "0/0/1.rs"}), "step_1")?),
        (
            "Bash over MCP",
            tool("Bash", json!({"command": "python3 -c 'print(6 * 7000)'"}), "42000")?,
        ),
        ("Glob over MCP", tool("Glob", json!({"pattern": "**/4999.rs"}), "199/4999.rs")?),
        ("Grep over MCP", tool("Grep", json!({"pattern": r"step_4999\("}), "4999.rs")?),
    ])
}

fn turns(site: &Site<'_>, count: usize) -> Result<Measured> {
    site.write("workspace/note.txt", "A short note.\n")?;
    let model = Server::forgetful(move |asked| match asked.turn < count {
        true => call("Read", json!({"file_path": "note.txt"})),
        false => say("Finished."),
    });
    Ok(vec![
        ("`run`", measure(site.run(&model), "Finished.")?),
        ("The console's transcript", site.page("runs/2/members/lead", "Finished.")?),
    ])
}

fn messages(site: &Site<'_>, count: usize) -> Result<Measured> {
    let model = Server::forgetful(move |asked| match (asked.member.as_str(), asked.turn) {
        ("lead", 1) => calls([
            ("TeamCreate", json!({"team_name": "t"})),
            ("Agent", json!({"name": "member", "prompt": "Go."})),
        ]),
        ("member", 1) => {
            let letter = |n| {
                (
                    "SendMessage".into(),
                    json!({"to": "lead", "content": format!("Letter {n}.")}).to_string(),
                )
            };
            Answer::Reply { text: String::new(), calls: (1..=count).map(letter).collect() }
        }
        _ => say(&format!("{} letters", asked.mail().matches("Letter").count())),
    });
    Ok(vec![
        ("`run`", measure(site.run(&model), &format!("{count} letters"))?),
        ("`show`", site.usual(&["show"], "Letter 200.")?),
        ("The console's table", site.page("runs/2", "Letter ")?),
    ])
}

fn audit_rows(site: &Site<'_>, count: usize) -> Result<Measured> {
    let script =
        format!("for n in range({count}): open(f'{{n}}.txt', 'w').write('new')\nprint('written')");
    Ok(vec![
        (
            "`exec` that writes a file for each",
            measure(site.command(&["exec", "../team", "--", "python3", "-c", &script]), "written")?,
        ),
        ("`audit`", site.usual(&["audit"], "4999.txt")?),
        ("The console's audit log", site.page("runs/2/audit", ".txt")?),
        ("`undo`", measure(site.command(&["undo"]), "")?),
    ])
}
