//! Copying, moving and archiving files, and the modes of new files.

use std::fs::{self, File, Permissions};
use std::io::{Cursor, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;

use tar::EntryType;
use zip::write::SimpleFileOptions;

use crate::support::{Ran, World, assert_has, assert_lacks, finish};

/// `copies/NAME.out` is what the native interpreter prints for `copies/NAME` under umask 022,
/// followed by the path and mode of everything that the script created.
fn assert_modes_equal_native(interpreter: &str, name: &str) {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/copies");
    let world = World::new();
    world.file(&format!("package/{name}"), fs::read(directory.join(name)).unwrap());
    let ran = finish(&mut world.exec(&[interpreter, &format!("/experts/kit/{name}")]));
    assert_eq!(ran.stderr, "");
    let mut output = ran.ok();
    for path in world.tree("workspace").keys() {
        output += &format!("{path} {:o}\n", get_mode(&world, &format!("workspace/{path}")));
    }
    let expected = fs::read_to_string(directory.join(format!("{name}.out"))).unwrap();
    for (line, expected_line) in output.lines().zip(expected.lines()) {
        assert_eq!(line, expected_line);
    }
    assert_eq!(output, expected);
}

fn get_mode(world: &World, path: &str) -> u32 {
    fs::metadata(world.path(path)).unwrap().permissions().mode() & 0o777
}

fn set_mode(world: &World, path: &str, mode: u32) {
    fs::set_permissions(world.path(path), Permissions::from_mode(mode)).unwrap();
}

fn list_paths(world: &World, directory: &str) -> Vec<String> {
    world.tree(directory).into_keys().collect()
}

#[track_caller]
fn assert_fails(ran: &Ran, status: i32, messages: &[&str]) {
    assert_eq!(ran.status, status, "{ran:#?}");
    for message in messages {
        assert_has(&ran.stderr, message);
    }
}

/// Appends a member whose name and link target are stored exactly as given.
fn append_member(builder: &mut tar::Builder<Vec<u8>>, kind: EntryType, name: &[u8], data: &str) {
    let (contents, target) = if kind.is_file() { (data, "") } else { ("", data) };
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name);
    header.set_link_name_literal(target).unwrap();
    header.set_entry_type(kind);
    header.set_size(contents.len() as u64);
    header.set_mode(0o700);
    header.set_cksum();
    builder.append(&header, contents.as_bytes()).unwrap();
}

#[test]
fn shell_modes_equal_native() {
    assert_modes_equal_native("bash", "modes.sh");
}

#[test]
fn python_modes_equal_native() {
    assert_modes_equal_native("python3", "modes.py");
}

#[test]
fn node_modes_equal_native() {
    assert_modes_equal_native("node", "modes.js");
}

#[test]
fn a_copy_into_the_workspace_root_warns_that_its_mode_is_kept() {
    for copy in [
        "cp -a /tmp/d/. .",
        "tar c -C /tmp/d . | tar x",
        "python3 -c 'import shutil; shutil.copytree(\"/tmp/d\", \".\", dirs_exist_ok=True)'",
    ] {
        let world = World::new();
        set_mode(&world, "workspace", 0o755);
        let ran = world.bash(&format!("mkdir -m 700 /tmp/d; echo a > /tmp/d/a; {copy}"));
        assert_has(&ran.stderr, "cannot change mode to 700");
        ran.ok();
        assert_eq!(world.read("workspace/a"), "a\n");
    }
}

#[test]
fn hidden_entries_and_sockets_fail_a_copy_that_keeps_the_rest() {
    for (script, status) in [
        ("mkdir out; cp -r p out", 1),
        ("tar czf a p; status=$?; mkdir out; tar xf a -C out; exit $status", 2),
        ("zip -qr a p; status=$?; unzip -q a -d out; exit $status", 18),
    ] {
        let world = World::new();
        world.file("workspace/p/inner/.env", "").file("workspace/p/z", "z");
        UnixListener::bind(world.path("workspace/p/socket")).unwrap();
        let messages = ["p/inner/: cannot read 1 of its entries", "p/socket", "FIFO, socket"];
        assert_fails(&world.bash(script), status, &messages);
        assert_eq!(list_paths(&world, "workspace/out"), ["p", "p/inner", "p/z"], "{script}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_fails_a_copy() {
    use std::os::unix::ffi::OsStrExt;

    let world = World::new();
    world.file("workspace/p/a", "");
    File::create(world.path("workspace/p").join(std::ffi::OsStr::from_bytes(b"\xD6\xD0"))).unwrap();
    for (script, status) in [("cp -r p q", 1), ("tar cf a p", 2), ("chmod -R go= p", 1)] {
        assert_fails(&world.bash(script), status, &["p/: cannot read 1 of its entries"]);
    }
}

#[test]
fn hidden_entries_of_an_excluded_directory_are_not_reported() {
    let world = World::new();
    world.file("workspace/p/a", "").file("workspace/p/inner/.env", "");
    let ran = world.bash(
        "set -e; tar cf a --exclude=inner p; tar cf a --exclude='inner/*' p
        zip -qr a.zip p -x 'p/inner/*'
        python3 -c 'import shutil, tarfile
shutil.copytree(\"p\", \"q\", ignore=shutil.ignore_patterns(\"inner\"))
tarfile.open(\"a\", \"w\").add(\"p\", filter=lambda m: None if \"inner\" in m.name else m)'",
    );
    assert_eq!(ran.stderr, "");
    ran.ok();
}

#[test]
fn python_and_node_report_hidden_entries() {
    for argv in [
        ["python3", "-c", "import shutil; shutil.copytree('p', 'q')"],
        ["python3", "-c", "import shutil; shutil.make_archive('a', 'zip', 'p')"],
        ["python3", "-c", "import shutil; shutil.make_archive('a', 'gztar', base_dir='p')"],
        ["python3", "-c", "import tarfile; tarfile.open('a', 'w').add('p')"],
        ["node", "-e", "fs.cpSync('p', 'q', { recursive: true })"],
    ] {
        let world = World::new();
        world.file("workspace/p/inner/.env", "");
        let ran = finish(&mut world.exec(&argv));
        assert_has(&ran.stderr, "/workspace/p/inner: omitted 1 of its entries");
        ran.ok();
    }
}

#[test]
fn cp_names_each_link_that_it_cannot_create_and_follows_only_on_request() {
    let world = World::new();
    world.file("workspace/p/data", "data").file("workspace/p/inner/z", "");
    world.link("workspace/p/latest", "data").link("workspace/p/inner/self", "..");
    for option in ["a", "r", "RP", "RH"] {
        let ran = world.bash(&format!("cp -{option} p {option}"));
        assert_fails(&ran, 1, &["'p/latest'", "'p/inner/self'", "cannot create a symbolic link"]);
        let paths = list_paths(&world, &format!("workspace/{option}"));
        assert_eq!(paths, ["data", "inner", "inner/z"]);
    }
    assert_fails(&world.bash("cp -rL p q"), 1, &["p/inner/self: symbolic link cycle"]);
    assert_eq!(list_paths(&world, "workspace/q"), ["data", "inner", "inner/z", "latest"]);
    assert_fails(&world.bash("zip -qr a p"), 18, &["p/inner/self: symbolic link cycle"]);
    assert_fails(&world.bash("tar chf a p"), 2, &["p/inner/self: symbolic link cycle"]);
    assert_fails(&world.bash("cp -P p/latest copy"), 1, &["cannot create a symbolic link"]);
    assert_fails(&world.bash("gzip p/latest"), 1, &["is a symbolic link"]);
    assert_eq!(world.bash("cp p/latest copy; cat copy").ok(), "data");
}

#[test]
fn a_copy_never_overwrites_its_source_or_another_copy() {
    let world = World::new();
    world.file("workspace/p/a", "p").file("workspace/q/b", "").file("workspace/r/a", "r");
    world.link("workspace/q/a", "../p/a").link("workspace/dangling", "absent");
    for (script, message) in [
        ("cp -r p/. q", "the same file"),
        ("install p/a q/a", "the same file"),
        ("python3 -c 'import shutil; shutil.copy(\"p/a\", \"q/a\")'", "SameFileError"),
        ("cp -r p p/inner", "or inside it"),
        ("cp p/a dangling", "dangling"),
        ("cp -i r/a p/a", "not overwritten"),
        ("mkdir s; cp p/a r/a s", "will not overwrite just-created 's/a'"),
    ] {
        assert_fails(&world.bash(script), 1, &[message]);
        assert_eq!(world.read("workspace/p/a"), "p");
    }
    assert_eq!(world.read("workspace/s/a"), "p");
    assert!(!world.path("workspace/absent").exists());
}

#[test]
fn archives_store_links_as_links() {
    let world = World::new();
    let long_target = format!("./{}", "中".repeat(50));
    world.file("workspace/p/a", "a").link("workspace/p/link", &long_target);
    fs::hard_link(world.path("workspace/p/a"), world.path("workspace/p/b")).unwrap();
    world.bash("tar cf a.tar p && zip -qry a.zip p && zip -q a.zip a.tar").ok();

    tar::Archive::new(File::open(world.path("workspace/a.tar")).unwrap())
        .unpack(world.path("tar"))
        .unwrap();
    assert_eq!(fs::read_link(world.path("tar/p/link")).unwrap(), Path::new(&long_target));
    assert_has(&world.bash("tar tvf a.tar").ok(), "p/b link to p/a\n");
    let mut zip = zip::ZipArchive::new(File::open(world.path("workspace/a.zip")).unwrap()).unwrap();
    let link = zip.by_name("p/link").unwrap();
    assert!(link.is_symlink());
    assert_eq!(std::io::read_to_string(link).unwrap(), long_target);

    assert_fails(&world.bash("unzip -q a.zip -d q 'p/*'"), 50, &["q/p/link: cannot create"]);
    assert_eq!(list_paths(&world, "workspace/q"), ["p", "p/a", "p/b"]);
    assert_fails(&world.bash("cp -a p r"), 1, &["r/b: cannot create a hard link to 'r/a'"]);
}

#[test]
fn copies_keep_empty_directories_unusual_names_and_times() {
    let world = World::new();
    world.file(&format!("workspace/p/{}/a../b c", "é".repeat(90)), "a");
    let setup = "set -e; mkdir p/empty cp tar; find p -exec touch -d '2020-01-02 03:04:05' {} +";
    let copies = "cp -a p cp; tar c p | tar x -C tar; zip -qr a p; TZ=Asia/Tokyo unzip -q a -d zip";
    let times = "stat -c %Y {cp,tar,zip}/p{,/empty} | uniq";
    assert_eq!(world.bash(&[setup, copies, times].join("; ")).ok(), "1577934245\n");
    for copy in ["cp", "tar", "zip"] {
        assert_eq!(world.tree(&format!("workspace/{copy}/p")), world.tree("workspace/p"), "{copy}");
    }
}

#[test]
fn tar_names_each_member_that_it_cannot_extract_and_continues() {
    let mut builder = tar::Builder::new(Vec::new());
    append_member(&mut builder, EntryType::Regular, b"first", "first");
    append_member(&mut builder, EntryType::Symlink, b"symbolic", "first");
    append_member(&mut builder, EntryType::Link, b"hard", "first");
    append_member(&mut builder, EntryType::Fifo, b"fifo", "");
    append_member(&mut builder, EntryType::Regular, b"gbk-\xD6\xD0", "");
    append_member(&mut builder, EntryType::Regular, b"../outside", "");
    append_member(&mut builder, EntryType::Regular, b"last", "last");
    let bytes = builder.into_inner().unwrap();
    let world = World::new();
    world.file("package/a.tar", &bytes).file("package/truncated.tar", &bytes[..514]);
    world.file("workspace/target", "target").link("workspace/last", "target");

    assert_fails(&world.bash("tar xf /experts/kit/truncated.tar"), 2, &["first: Unexpected EOF"]);
    assert!(!world.path("workspace/first").exists());
    let messages = ["symbolic: ", "hard: ", "fifo: ", r"gbk-\xd6\xd0: ", "../outside: "];
    assert_fails(&world.bash("tar xf /experts/kit/a.tar"), 2, &messages);
    assert_eq!(list_paths(&world, "workspace"), ["first", "hard", "last", "target"]);
    assert_eq!(world.bash("cat hard last target").ok(), "firstlasttarget");
    assert_fails(&world.bash("tar xkf /experts/kit/a.tar last"), 2, &["last: Cannot open"]);
}

#[test]
fn unzip_reports_a_name_whose_encoding_it_guesses() {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file("@@.txt", SimpleFileOptions::default()).unwrap();
    writer.write_all(b"a").unwrap();
    let mut bytes = writer.finish().unwrap().into_inner();
    while let Some(index) = bytes.windows(6).position(|window| window == b"@@.txt") {
        bytes[index..index + 2].copy_from_slice(b"\xD6\xD0");
    }
    let world = World::new();
    world.file("workspace/a.zip", bytes);
    assert_fails(&world.bash("unzip -q a.zip"), 1, &[r"\xd6\xd0.txt: the name is not UTF-8"]);
    assert_eq!(world.bash("unzip -q -O gbk a.zip && cat 中.txt").ok(), "a");
}

#[test]
fn options_are_honored_or_refused() {
    let world = World::new();
    world.file("workspace/a", "a").file("workspace/b", "b");
    for (script, option) in [
        ("cp --update=none a b", "--update=none"),
        ("cp --preserve=xattr a b", "--preserve=xattr"),
        ("mv -r a b", "-r"),
        ("install -s a b", "-s"),
        ("tar caf a.tar.xz a", "-a for .xz"),
    ] {
        let ran = world.bash(script);
        assert_ne!(ran.status, 0, "{script}");
        assert_has(&ran.stderr, &format!("{option} is not available"));
    }
    assert_eq!(world.bash("echo c | install -m 600 /dev/stdin c; cat c").ok(), "c\n");
    assert_eq!(world.bash("tar c -T <(echo a) -T <(echo b) | tar t").ok(), "a\nb\n");
    assert_fails(&world.bash("mkdir d; cp b d/a; zip -j z a d/a"), 16, &["cannot repeat names"]);
    let older = "zip -q z a a; echo old > a; touch -d 2020-01-01 a; zip -qu z a b; unzip -p z";
    assert_eq!(world.bash(older).ok(), "ab");
    assert_eq!(
        world.bash("echo new > b; touch -d tomorrow b; unzip -qou z; cat a b").ok(),
        "anew\n"
    );
}

#[test]
fn a_failed_write_is_an_error_and_keeps_the_originals() {
    let world = World::new();
    // A xorshift sequence, which does not compress.
    let states = std::iter::successors(Some(1_u32), |state| {
        let state = state ^ (state << 13);
        let state = state ^ (state >> 17);
        Some(state ^ (state << 5))
    });
    let contents: Vec<_> = states.take(1 << 19).flat_map(u32::to_le_bytes).collect();
    world.file("workspace/large", contents).file("workspace/small", "a");
    world.bash("zip -q a.zip small").ok();
    world.policy("[default]\nlimits.disk = '1MiB'");
    let before = world.tree("workspace");
    for (script, status) in [
        ("cp large copy", 1),
        ("gzip large", 1),
        ("zip a.zip large", 15),
        ("tar cf /tmp/a large", 2),
    ] {
        assert_fails(&world.bash(script), status, &["uota"]);
        assert!(world.tree("workspace") == before, "{script} changed the workspace");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn mv_across_file_systems_removes_the_source_only_after_a_complete_copy() {
    use std::os::unix::fs::MetadataExt;

    let world = World::new();
    let other = tempfile::tempdir_in("/dev/shm").unwrap();
    let get_device = |path: &Path| path.metadata().unwrap().dev();
    assert_ne!(get_device(other.path()), get_device(&world.path("workspace")));
    let mount = other.path().to_str().unwrap();
    world.policy(&format!(
        "[default]\nmount = [{{ host = '{mount}', at = '/other', write = true }}]"
    ));

    world.file("workspace/p/inner/a", "a").file("workspace/file", "new");
    set_mode(&world, "workspace/p/inner/a", 0o600);
    set_mode(&world, "workspace/p/inner", 0o750);
    set_mode(&world, "workspace/file", 0o600);
    world.bash("mkdir p/empty; touch -d @1000 p; echo old > /other/file").ok();
    let before = world.tree("workspace");
    let ran = world.bash("umask 077; mv p file /other && stat -c %Y /other/p");
    assert_lacks(&ran.stderr, "mv");
    assert_eq!(ran.ok(), "1000\n");
    assert_eq!(world.tree(mount), before);
    assert!(world.tree("workspace").is_empty());

    world.file("workspace/p/b", "b").file("workspace/q/a", "a").link("workspace/q/link", "a");
    world.file("workspace/r/a", "a");
    UnixListener::bind(world.path("workspace/r/socket")).unwrap();
    let list_sources = || world.bash("find . | sort").ok();
    let sources = list_sources();
    for (script, message) in [
        ("mv p /other", "not empty"),
        ("mv -T p /other/file", "cannot overwrite a non-directory"),
        ("mv q /other", "'q/link'"),
        ("mv r /other", "r/socket"),
    ] {
        assert_fails(&world.bash(script), 1, &[message]);
        assert_eq!(list_sources(), sources, "{script}");
    }
}
