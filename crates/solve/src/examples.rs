//! Reads `--example 'INPUT -> OUTPUT'`, with the example's number and text in every error.

use anyhow::{Context, Result, ensure};
use sad_domain::Example;
use sad_taskfile::MAX_EXAMPLES;

use crate::Spelling;

const ARROWS: [&str; 7] = ["-->", "->", "=>", "→", "⟶", "⇒", "↦"];

pub(crate) fn read<D: Spelling>(texts: &[String]) -> Result<Vec<Example<D>>> {
    let count = texts.len();
    ensure!(count <= MAX_EXAMPLES, "there are {count} examples; a task takes 1 to {MAX_EXAMPLES}");
    let mut examples: Vec<Example<D>> = Vec::new();
    for (text, number) in texts.iter().zip(1..) {
        let example = next(text, &examples);
        examples.push(example.with_context(|| format!("example {number}, `{}`", text.trim()))?);
    }
    // Only now, because each was compared with the first under the names that it was given.
    let mut inputs: Vec<_> = examples.iter().map(|example| example.state.clone()).collect();
    D::normalise(&mut inputs)?;
    let renamed = |(state, Example { target, .. }): (_, Example<D>)| Example { state, target };
    Ok(inputs.into_iter().zip(examples).map(renamed).collect())
}

/// Refuses an example that no program could satisfy along with the earlier ones.
fn next<D: Spelling>(text: &str, earlier: &[Example<D>]) -> Result<Example<D>> {
    let (input, output) = sides(text.trim())?;
    let example = D::read_example(input, output)?;
    if let Some(first) = earlier.first() {
        D::normalise(&mut [first.state.clone(), example.state.clone()])?;
        D::compare_outputs(&first.target, &example.target)?;
    }
    for (Example { state, target }, number) in earlier.iter().zip(1..) {
        let agrees = *state != example.state || *target == example.target;
        ensure!(agrees, "example {number} has the same input and another output");
    }
    Ok(example)
}

/// Splits at the one arrow that is outside quotes.
fn sides(text: &str) -> Result<(&str, &str)> {
    let start = quoted(text).map_or(0, |(_, length)| length);
    let (at, arrow) = first_arrow(&text[start..]).context("expected `INPUT -> OUTPUT`")?;
    let (input, output) = (text[..start + at].trim(), text[start + at + arrow.len()..].trim());
    ensure!(
        first_arrow(output).is_none() || unquoted(output).is_some(),
        "there is more than one arrow; give each example its own `--example`"
    );
    Ok((input, output))
}

fn first_arrow(text: &str) -> Option<(usize, &'static str)> {
    ARROWS.into_iter().filter_map(|arrow| Some((text.find(arrow)?, arrow))).min()
}

/// The contents of a text that is one JSON string and no more.
pub(crate) fn unquoted(text: &str) -> Option<String> {
    quoted(text).filter(|(_, length)| *length == text.len()).map(|(contents, _)| contents)
}

/// The JSON string that a text starts with, and the bytes that it takes there.
fn quoted(text: &str) -> Option<(String, usize)> {
    let mut strings = serde_json::Deserializer::from_str(text).into_iter();
    Some((strings.next()?.ok()?, strings.byte_offset()))
}
