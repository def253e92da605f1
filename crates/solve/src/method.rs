//! Finds a method's models in the project, or says how to get them.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use sad_evaluate::Method;

use crate::Args;

const ENUMERATE: &str = "enumerate";
const WITHOUT_MODELS: &str = "`--method enumerate` searches without models";

/// The pipeline's `solver` stage writes a file for each method.
pub(crate) fn find(args: &Args, domain: &str) -> Result<Method> {
    let Args { method, profile, budget, .. } = args;
    if method == ENUMERATE {
        return Ok(Method::Enumerate { budget: *budget });
    }
    // Like `repro`, this works from any folder of the project.
    let here = std::env::current_dir()?;
    let project = here.ancestors().find(|folder| folder.join("pipeline.yaml").exists());
    let root = project.unwrap_or(&here);
    let folder = root.join("artifacts").join(profile).join(domain).join("solvers");
    let read = |entry: std::io::Result<std::fs::DirEntry>| {
        let path = entry.ok()?.path();
        Some((path.file_stem()?.to_str()?.to_owned(), path))
    };
    let built: BTreeMap<_, _> = folder.read_dir().into_iter().flatten().filter_map(read).collect();
    let Some(path) = built.get(method) else {
        let build = repro_run([format!("solver@domain={domain},method={method}")], profile)?;
        if !built.is_empty() {
            let names: Vec<_> = built.keys().map(String::as_str).chain([ENUMERATE]).collect();
            bail!(
                "the profile `{profile}` has built no method `{method}` for {domain}; there are: {}\n\
                 hint: if pipeline.yaml has that method, `{build}` builds it",
                names.join(", ")
            );
        }
        let start = match project {
            Some(_) => "",
            None => "this folder is in no project; `repro init` starts one, and then ",
        };
        bail!(
            "the profile `{profile}` has no models for {domain} yet\n\
             hint: {start}`{build}` builds them\n\
             hint: {WITHOUT_MODELS}"
        );
    };
    let read = || anyhow::Ok(serde_json::from_slice::<Method>(&std::fs::read(path)?)?);
    let mut found = read().with_context(|| format!("cannot read {}", path.display()))?;
    if let Method::Models { decomposer, synthesizer, runtime, .. } = &mut found {
        runtime.device = args.device;
        // The threads go to batches of tasks, not to libtorch.
        runtime.threads = NonZeroU16::MIN;
        let mut absent = Vec::new();
        for folder in decomposer.iter_mut().chain([synthesizer]) {
            *folder = root.join(&folder);
            if !folder.exists() {
                absent.push(seen_from(&here, folder));
            }
        }
        // A run fetches from a shared cache only what its jobs read, or what it is asked for.
        ensure!(
            absent.is_empty(),
            "the models of `{method}` are not in the working tree\n\
             hint: `{}` restores, fetches or trains them\n\
             hint: {WITHOUT_MODELS}",
            repro_run(absent, profile)?
        );
    }
    Ok(found)
}

fn seen_from(here: &Path, path: &Path) -> String {
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

/// A command to paste into a shell.
fn repro_run(targets: impl IntoIterator<Item = String>, profile: &str) -> Result<String> {
    let words: Vec<_> = targets.into_iter().chain(["--profile".into(), profile.into()]).collect();
    Ok(format!("repro run {}", shlex::try_join(words.iter().map(String::as_str))?))
}
