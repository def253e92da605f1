//! Sheets as Markdown and LaTeX. No text in a sheet is ever read as markup.

use crate::{Align, Sheet};

/// The most rows that fit a page. A longer table, or one with prose, becomes a `longtable`.
const FLOAT_ROWS: usize = 45;

impl Sheet {
    /// A GitHub-flavoured Markdown section.
    pub fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let mut groups = self.groups.iter().flat_map(|group| vec![&group.text; group.span]);
        let headings = self.headings.iter().map(|heading| match groups.next() {
            Some(group) if !group.is_empty() => markdown(&format!("{group}: {}", heading.text)),
            _ => markdown(&heading.text),
        });
        let mut text = format!("## {}\n\n{}\n\n", markdown(&self.title), markdown(&self.caption));
        text += &line(headings.collect());
        let rule = |align| if align == Align::Number { "--:" } else { ":--" }.to_string();
        text += &line(self.headings.iter().map(|heading| rule(heading.align)).collect());
        for row in &self.rows {
            text += &line(self.spell(&row.cells, markdown, markdown_code));
        }
        for note in &self.notes {
            text += &format!("\n{}\n", markdown(note));
        }
        text
    }

    /// A LaTeX table to `\input`, labelled `tab:LABEL`.
    pub fn latex(&self, label: &str) -> String {
        let line = |cells: Vec<String>| format!("{} \\\\\n", cells.join(" & "));
        let wide = self.headings.iter().filter(|heading| heading.align == Align::Prose).count();
        let columns: String = (self.headings.iter())
            .map(|heading| match heading.align {
                Align::Number => "r".into(),
                Align::Prose => format!("p{{{:.2}\\linewidth}}", 0.36 / wide as f64),
                Align::Label | Align::Code => "l".into(),
            })
            .collect();

        let mut head = String::from("\\toprule\n");
        if !self.groups.is_empty() {
            let (mut cells, mut rules, mut end) = (vec![], String::new(), 0);
            for group in &self.groups {
                cells.push(format!(
                    "\\multicolumn{{{}}}{{c}}{{{}}}",
                    group.span,
                    latex(&group.text)
                ));
                if !group.text.is_empty() {
                    rules += &format!("\\cmidrule(lr){{{}-{}}}", end + 1, end + group.span);
                }
                end += group.span;
            }
            head += &format!("{}{rules}\n", line(cells));
        }
        head += &line(self.headings.iter().map(|heading| latex(&heading.text)).collect());
        head += "\\midrule\n";
        let mut body = String::new();
        for row in &self.rows {
            body += if row.rule { "\\midrule\n" } else { "" };
            body += &line(self.spell(&row.cells, latex, latex_code));
        }
        let words = latex(&format!("{}. {} {}", self.title, self.caption, self.notes.join(" ")));
        let caption = format!("\\caption{{{words}}}\\label{{tab:{label}}}");
        let table = if self.rows.len() <= FLOAT_ROWS && wide == 0 {
            format!(
                "\\begin{{table}}\n\\centering\\footnotesize\n{caption}\n\
                 \\begin{{adjustbox}}{{max width=\\linewidth}}\n\\begin{{tabular}}{{{columns}}}\n\
                 {head}{body}\\bottomrule\n\\end{{tabular}}\n\\end{{adjustbox}}\n\\end{{table}}\n"
            )
        } else {
            format!(
                "{{\\scriptsize\\setlength{{\\tabcolsep}}{{2.5pt}}\n\\begin{{longtable}}{{{columns}}}\n{caption} \\\\\n\
                 {head}\\endfirsthead\n{head}\\endhead\n{body}\\bottomrule\n\\end{{longtable}}}}\n"
            )
        };
        format!("% Needs the packages booktabs, adjustbox, longtable and fontenc (T1).\n{table}")
    }

    fn spell(&self, cells: &[String], text: Escape, code: Escape) -> Vec<String> {
        let spelled = cells.iter().zip(&self.headings).map(|(cell, heading)| {
            if heading.align == Align::Code && !cell.is_empty() { code(cell) } else { text(cell) }
        });
        spelled.collect()
    }
}

type Escape = fn(&str) -> String;

fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if "\\`*_[]<>#|&~$@".contains(c) {
            escaped.push('\\');
        }
        escaped.push(if c.is_control() { ' ' } else { c });
    }
    escaped
}

/// A code span, fenced by more backticks than the text has. Parsers drop the padding.
fn markdown_code(text: &str) -> String {
    let fence = "`".repeat(text.matches('`').count() + 1);
    let padded = text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']);
    let pad = if padded && !text.trim().is_empty() { " " } else { "" };
    format!("{fence}{pad}{}{pad}{fence}", text.replace('|', "\\|"))
}

fn latex(text: &str) -> String {
    let spelled = text.chars().map(|c| match c {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{c}"),
        // Braces keep these from joining a ligature or the line break before them.
        '[' | '*' | '-' => format!("{{{c}}}"),
        '\\' => "\\textbackslash{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        '"' => "\\textquotedbl{}".into(),
        '\'' => "\\textquotesingle{}".into(),
        '`' => "\\textasciigrave{}".into(),
        '–' => "--".into(),
        '−' => "$-$".into(),
        '±' => "$\\pm$".into(),
        '≥' => "$\\geq$".into(),
        c if c.is_control() => " ".into(),
        c => c.into(),
    });
    spelled.collect()
}

fn latex_code(text: &str) -> String {
    format!("\\texttt{{{}}}", latex(text).replace(' ', "\\ ").replace(',', "{,}"))
}
