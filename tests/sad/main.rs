//! The study's models, search, commands and pipeline. One program, because each one links libtorch.

mod commands;
mod common;
mod networks;
mod pipeline;
mod search;
mod training;
mod twin;
