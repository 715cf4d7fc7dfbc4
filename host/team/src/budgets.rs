//! What stops a mission that would otherwise never end.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budgets {
    /// Teammates and sub-agents that are started, over the whole mission.
    pub spawns: usize,
    /// How far sub-agents nest. The lead is at depth 0.
    pub depth: usize,
    /// Turns of all members together, for one request.
    pub turns: usize,
    /// Unread letters in one mailbox.
    pub unread: usize,
    /// Tasks and artifacts, each.
    pub tasks: usize,
    /// How often reviews may send one task back.
    pub rejections: usize,
}

impl Default for Budgets {
    fn default() -> Self {
        Self { spawns: 200, depth: 5, turns: 1000, unread: 10_000, tasks: 1000, rejections: 3 }
    }
}
