//! The same cells in every format.

use sad_tables::{Cell, Kind, Table};

fn accuracy() -> Table {
    let columns = vec![
        Kind::Label.column("method", "Method"),
        Kind::Label.column("split", "Split"),
        Kind::Spread(1).column("accuracy", "Mean"),
        Kind::Number(0).csv_only("seeds"),
    ];
    let mut table = Table::new("accuracy", "Accuracy", "In %.", columns).across(&["split"]);
    for (method, split, mean, sd) in
        [("a", "x", 0.1 + 0.2, Some(1.0)), ("a", "y", -0.01, None), ("b", "y", f64::NAN, None)]
    {
        let method = Cell::named(method, method.to_uppercase());
        table.push([method, Cell::text(split), Cell::spread(Some(mean), sd), Cell::count(2)]);
    }
    table
}

fn awkward() -> Table {
    let columns = vec![Kind::Prose.column("text", "Text"), Kind::Code.column("code", "Code")];
    let mut table = Table::new("awkward", "T", "C", columns);
    table.push([Cell::text("=[a](b) <i>$x_1$|%"), Cell::text("@`a|b  {\"#&")]);
    table
}

#[test]
fn csv_is_tidy_and_has_no_nan() {
    assert_eq!(
        String::from_utf8(accuracy().csv(&[("profile", "quick")])).unwrap(),
        "method,split,accuracy,accuracy_sd,seeds,profile\n\
         a,x,0.3,1,2,quick\na,y,-0.01,,2,quick\nb,y,,,2,quick\n"
    );
}

#[test]
fn sheets_lay_values_side_by_side() {
    assert_eq!(
        accuracy().sheet().markdown(),
        "## Accuracy\n\nIn %.\n\n| Method | x: Mean | y: Mean |\n| :-- | --: | --: |\n\
         | A | 0.3 ± 1.0 | 0.0 |\n| B | – | – |\n"
    );
    let latex = accuracy().sheet().latex("accuracy");
    assert!(latex.contains("\\cmidrule(lr){2-2}\\cmidrule(lr){3-3}\nMethod & Mean & Mean"));
}

#[test]
fn text_stays_text() {
    let csv = String::from_utf8(awkward().csv(&[("overrides", "-1")])).unwrap();
    assert!(csv.ends_with("'=[a](b) <i>$x_1$|%,\"'@`a|b  {\"\"#&\",'-1\n"), "{csv}");
    let markdown = awkward().sheet().markdown();
    let row = r##"| =\[a\](b) \<i\>\$x\_1\$\|% | ``@`a\|b  {"#&`` |"##;
    assert!(markdown.contains(row), "{markdown}");
    let latex = awkward().sheet().latex("awkward");
    assert!(latex.contains(r"={[}a](b) \textless{}i\textgreater{}\$x\_1\$\textbar{}\% & "));
    assert!(latex.contains(r"\texttt{@\textasciigrave{}a\textbar{}b\ \ \{\textquotedbl{}\#\&}"));
}
