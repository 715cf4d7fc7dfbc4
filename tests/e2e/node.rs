//! The Node runtime against what `node` does.

mod web;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Stdio;

use crate::support::{Ran, World, assert_has, finish, piped};

fn node(world: &World, script: &str) -> Ran {
    finish(&mut world.exec(&["node", "-e", script]))
}

/// `NAME.out` is what Node 20.20.2 prints for `NAME.js`, in an empty folder with `TZ=UTC`.
macro_rules! prints_what_node_prints {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            compare(stringify!($name));
        }
    )*};
}

prints_what_node_prints!(
    children,
    errors,
    files,
    library,
    locales,
    modules,
    runner,
    timers,
    webassembly
);

fn compare(name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/node/scripts").join(name);
    let read = |extension| fs::read_to_string(path.with_extension(extension)).unwrap();
    let world = World::new();
    world.file(&format!("package/{name}.js"), read("js"));
    let printed = finish(&mut world.exec(&["node", &format!("/experts/kit/{name}.js")])).ok();
    for (ours, nodes) in printed.lines().zip(read("out").lines()) {
        assert_eq!(ours, nodes);
    }
    assert_eq!(printed, read("out"));
}

#[test]
fn exit_statuses_are_kept() {
    let world = World::new();
    for (script, status) in [
        ("try { process.exit(42) } finally { process.exitCode = 1 }", 42),
        ("process.exitCode = 3", 3),
        ("process.exitCode = 3; process.exit()", 3),
        ("process.on('exit', () => { process.exitCode = 5 })", 5),
        ("process.exit(-1)", 255),
        ("process.exitCode = 3; throw 'x'", 1),
        ("Promise.reject(1)", 1),
        ("queueMicrotask(() => { throw 1 })", 1),
        ("process.on('uncaughtException', () => { throw 2 }); throw 1", 7),
        ("new Promise(() => {})", 0),
        ("process.kill(process.pid)", 143),
        ("1 +", 1),
    ] {
        assert_eq!(node(&world, script).status, status, "{script}");
    }
    assert_eq!(finish(&mut world.exec(&["node", "--version"])).ok(), "v20.20.2\n");
}

#[test]
fn an_uncaught_error_shows_where_it_came_from() {
    let world = World::new();
    world.file("workspace/a.js", "function load(config) {\n  config.reed('x');\n}\nload({});");
    let stderr = finish(&mut world.exec(&["./a.js"])).stderr;
    assert!(stderr.starts_with("/workspace/a.js:2\n  config.reed('x');\n"), "{stderr}");
    assert_has(&stderr, "TypeError: reed is not a function\n    at load (/workspace/a.js:2:");
}

#[test]
fn endless_recursion_through_the_engine_is_an_exception() {
    let script = "
const getter = { get a() { return this.a } }, proxy = new Proxy({}, { get: () => proxy.a });
const sorting = () => [2, 1].sort(sorting), text = { toString: () => `${text}` };
for (const work of [() => getter.a, () => proxy.a, sorting, () => `${text}`]) {
  try { work() } catch (error) { console.log(error instanceof RangeError) }
}";
    assert_eq!(node(&World::new(), script).ok(), "true\n".repeat(4));
}

#[test]
fn every_way_to_read_standard_input_works() {
    let world = World::new();
    for script in [
        "console.log(fs.readFileSync(0, 'utf8'))",
        "console.log(fs.readFileSync('/dev/stdin', 'utf8'))",
        "const b = Buffer.alloc(99); let n = 0, got; while (got = fs.readSync(0, b, n, 2)) n += got; console.log(b.toString('utf8', 0, n))",
        "let s = ''; process.stdin.setEncoding('utf8').on('data', c => s += c).on('end', () => console.log(s))",
        "let s = ''; process.stdin.on('readable', () => s += process.stdin.read() ?? '').on('end', () => console.log(s))",
        "let s = ''; for await (const chunk of process.stdin) s += chunk; console.log(s)",
        "readline.createInterface({ input: process.stdin }).on('line', console.log)",
        "const r = readline.createInterface(process.stdin); r.question('', a => { console.log(a); r.on('line', console.log) })",
        "fs.createReadStream('/dev/stdin').on('end', () => console.log()).pipe(process.stdout)",
        "child_process.spawnSync('cat', { stdio: 'inherit' }); console.log()",
    ] {
        let printed = piped(&mut world.exec(&["node", "-e", script]), "一\nb".as_bytes());
        assert_eq!(printed, "一\nb\n".as_bytes(), "{script}");
    }
}

#[test]
fn input_that_stays_open_does_not_hold_a_finished_script() {
    let world = World::new();
    for script in [
        "process.stdin.isTTY",
        "process.stdin.on('data', () => {}); setTimeout(() => process.stdin.pause(), 5)",
        "const r = readline.createInterface(process.stdin); setTimeout(() => r.close(), 5)",
    ] {
        let mut child = world.exec(&["node", "-e", script]).stdin(Stdio::piped()).spawn().unwrap();
        let _open = child.stdin.take();
        assert!(child.wait().unwrap().success(), "{script}");
    }
}

#[test]
fn fifty_megabytes_pass_unchanged() {
    let world = World::new();
    let binary: Vec<u8> =
        (0..=255).chain(*b"\xc4\xe3\xba\xc3\r\n").cycle().take(50_000_000).collect();
    let text = "一行 text 😀\n".repeat(3_000_000).into_bytes();
    for (script, input) in [
        ("process.stdin.pipe(process.stdout)", &binary),
        (
            "fs.writeFileSync('a', fs.readFileSync(0)); process.stdout.write(fs.readFileSync('a')); process.exit()",
            &binary,
        ),
        (
            "process.stdin.pipe(fs.createWriteStream('a')).on('close', () => fs.createReadStream('a').pipe(process.stdout))",
            &binary,
        ),
        ("fs.writeSync(1, fs.readFileSync(0, 'base64'), null, 'base64')", &binary),
        (
            "child_process.spawn('python3', ['-c', 'import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())'], { stdio: ['inherit', 'pipe'] }).stdout.pipe(process.stdout)",
            &binary,
        ),
        ("console.log(fs.readFileSync(0, 'utf8').slice(0, -1)); process.exit()", &text),
    ] {
        assert!(piped(&mut world.exec(&["node", "-e", script]), input) == *input, "{script}");
    }
}

#[test]
fn a_closed_pipe_ends_a_writer() {
    let ran =
        World::new().bash("node -e 'setInterval(() => process.stdout.write(`y\\n`))' | head -1");
    assert_eq!(ran.ok(), "y\n");
}

#[test]
fn instances_share_no_random_output() {
    let world = World::new();
    let script = "console.log([Math.random(), crypto.randomUUID(), crypto.randomBytes(8).toString('hex'),
        crypto.randomInt(2 ** 47), crypto.getRandomValues(new BigUint64Array(1)), vm.runInNewContext('Math.random()'),
        fs.mkdtempSync('/tmp/'), crypto.generateKeyPairSync('ed25519').publicKey.export({ format: 'jwk' }).x].join(' '))";
    let printed = node(&world, script).ok() + &node(&world, script).ok();
    assert_eq!(printed.split_whitespace().collect::<BTreeSet<_>>().len(), 16, "{printed}");
}

#[test]
fn clocks_start_with_the_process() {
    let script = "console.log(Math.abs(performance.timeOrigin + performance.now() - Date.now()) < 1000, process.uptime() < 60)";
    assert_eq!(node(&World::new(), script).ok(), "true true\n");
}

#[test]
fn what_is_missing_is_reported_though_the_script_hides_it() {
    let world = World::new();
    for (script, name) in [
        ("require('left-pad/lib')", "Node package left-pad"),
        ("net.createServer()", "net.createServer"),
        ("new worker_threads.Worker('a')", "worker_threads.Worker"),
        ("child_process.fork('a')", "child_process.fork"),
        ("child_process.execFileSync('npm')", "npm"),
        ("new Date().toLocaleString('th-TH')", "The locale th-TH"),
    ] {
        let ran = node(&world, &format!("try {{ {script} }} catch {{ console.log('threw') }}"));
        assert_has(&ran.stderr, name);
        assert_eq!(ran.ok(), "threw\n");
    }
}

#[test]
fn looking_for_modules_causes_no_denials() {
    let world = World::new();
    world.file("package/lib/a.js", "require('./b')").file("package/lib/b/index.js", "");
    assert_eq!(finish(&mut world.exec(&["node", "/experts/kit/lib/a"])).stderr, "");
}
