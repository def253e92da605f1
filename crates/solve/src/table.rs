//! A program for people: a row for each input and step, and a column for each example.

use sad_domain::Example;
use sad_taskfile::show_program;

use crate::Spelling;

pub(crate) fn steps<D: Spelling>(examples: &[Example<D>], program: &[D::Statement]) -> String {
    let row = |label: &str, values: Vec<String>| -> Vec<String> {
        [label.into()].into_iter().chain(values.iter().map(|value| D::show(value))).collect()
    };
    let headings = (1..=examples.len()).map(|number| format!("example {number}"));
    let mut rows = vec![["step".into()].into_iter().chain(headings).collect()];
    let inputs: Vec<_> = examples.iter().map(|example| D::inputs(&example.state)).collect();
    for (at, (label, _)) in inputs[0].iter().enumerate() {
        rows.push(row(label, inputs.iter().map(|inputs| inputs[at].1.clone()).collect()));
    }
    let steps = show_program(examples, program);
    rows.extend(steps.into_iter().map(|step| row(&step.statement, step.values)));
    let outputs = examples.iter().map(|example| example.target.to_string());
    rows.extend(D::OUTPUT_ROW.map(|label| row(label, outputs.collect())));
    aligned(&rows)
}

/// Every domain's text is ASCII, so a byte is a column.
fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}   "));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}
