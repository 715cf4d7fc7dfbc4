//! Marketplaces, `search`, and recommending experts in a chat.

use serde_json::json;

use crate::support::{Server, Terminal, World, assert_has, call, calls, finish, say};

fn with_market() -> World {
    let world = World::new();
    for (name, en, zh) in
        [("stocks", "Researches shares", "股票研究专家"), ("poems", "Writes verse", "写诗")]
    {
        let manifest = json!({"name": name, "expertType": "agent", "agentName": name, "displayDescription": {"en": en, "zh": zh}});
        world
            .file(&format!("shop/{name}/.codebuddy-plugin/plugin.json"), manifest.to_string())
            .file(&format!("shop/{name}/agents/{name}.md"), format!("Persona of {name}."));
    }
    world.cli(&["marketplace", "add", "../shop"]).ok();
    world
}

#[test]
fn a_folder_is_a_marketplace_that_is_searched_in_both_languages() {
    let world = with_market();
    for query in ["SHARES", "帮我研究股票"] {
        let found = world.json(&["search", query]);
        assert_eq!((found.as_array().unwrap().len(), &found[0]["name"]), (1, &json!("stocks")));
    }
    assert_has(&world.install("stocks").ok(), "Installed stocks@shop.");
    assert_has(
        &world.cli(&["marketplace", "remove", "shop"]).stderr,
        "Uninstall its packages first",
    );
    world.cli(&["uninstall", "stocks@shop"]).ok();
    world.cli(&["marketplace", "remove", "shop"]).ok();
    assert_eq!(world.json(&["marketplace", "list"]), json!([]));
}

#[test]
fn an_index_reaches_nothing_outside_its_marketplace() {
    let world = World::new();
    let index = |source| {
        json!({"name": "shop", "plugins": [{"name": "kit", "source": source}]}).to_string()
    };
    world.file("shop/.claude-plugin/marketplace.json", index("../package"));
    assert_eq!(world.cli(&["marketplace", "add", "../shop"]).status, 1);
    world
        .file("shop/.claude-plugin/marketplace.json", index("./kit"))
        .link("shop/kit", "../package");
    world.cli(&["marketplace", "add", "../shop"]).ok();
    assert_has(&world.install("kit@shop").stderr, "outside its marketplace");
}

#[test]
fn workbuddys_folder_is_a_marketplace_and_is_left_as_it_is() {
    let world = World::new();
    world.file("buddy/plugins/marketplaces/my-experts/plugins/mine/SKILL.md", "");
    let before = world.tree("buddy");
    finish(
        world
            .guildhall(&["install", "--yes", "mine@workbuddy"])
            .env("WORKBUDDY_CONFIG_DIR", world.path("buddy")),
    )
    .ok();
    assert_eq!(world.tree("buddy"), before);
}

#[test]
fn a_recommendation_comes_from_a_search_and_goes_through_the_review() {
    let world = with_market();
    let suggest = |id| ("suggest_plugin_install", json!({"pluginId1": id}));
    let server = Server::start(move |asked| match (asked.member.as_str(), asked.turn) {
        ("general-purpose", 1) => {
            call("search_plugins", json!({"type": "expert", "userIntent": "shares"}))
        }
        ("general-purpose", 2) => {
            calls([suggest("poems@shop"), suggest("stocks@shop"), suggest("stocks@shop")])
        }
        _ => say("Ready."),
    });
    let mut terminal = Terminal::start(
        &world.guildhall(&["chat", "--model", "openai/m", "--base-url", &server.url]),
        true,
    );
    for (shown, typed) in [
        ("(craft)> ", "shares"),
        ("None of these", "1"),
        ("Install stocks@shop?", "y"),
        ("stocks (craft)> ", "hello"),
        ("Ready.", ""),
    ] {
        terminal.until(shown);
        terminal.until(if shown.ends_with('?') { "[y/N] " } else { "" });
        if !typed.is_empty() {
            terminal.type_line(typed);
        }
    }
    terminal.until("(craft)> ");
    terminal.type_line("/quit");
    terminal.finish();
    let results = server.last("general-purpose").results();
    assert_has(&results[1], "is not among the results");
    assert_has(&results[3], "in this reply already");
    assert!(!server.last("stocks").body["tools"].to_string().contains("search_plugins"));
}

#[test]
fn a_collection_may_have_a_skills_folder_of_its_own() {
    let world = with_market();
    world.file("shop/skills/lone/SKILL.md", "").install("../shop").ok();
    let installed = world.json(&["list"]);
    assert_eq!([0, 1, 2].map(|place| &installed[place]["name"]), ["lone", "poems", "stocks"]);
}

#[test]
fn an_entry_that_is_not_strict_stands_in_for_a_manifest() {
    let world = World::new();
    let entry = json!({"name": "bare", "version": "2", "source": "./bare", "strict": false});
    world
        .file("shop/bare/README.md", "")
        .file("shop/marketplace.json", json!({"plugins": [entry]}).to_string());
    world.cli(&["marketplace", "add", "../shop"]).ok();
    world.install("bare@shop").ok();
    assert_eq!(world.json(&["list"])[0]["version"], "2");
}

#[test]
fn a_broken_package_fails_its_folder_and_spoils_no_other() {
    let world = with_market();
    world.file("shop/torn/.claude-plugin/plugin.json", "{");
    for ran in [world.cli(&["review", "../shop"]), world.install("../shop")] {
        assert_has(&ran.stderr, "shop/torn: .claude-plugin/plugin.json");
        assert_has(&ran.stdout, "stocks");
        assert_eq!(ran.status, 1);
    }
    assert_has(&world.install("torn").stderr, "plugin.json: EOF");
}

#[test]
fn a_folder_with_an_index_gives_its_own_entries_and_names_the_rest() {
    let world = World::new();
    let entries = json!([
        {"name": "bare", "source": "bare", "strict": false},
        {"name": "far", "source": {"source": "url", "url": "file:///nowhere"}},
        {"name": "noded", "source": {"source": "npm", "package": "noded"}},
    ]);
    let index = json!({"metadata": {"pluginRoot": "./all"}, "plugins": entries});
    world.file("shop/all/bare/README.md", "").file("shop/marketplace.json", index.to_string());
    for ran in [world.cli(&["review", "../shop"]), world.install("../shop")] {
        assert_has(&ran.stderr, r#"noded (Guildhall fetches no "npm" source), far (in other"#);
        assert_has(&ran.ok(), "bare");
    }
    let review = &world.json(&["review", "../shop"])[0];
    assert_eq!(review["source"], json!(world.path("shop/all/bare")));
    assert_eq!(review["digest"], world.json(&["list"])[0]["digest"]);
    assert_has(&world.cli(&["update"]).ok(), "is the same as its source");
}

#[test]
fn a_bad_marketplace_or_entry_is_reported_and_spoils_no_other() {
    let world = with_market();
    let entries = json!([{"name": "bad", "source": "../out"}, {"name": "a", "source": "./a"}]);
    for market in ["gone", "torn", "mixed"] {
        world
            .file(&format!("{market}/a/SKILL.md"), "")
            .file(&format!("{market}/marketplace.json"), json!({"plugins": entries}).to_string());
        world.cli(&["marketplace", "add", &format!("../{market}")]).ok();
    }
    std::fs::remove_dir_all(world.path("gone")).unwrap();
    let ran = world.file("home/plugins/sources/torn.json", "").cli(&["search", "shares"]);
    for fault in ["marketplace gone is passed", "marketplace torn is passed", "entry bad of mixed"]
    {
        assert_has(&ran.stderr, fault);
    }
    assert_has(&ran.ok(), "stocks@shop");
    assert_has(&world.install("stocks").ok(), "Installed stocks@shop.");
    assert_has(&world.install("bad").stderr, "leads outside");
    world.cli(&["marketplace", "remove", "torn"]).ok();
}

#[test]
fn an_entry_may_have_another_name_than_its_manifest_but_not_another_entrys() {
    let world = World::new();
    let entries = [("listed", "own"), ("squatter", "listed")].map(|(entry, name)| {
        let manifest = json!({"name": name}).to_string();
        world.file(&format!("shop/{entry}/.claude-plugin/plugin.json"), manifest);
        json!({"name": entry, "source": entry})
    });
    world.file("shop/marketplace.json", json!({"plugins": entries}).to_string());
    world.cli(&["marketplace", "add", "../shop"]).ok();
    assert_has(&world.install("squatter").stderr, "take the place of the entry listed@shop");
    assert_has(&world.install("listed").ok(), "listed@shop calls itself own");
    assert_eq!(world.json(&["search", "listed"])[0]["installed"], true);
    assert_has(&world.cli(&["uninstall", "listed@shop"]).ok(), "Removed own@shop");
}

#[test]
fn a_marketplaces_package_is_reviewed_without_installing_it() {
    let world = World::new();
    world
        .file("shop/kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#)
        .cli(&["marketplace", "add", "../shop"])
        .ok();
    assert_eq!(world.json(&["review", "kit@shop"])[0]["source"], "kit@shop");
    assert_eq!(world.json(&["list"]), serde_json::json!([]));
}
