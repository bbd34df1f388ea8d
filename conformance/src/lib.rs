//! A black-box conformance harness for deployments of the Naive agents API.
//!
//! [`client`] is a client for the API, usable on its own. Each module uses only those after it in this order: [`cli`],
//! [`audit`], [`explore`], [`repro`], [`report`], [`runner`], [`checks`], [`bench`](mod@bench), [`retrace`], [`steps`],
//! [`setup`], [`safety`], [`oracle`], [`client`], [`har`], [`outcome`].

pub mod audit;
pub mod bench;
pub mod checks;
pub mod cli;
pub mod client;
pub mod explore;
pub mod har;
pub mod inspect;
pub mod oracle;
pub mod outcome;
pub mod report;
pub mod repro;
pub mod retrace;
pub mod runner;
pub mod safety;
pub mod setup;
pub mod steps;
