//! The report's stages, run through their command lines on made-up results.

mod bad_input;
mod project;
mod synthetic;
mod values;
mod whole;
