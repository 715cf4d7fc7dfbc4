//! Guildhall from end to end, through its binary. It is one test binary, so it is linked once.

#![expect(clippy::disallowed_methods, reason = "the tests start the binary")]

mod approvals;
mod archives;
mod authoring;
mod chat;
mod console;
mod containment;
mod crew;
mod demo;
mod errors;
mod exec;
mod failures;
mod git;
mod hook_events;
mod hooks;
mod install;
mod jobs;
mod limits;
mod llama;
mod markets;
mod mcp;
mod members;
mod models;
mod network;
mod node;
mod policy;
mod prompt;
mod properties;
mod python;
mod queue;
mod quotas;
mod replay;
mod review;
mod secrets;
mod sessions;
mod shell;
mod support;
mod team;
mod tools;
mod undo;
mod warm;
mod web;
