//! Whatever an archive holds, unpacking it touches nothing outside its directory, and leaves no link
//! that leads out.

#![no_main]

use std::fs;
use std::io::{Cursor, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use guildhall_access::ambient;
use guildhall_package::{Format, unpack};
use libfuzzer_sys::fuzz_target;
use zip::write::SimpleFileOptions;

const NAMES: [&str; 12] =
    ["a", "b", "A", ".", "..", "/", "/", "/", "\\", "é", "e\u{301}", "outside"];

/// A type, a name, and contents or a link's target.
type Entry<'a> = (u8, &'a [u8], &'a [u8]);

// Valid archives are built from `entries` and then damaged, since random bytes fail the checksums.
fuzz_target!(|input: (u8, Vec<Entry<'_>>, Vec<(u16, u8)>)| {
    let (selector, entries, patches) = input;
    let format = [Format::Zip, Format::Tar, Format::TarGz][usize::from(selector) % 3];
    let mut archive = if format == Format::Zip { build_zip(&entries) } else { build_tar(&entries) };
    if format == Format::TarGz {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        archive = encoder.write_all(&archive).and_then(|()| encoder.finish()).unwrap();
    }
    for (offset, byte) in patches {
        let index = usize::from(offset) % archive.len();
        archive[index] = byte;
    }

    let directory = tempfile::tempdir().unwrap();
    let root = directory.path().canonicalize().unwrap().join("package");
    let outside = directory.path().join("outside");
    fs::create_dir(&root).and_then(|()| fs::write(&outside, "unchanged")).unwrap();
    let result = unpack(format, Cursor::new(archive), ambient::open_folder(&root).unwrap().dir());
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 2);
    assert_eq!(fs::read(&outside).unwrap(), b"unchanged");
    if let Ok(package_root) = result {
        assert!(root.join(package_root).canonicalize().unwrap().starts_with(&root));
        assert_contained(&root, &root);
    }
});

fn assert_contained(directory: &Path, root: &Path) {
    for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
        let path = entry.path();
        let metadata = entry.metadata().unwrap();
        // A chain of links can be too long for the kernel, and then leads nowhere.
        assert!(path.canonicalize().map_or(true, |target| target.starts_with(root)), "{path:?}");
        assert!(metadata.is_symlink() || metadata.mode() & 0o7022 == 0, "{path:?}");
        if metadata.is_dir() {
            assert_contained(&path, root);
        } else {
            assert!(metadata.is_symlink() || (metadata.is_file() && metadata.nlink() == 1));
        }
    }
}

/// Most bytes select one of [`NAMES`], and the others stand for themselves.
fn decode_name(bytes: &[u8]) -> String {
    let decode = |byte: &u8| match *byte {
        ..128 => NAMES[usize::from(*byte) % NAMES.len()].to_owned(),
        _ => char::from(byte - 128).to_string(),
    };
    bytes.iter().take(24).map(decode).collect()
}

fn build_zip(entries: &[Entry<'_>]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().last_modified_time(zip::DateTime::default());
    for (kind, name, data) in entries {
        let name = decode_name(name);
        // The writer refuses a duplicate name, which a patch can still produce.
        drop(match kind % 3 {
            0 => writer.add_directory(name, options),
            1 => writer.add_symlink(name, decode_name(data), options),
            _ => writer.start_file(name, options).and_then(|()| Ok(writer.write_all(data)?)),
        });
    }
    writer.finish().unwrap().into_inner()
}

fn build_tar(entries: &[Entry<'_>]) -> Vec<u8> {
    const TYPES: &[u8] = b"0005522216xgLKS";
    let mut builder = tar::Builder::new(Vec::new());
    for (kind, name, data) in entries {
        let mut header = tar::Header::new_gnu();
        let fields = header.as_old_mut();
        fields.name.iter_mut().zip(decode_name(name).bytes()).for_each(|(to, byte)| *to = byte);
        fields.linkname.iter_mut().zip(decode_name(data).bytes()).for_each(|(to, byte)| *to = byte);
        fields.linkflag = [TYPES[usize::from(*kind) % TYPES.len()]];
        header.set_mode(0o7777);
        header.set_size(data.len() as u64);
        header.set_cksum();
        builder.append(&header, *data).unwrap();
    }
    builder.into_inner().unwrap()
}
