//! What a guest can import.
//!
//! WASI is linked one interface at a time, so that nothing arrives by default: files are this
//! crate's own, over the view, HTTP goes through the broker, and sockets refuse everything.

mod descriptor;
mod errors;
mod filesystem;
mod http;
mod process;
mod sqlite;
mod streams;
mod system;

use guildhall_access::{Identity, View};
use guildhall_policy::{Action, GuestPath, Limit};
use wasmtime::Engine;
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime_wasi::cli::{WasiCli, WasiCliView};
use wasmtime_wasi::clocks::{WasiClocks, WasiClocksView};
use wasmtime_wasi::p2::bindings::{cli, clocks, random, sockets};
use wasmtime_wasi::random::{WasiRandom, WasiRandomView};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsCtxView, WasiSocketsView};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_io::IoView;

pub use self::descriptor::{Descriptor, Listing};
pub use self::errors::FsError;
pub use self::process::Spawned;
pub use self::sqlite::{SqliteError, SqliteFile};
pub use self::system::Lock;
use crate::bindings::imports;
use crate::fresh::Seat;
use crate::tree::Share;
use crate::{Command, Stdio};

/// An open file is a descriptor with its streams and their pollables. `limits.handles` counts the
/// files, and this bounds the rest.
const ENTRIES_PER_HANDLE: usize = 4;
const SPARE_ENTRIES: usize = 256;

/// The host's side of one process.
pub(crate) struct Guest {
    table: ResourceTable,
    wasi: WasiCtx,
    /// Made when the guest first uses HTTP.
    web: Option<http::Web>,
    command: Command,
    stdio: Stdio,
    /// The path of the last directory entry, and what it named. libc asks for its inode in
    /// a call of its own straight afterwards, which would otherwise walk the path again.
    just_seen: Option<(GuestPath, Identity)>,
    pub(crate) share: Share,
}

impl Guest {
    pub(crate) fn new(share: Share, command: Command, stdio: Stdio) -> Self {
        let mut wasi = WasiCtx::builder();
        wasi.args(&command.argv).envs(&command.env).initial_cwd(command.cwd.as_str());
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        let mut table = ResourceTable::new();
        let handles = share.tree.limits.get(Limit::Handles) as usize;
        table.set_max_capacity(handles * ENTRIES_PER_HANDLE + SPARE_ENTRIES);
        Self { table, wasi: wasi.build(), web: None, command, stdio, just_seen: None, share }
    }

    fn view(&self) -> &View {
        &self.share.tree.view
    }
}

impl Seat {
    /// The sockets' state, for the calls that begin any use of the network. They all fail.
    fn refused_sockets(&mut self) -> WasiSocketsCtxView<'_> {
        drop(self.guest().view().check(&Action::Socket));
        self.sockets()
    }
}

impl WasiView for Seat {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let guest = self.guest();
        WasiCtxView { ctx: &mut guest.wasi, table: &mut guest.table }
    }
}

impl IoView for Seat {
    fn table(&mut self) -> &mut ResourceTable {
        &mut self.guest().table
    }
}

pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker<Seat>> {
    type Own = HasSelf<Guest>;
    let mut linker = Linker::new(engine);
    let l = &mut linker;
    wasmtime_wasi_io::add_to_linker_async(l)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(l)?;

    imports::guildhall::expert::process::add_to_linker::<_, Own>(l, Seat::guest)?;
    imports::guildhall::expert::sqlite::add_to_linker::<_, Own>(l, Seat::guest)?;
    imports::guildhall::expert::system::add_to_linker::<_, Own>(l, Seat::guest)?;
    imports::wasi::filesystem::preopens::add_to_linker::<_, Own>(l, Seat::guest)?;
    imports::wasi::filesystem::types::add_to_linker::<_, Own>(l, Seat::guest)?;
    cli::stdin::add_to_linker::<_, Own>(l, Seat::guest)?;
    cli::stdout::add_to_linker::<_, Own>(l, Seat::guest)?;
    cli::stderr::add_to_linker::<_, Own>(l, Seat::guest)?;

    cli::environment::add_to_linker::<_, WasiCli>(l, Seat::cli)?;
    cli::exit::add_to_linker::<_, WasiCli>(l, Seat::cli)?;
    cli::terminal_input::add_to_linker::<_, WasiCli>(l, Seat::cli)?;
    cli::terminal_output::add_to_linker::<_, WasiCli>(l, Seat::cli)?;
    cli::terminal_stdin::add_to_linker::<_, WasiCli>(l, Seat::cli)?;
    cli::terminal_stdout::add_to_linker::<_, WasiCli>(l, Seat::cli)?;
    cli::terminal_stderr::add_to_linker::<_, WasiCli>(l, Seat::cli)?;
    clocks::monotonic_clock::add_to_linker::<_, WasiClocks>(l, Seat::clocks)?;
    clocks::wall_clock::add_to_linker::<_, WasiClocks>(l, Seat::clocks)?;
    random::random::add_to_linker::<_, WasiRandom>(l, Seat::random)?;
    random::insecure::add_to_linker::<_, WasiRandom>(l, Seat::random)?;
    random::insecure_seed::add_to_linker::<_, WasiRandom>(l, Seat::random)?;

    sockets::ip_name_lookup::add_to_linker::<_, WasiSockets>(l, Seat::refused_sockets)?;
    sockets::tcp_create_socket::add_to_linker::<_, WasiSockets>(l, Seat::refused_sockets)?;
    sockets::udp_create_socket::add_to_linker::<_, WasiSockets>(l, Seat::refused_sockets)?;
    sockets::instance_network::add_to_linker::<_, WasiSockets>(l, Seat::sockets)?;
    sockets::network::add_to_linker::<_, WasiSockets>(l, &Default::default(), Seat::sockets)?;
    sockets::tcp::add_to_linker::<_, WasiSockets>(l, Seat::sockets)?;
    sockets::udp::add_to_linker::<_, WasiSockets>(l, Seat::sockets)?;
    Ok(linker)
}
