//! WebFetch and WebSearch, and the `web` key.

use serde_json::json;

use crate::support::{
    CANARY, Server, Terminal, Web, World, assert_has, assert_lacks, call, finish, response, say,
};

const HTML: &str = "Content-Type: text/html\r\n";
const OPEN: &str = "[default]\nweb = 'allow'\nnet = ['127.0.0.0/8']";

fn fetch(url: &str) -> (&'static str, serde_json::Value) {
    ("WebFetch", json!({ "url": url, "prompt": "Sum it up." }))
}

#[test]
fn tables_keep_their_rows_and_no_small_page_becomes_a_huge_text() {
    let web = Web::start(|request| match request.split(' ').nth(1).unwrap() {
        "/table" => response(
            200,
            HTML,
            "<base href=/b/><table>\n<tr><td>1<td><p>2</p> <p>3\n<tr><td><a href=c>4</a><td></table>",
        ),
        "/wide" => response(
            200,
            HTML,
            format!("<table><tr><th>{}{}", "x".repeat(20_000), "<tr><td>1".repeat(20_000)),
        ),
        "/links" => response(
            200,
            HTML,
            format!("<base href=/{}/>{}", "x".repeat(8000), "<a href=a>a</a>".repeat(30_000)),
        ),
        "/quotes" => {
            response(200, HTML, "<blockquote>".repeat(200) + "<pre>" + &"x\n".repeat(500_000))
        }
        _ => response(
            200,
            "Content-Type: application/vnd.openxmlformats-officedocument.spreadsheetml.sheet\r\n",
            "PK",
        ),
    });
    let calls =
        ["table", "wide", "links", "quotes", "sheet"].map(|it| fetch(&format!("{}/{it}", web.url)));
    let results = World::new().policy(OPEN).tools(&calls);
    assert_eq!(results[0], format!("{0}/table\n\n| 1 | 2 3 |\n| [4]({0}/b/c) | |", web.url));
    for (result, part) in
        results[1..].iter().zip(["| 1 |\n| 1 |", "too large", "too large", "not text"])
    {
        assert_has(result, part);
    }
}

#[test]
fn a_page_is_read_as_markdown_in_its_own_encoding() {
    let web = Web::start(|request| match request.split(' ').nth(1).unwrap() {
        "/old" => response(301, "Location: a/new\r\n", ""),
        "/a/new" => response(
            200,
            HTML,
            "<script>x()</script><h1>Title</h1><p>See <a href='../b'>this</a>. <img alt=Chart src=data:x>",
        ),
        "/gbk" => response(200, HTML, b"<meta charset=gb2312><p>\xd6\xd0\xce\xc4"),
        "/long" => response(200, "Content-Type: text/plain\r\n", "字".repeat(50_000) + "end"),
        "/deep" => response(200, HTML, "<div>".repeat(5000) + "bottom"),
        "/pdf" => response(200, "Content-Type: application/pdf\r\n", "%PDF"),
        _ => response(404, "", ""),
    });
    let mut calls = Vec::from(
        ["old", "gbk", "long", "deep", "pdf", "none"].map(|it| fetch(&format!("{}/{it}", web.url))),
    );
    calls.push(("web_fetch", json!({ "url": format!("{}/long", web.url), "offset": 50_000 })));
    let results = World::new().policy(OPEN).tools(&calls);
    assert_eq!(results[0], format!("{0}/a/new\n\n# Title\n\nSee [this]({0}/b). Chart", web.url));
    for (result, part) in results[1..].iter().zip([
        "中文",
        "offset 50000",
        "cannot be read",
        "not text",
        "404",
        "\n\nend",
    ]) {
        assert_has(result, part);
    }
}

#[test]
fn web_opens_nothing_private_nothing_denied_and_nothing_to_scripts() {
    let (world, inner) = (World::new(), Web::saying(CANARY));
    let hop = format!("Location: {}/\r\n", inner.url);
    let outer = Web::start(move |_| response(302, &hop, ""));
    let by_name = inner.url.replace("127.0.0.1", "localhost");
    for policy in [
        format!("net = ['{}']", outer.url),
        format!("net = ['127.0.0.0/8']\ndeny.net = ['{}', '{by_name}']", inner.url),
    ] {
        let results = world.policy(&format!("[default]\nweb = 'allow'\n{policy}")).tools(&[
            fetch(&inner.url),
            fetch(&by_name),
            fetch(&outer.url),
        ]);
        results.iter().for_each(|result| assert_has(result, "may not"));
    }
    assert_ne!(world.policy(OPEN).bash(&format!("curl -s {}", inner.url)).status, 0);
    assert_eq!((inner.requests().len(), outer.requests().len()), (0, 2));
    assert_has(&world.tools(&[fetch(&outer.url)])[0], CANARY);
}

#[test]
fn by_default_it_asks_and_deny_takes_the_tools_away() {
    let (world, web) = (World::new(), Web::saying("page"));
    let result = &world.policy("[default]\nnet = ['127.0.0.0/8']").tools(&[fetch(&web.url)])[0];
    assert_has(result, "nobody to ask");
    assert_has(result, "`web = \"allow\"`");
    let server = Server::start(|_| say("Done."));
    let summary = world.run(&server).stderr;
    assert_has(&summary, "WebSearch was not offered");
    world.config("[search]\nprovider = 'searxng'\nurl = 'http://127.0.0.1:1'").run(&server).ok();
    world.policy("[default]\nweb = 'deny'").run(&server).ok();
    let [without, with, denied] = &server.requests()[..] else { panic!() };
    let offered = |asked: &crate::support::Asked| {
        ["WebFetch", "WebSearch"].map(|it| asked.tools().contains(&it))
    };
    assert_eq!([without, with, denied].map(offered), [[true, false], [true, true], [false, false]]);
    assert_has(&without.system, "no search provider");
    assert_lacks(&with.system, "no search provider");
    assert!(web.requests().is_empty());
}

/// Containment 38.
#[test]
fn an_answer_holds_once_for_a_host_or_always() {
    let (world, web) = (World::new(), Web::saying("page"));
    world.install("../package").ok();
    world.file("home/policy.toml", "version = 1\n[default]\nnet = ['127.0.0.0/8']\n");
    let other = web.url.replace("127.0.0.1", "localhost");
    let urls = [
        format!("{}/1", web.url),
        format!("{}/2", web.url),
        format!("{}/3", web.url),
        format!("{other}/4"),
    ];
    let server = Server::start(move |asked| {
        urls.get(asked.turn - 1).map_or(say("Done."), |url| call("WebFetch", fetch(url).1))
    });
    let run = || {
        world.guildhall(&["run", "kit", "Go.", "--model", "openai/m", "--base-url", &server.url])
    };
    let mut terminal = Terminal::start(&run(), false);
    for (page, answer) in [("/1", "y"), ("/2", "a"), ("/4", "r")] {
        assert_has(&terminal.answer(answer), page);
    }
    terminal.finish().ok();
    finish(&mut run()).ok();
    assert_eq!(web.requests().len(), 8);
    world.cli(&["uninstall", "kit"]).ok();
    assert_lacks(&world.read("home/policy.toml"), "web");
}

#[test]
fn always_lifts_no_other_members_deny() {
    let (world, web) = (World::team(), Web::saying("page"));
    world.install("../package").ok();
    world.file(
        "home/policy.toml",
        "version = 1\n[team.kit]\nnet = ['127.0.0.0/8']\nweb = 'deny'\nmember.chief.web = 'ask'",
    );
    let page = fetch(&web.url).1;
    let server =
        Server::start(
            move |asked| {
                if asked.turn == 1 { call("WebFetch", page.clone()) } else { say("Done.") }
            },
        );
    let run =
        world.guildhall(&["run", "kit", "Go.", "--model", "openai/m", "--base-url", &server.url]);
    let mut terminal = Terminal::start(&run, false);
    terminal.answer("r");
    terminal.finish().ok();
    let explain = |member| world.json(&["policy", "explain", "kit", "--as", member, "search", "x"]);
    assert_eq!([&explain("chief")["verdict"], &explain("ann")["verdict"]], ["allow", "deny"]);
    assert_has(explain("ann")["fix"].as_str().unwrap(), "in the home folder's policy.toml");
}

#[test]
fn each_provider_is_spoken_to_in_its_own_way_and_its_key_stays_unseen() {
    let hit = |snippet: &str, url: &str| json!({ "title": "Found", "url": url, snippet: format!("echo {CANARY}") });
    for (provider, answer, parts) in [
        (
            "searxng",
            json!({ "results": [hit("content", "https://a.test/"), hit("content", "https://www.b.test/")] }),
            ["GET /search?q=a%26b+%E4%B8%AD&format=json", "Bearer"],
        ),
        (
            "brave",
            json!({ "web": { "results": [hit("description", "https://a.test/")] } }),
            ["GET /res/v1/web/search?q=a%26b", "X-Subscription-Token"],
        ),
        (
            "tavily",
            json!({ "results": [hit("content", "https://a.test/")] }),
            ["POST /search", r#""query":"a&b 中""#],
        ),
    ] {
        let (world, web) =
            (World::new(), Web::start(move |_| response(200, "", answer.to_string())));
        world.config(&format!(
            "[search]\nprovider = '{provider}'\nurl = '{}'\nkey_variable = 'KEY'",
            web.url
        ));
        let server = Server::start(|asked| match asked.turn {
            1 => call("WebSearch", json!({ "query": "a&b 中", "blocked_domains": ["b.test"] })),
            _ => say("Done."),
        });
        assert_has(
            &world.policy("[default]\nweb = 'allow'").run(&server).stderr,
            "needs a key in KEY",
        );
        finish(world.run_command(&server).env("KEY", CANARY)).ok();
        parts.into_iter().chain([CANARY]).for_each(|part| assert_has(&web.requests()[0], part));
        assert_eq!(
            server.last("general-purpose").results(),
            ["1. Found\nhttps://a.test/\necho ***********"]
        );
    }
}
