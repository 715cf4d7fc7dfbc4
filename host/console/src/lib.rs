//! The web console: a thin front end on `guildhall-app`, for one person on this machine.
//!
//! This crate owns what a browser is shown, and so keeps outside text inert. It keeps no state of a
//! run's: every page is read from the database, so it shows the runs of other processes too.

mod assets;
mod experts;
mod guard;
mod live;
mod markdown;
mod missions;
mod page;
mod records;
mod table;

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Router, middleware};
use guildhall_app::{Host, Picture, RunOptions};
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::missions::Missions;
use crate::page::Preferences;

const LARGEST_FORM: usize = 64 << 20;

pub struct Console {
    listener: TcpListener,
    shared: Arc<Shared>,
}

struct Shared {
    host: Host,
    /// What a mission is started with, apart from what the form gives.
    options: RunOptions,
    address: SocketAddr,
    /// `/TOKEN`. A cookie would also be sent to every other server on loopback.
    root: String,
    missions: Missions,
    changes: watch::Sender<()>,
    preferences: Mutex<Preferences>,
    /// The avatars that pages have named. No other file of a package is served.
    pictures: Mutex<HashMap<u64, Picture>>,
    _attendance: Box<dyn Send + Sync>,
}

impl Console {
    /// Listens on loopback. Port 0 is any that is free.
    pub async fn open(host: Host, port: u16, options: RunOptions) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener =
            listener.map_err(|error| anyhow::anyhow!("cannot listen on port {port}: {error}"))?;
        let shared = Shared {
            _attendance: Box::new(host.attend()?),
            address: listener.local_addr()?,
            root: format!("/{}", uuid::Uuid::new_v4().simple()),
            missions: Missions::default(),
            changes: watch::Sender::new(()),
            preferences: Mutex::default(),
            pictures: Mutex::default(),
            host,
            options,
        };
        Ok(Self { listener, shared: Arc::new(shared) })
    }

    pub fn url(&self) -> String {
        format!("http://{}{}/", self.shared.address, self.shared.root)
    }

    /// Serves until `stop` is ready. The missions that it has started can then be resumed.
    pub async fn serve(self, stop: impl Future<Output = ()>) -> Result<()> {
        let Self { listener, shared } = self;
        let routes = Router::new()
            .route("/runs", get(table::draft).post(missions::start))
            .route("/runs/{run}", get(table::table))
            .route("/runs/{run}/{action}", get(records::record).post(missions::act))
            .route("/runs/{run}/members/{member}", get(records::transcript))
            .route("/runs/{run}/artifacts/{artifact}", get(records::artifact))
            .route("/runs/{run}/artifacts/{artifact}/file", get(records::download))
            .route("/frame", get(table::frame))
            .route("/new", get(table::draft))
            .route("/replies/{inquiry}", post(missions::reply))
            .route("/experts", get(experts::market))
            .route("/review", get(experts::review).post(experts::install))
            .route("/preferences", post(page::prefer))
            .route("/events", get(live::events))
            .route("/assets/{name}", get(assets::asset))
            .route("/pictures/{picture}", get(assets::picture));
        let routes = Router::new()
            .route(&format!("{}/", shared.root), get(table::latest))
            .nest(&shared.root, routes)
            .layer(DefaultBodyLimit::max(LARGEST_FORM))
            .layer(middleware::from_fn_with_state(shared.clone(), guard::guard))
            .with_state(shared.clone());
        let watch = shared.host.environment().watch()?;
        let served = tokio::select! {
            served = axum::serve(listener, routes) => served.context("the console has stopped"),
            () = live::announce(watch, &shared.changes) => Ok(()),
            () = stop => Ok(()),
        };
        shared.missions.suspend().await;
        served
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
