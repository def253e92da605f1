//! Tests of the real `repro` binary, each in a temporary project. They need Linux, bash, git and cc.

mod audit;
mod bundles;
mod crashes;
mod harness;
mod inputs;
mod interrupts;
mod keys;
mod limits;
mod outputs;
mod pipelines;
mod random_edits;
mod reports;
mod scheduling;
mod sharing;
mod slurm;
mod starting;
mod upkeep;
