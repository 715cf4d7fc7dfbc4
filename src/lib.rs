//! The guests that `build.rs` embeds, for the binary and its benchmarks.

use guildhall_app::{Embedded, Guests, Runtimes};

macro_rules! embedded {
    ($name:literal) => {
        Embedded {
            digest: include_str!(concat!(env!("OUT_DIR"), "/", $name, ".sha256")),
            zstd: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".zst")),
        }
    };
}

pub static GUESTS: Guests = Guests {
    runtimes: Runtimes {
        node: embedded!("node"),
        python: embedded!("python"),
        shell: embedded!("shell"),
        system: embedded!("system"),
    },
    demo: embedded!("demo"),
};
