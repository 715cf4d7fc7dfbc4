//! The `View` and its journal, on real directories and with no guest.

mod audit;
mod hiding;
mod interleaving;
mod journal;
mod protection;
mod support;
