//! What the sandbox has.

use std::collections::BTreeSet;

use crate::text::among;

/// Compiled into CPython, so in none of its folders.
const PYTHON_BUILT_IN: &str = "__future__ __main__ _thread array atexit binascii builtins cmath \
    errno faulthandler gc itertools marshal math posix pyexpat select sys time unicodedata zlib";
/// Their Python halves may be in the library, but they do not work.
const PYTHON_LACKS: &str = "bz2 ctypes curses lzma mmap termios tkinter";
/// Node's own modules, less those that need sockets.
const NODE_BUILT_IN: &str = "assert async_hooks buffer child_process console constants crypto \
    diagnostics_channel events fs http https module os path perf_hooks process punycode \
    querystring readline stream string_decoder test timers tty url util v8 vm zlib";
const SHELL_BUILT_IN: &str = ". : [ [[ alias break builtin cd command continue declare echo eval \
    exec exit export false getopts hash kill let local mapfile popd printf pushd pwd read \
    readarray readonly return set shift shopt source test time trap true type typeset ulimit \
    umask unalias unset wait";

#[derive(Clone, Debug)]
pub struct Runtime {
    /// The programs on the `PATH`.
    pub commands: BTreeSet<String>,
    /// The top-level names in Python's `lib` and `site-packages` folders.
    pub python_modules: BTreeSet<String>,
    /// Whether a model can call a tool by this name.
    pub has_tool: fn(&str) -> bool,
}

impl Runtime {
    pub(crate) fn has_python_module(&self, name: &str) -> bool {
        !among(PYTHON_LACKS, name)
            && (self.python_modules.contains(name) || among(PYTHON_BUILT_IN, name))
    }

    pub(crate) fn has_node_module(&self, name: &str) -> bool {
        among(NODE_BUILT_IN, name)
    }
}

pub(crate) fn is_shell_built_in(name: &str) -> bool {
    among(SHELL_BUILT_IN, name)
}
