//! Gives each claim a verdict, from the claims file and the cells that it names.

mod cells;
mod spec;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sad_tables::{Cell, Kind, Sheet, Table};
use serde::{Deserialize, Serialize};

use self::cells::Cells;
use self::spec::{Case, Claim, Key, Measure, Observed, Outcome, Published, Subject, Test};
use crate::files::read_yaml;
use crate::names::{Name, Scoring};
use crate::output::{Origin, Output};
use crate::settings::Settings;

/// The verdicts as the report shows them.
#[derive(Serialize, Deserialize)]
pub struct Verdicts {
    pub reproduction: bool,
    /// Each outcome, its label, and how many claims have it.
    pub tally: Vec<(Outcome, String, usize)>,
    pub claims: Vec<Verdict>,
}

#[derive(Serialize, Deserialize)]
pub struct Verdict {
    id: String,
    text: String,
    outcome: Outcome,
    label: String,
    remark: String,
    files: BTreeSet<String>,
    measures: Vec<Sheet>,
}

/// One case of a measure, under one scoring if it depends on that.
struct Finding<'a> {
    case: &'a Case,
    scoring: Option<Scoring>,
    observed: Observed,
    outcome: Outcome,
    /// A precondition of this case does not hold, so its own tests decide nothing.
    blocked: bool,
}

struct Judged<'a> {
    claim: &'a Claim,
    measures: Vec<(&'a Measure, Vec<Finding<'a>>)>,
}

pub fn judge(path: &Path, project: &Path, settings: &Settings, output: &mut Output) -> Result<()> {
    let claims: Vec<Claim> = read_yaml(path)?;
    let origin = output.origin().clone();
    let reproduction = settings.is_reproduction(&origin);
    let (mut ids, mut judged) = (BTreeSet::new(), Vec::new());
    for claim in &claims {
        let place = || format!("{}: claim {}", path.display(), claim.id);
        ensure!(ids.insert(&claim.id), "{} appears twice", place());
        let cells = Cells::read(&claim.evidence, project, &origin).with_context(place)?;
        let measures = claim.measures.iter().map(|measure| {
            let findings = findings(measure, &cells, reproduction);
            Ok((measure, findings.with_context(|| format!("{}, `{}`", place(), measure.what))?))
        });
        let mut claim = Judged { claim, measures: measures.collect::<Result<_>>()? };
        claim.apply_preconditions();
        judged.push(claim);
    }
    output.table(verdict_table(&judged, reproduction));
    output.table(value_table(&judged));
    let claims: Vec<_> = judged.iter().map(|claim| claim.verdict(&origin, reproduction)).collect();
    let tally = [Outcome::Holds, Outcome::Fails, Outcome::Inconclusive, Outcome::NotTestable]
        .map(|o| (o, o.label().into(), claims.iter().filter(|claim| claim.outcome == o).count()));
    output.contents.verdicts = Some(Verdicts { reproduction, tally: tally.into(), claims });
    Ok(())
}

fn findings<'a>(
    measure: &'a Measure,
    cells: &Cells,
    reproduction: bool,
) -> Result<Vec<Finding<'a>>> {
    let Measure { column, tests, .. } = measure;
    measure.check()?;
    ensure!(
        cells.has_interval(column) || tests.iter().all(|test| test.of == Subject::Value),
        "a test of the interval needs `{column}_low` and `{column}_high` in the evidence"
    );
    let scorings = if cells.is_scored(column) { &Scoring::BOTH.map(Some)[..] } else { &[None] };
    let mut findings = Vec::new();
    for case in &measure.cases {
        for &scoring in scorings {
            let observed = cells.observe(column, case, scoring)?;
            let outcome = Outcome::all(tests.iter().map(|t| t.judge(observed, case, reproduction)));
            findings.push(Finding { case, scoring, observed, outcome, blocked: false });
        }
    }
    Ok(findings)
}

impl Judged<'_> {
    fn apply_preconditions(&mut self) {
        let mut unmet = Vec::new();
        for (measure, findings) in &self.measures {
            let missed = findings.iter().filter(|finding| finding.outcome > Outcome::Holds);
            unmet.extend(missed.map(|finding| (*measure, finding.case, finding.scoring)));
        }
        for (measure, findings) in &mut self.measures {
            for finding in findings.iter_mut().filter(|f| f.outcome != Outcome::NotTestable) {
                finding.blocked = match measure.precondition_by {
                    Some(_) => finding.outcome != Outcome::Holds,
                    None => unmet.iter().any(|&(precondition, case, scoring)| {
                        precondition.governs(case, finding.case)
                            && scoring.zip(finding.scoring).is_none_or(|(a, b)| a == b)
                    }),
                };
                if finding.blocked {
                    finding.outcome = Outcome::Inconclusive;
                }
            }
        }
    }

    fn under(&self, scoring: Scoring) -> Outcome {
        Outcome::all(self.measures.iter().map(|(measure, findings)| {
            let relevant = findings.iter().filter(|f| f.scoring.is_none_or(|own| own == scoring));
            let outcomes = relevant.map(|finding| finding.outcome);
            if measure.any { Outcome::any(outcomes) } else { Outcome::all(outcomes) }
        }))
    }

    /// The paper describes hidden-pair scoring and its code does visible-only, so neither decides.
    fn outcome(&self) -> Outcome {
        let [visible, hidden] = Scoring::BOTH.map(|scoring| self.under(scoring));
        if visible == hidden { visible } else { Outcome::Inconclusive }
    }

    fn remark(&self, reproduction: bool) -> String {
        let [visible, hidden] = Scoring::BOTH.map(|scoring| self.under(scoring));
        if visible != hidden {
            return format!("Visible only: {}. Hidden pair: {}.", visible.label(), hidden.label());
        }
        let tests = self
            .measures
            .iter()
            .flat_map(|(measure, findings)| measure.tests.iter().map(move |test| (test, findings)));
        let (applied, skipped): (Vec<_>, Vec<_>) =
            tests.partition(|(test, _)| test.applies(reproduction));
        let any = |lacks: fn(&Test, Observed) -> bool| {
            applied.iter().any(|(test, findings)| findings.iter().any(|f| lacks(test, f.observed)))
        };
        let too_wide = |(test, findings): &(&Test, &Vec<Finding>)| {
            let mut open =
                findings.iter().filter(|f| f.outcome == Outcome::Inconclusive && !f.blocked);
            test.of == Subject::Interval && open.any(|f| f.observed.interval.is_some())
        };
        let remark = match visible {
            Outcome::Holds if !skipped.is_empty() => "In direction only.",
            Outcome::Inconclusive if any(|_, ours| ours.value.is_none()) => {
                "Some values are undefined."
            }
            Outcome::Inconclusive if applied.iter().any(too_wide) => "An interval spans the bound.",
            Outcome::Inconclusive
                if self.measures.iter().flat_map(|(_, found)| found).any(|f| f.blocked) =>
            {
                "A precondition is not met."
            }
            Outcome::Inconclusive
                if any(|test, ours| test.of == Subject::Interval && ours.interval.is_none()) =>
            {
                "An interval needs two seeds that differ."
            }
            Outcome::Inconclusive => "Not shown, and not refuted.",
            _ => "",
        };
        remark.into()
    }

    fn verdict(&self, origin: &Origin, reproduction: bool) -> Verdict {
        Verdict {
            id: self.claim.id.clone(),
            text: self.claim.text.clone(),
            outcome: self.outcome(),
            label: self.outcome().label().into(),
            remark: self.remark(reproduction),
            files: self.claim.evidence.iter().map(|entry| entry.path(origin)).collect(),
            measures: self.measures.iter().map(|(measure, found)| sheet(measure, found)).collect(),
        }
    }
}

impl Finding<'_> {
    /// Case, published value, scoring, our value and outcome.
    fn cells(&self, measure: &Measure) -> [Cell; 5] {
        let label = |(column, Key(value)): (&String, &Key)| match column.as_str() {
            "length" => format!("length {value}"),
            _ => Name::new(value).short().into(),
        };
        let mut keys: Vec<_> = self.case.row.iter().collect();
        keys.sort_by_key(|(column, _)| *column != "domain");
        let outcome = match self.outcome {
            _ if measure.tests.is_empty() => Cell::text(""),
            Outcome::NotTestable => Cell::named(self.outcome.label(), "not testable"),
            outcome => Cell::text(outcome.label()),
        };
        [
            Cell::text(keys.into_iter().map(label).collect::<Vec<_>>().join(", ")),
            Cell::text(self.case.published.as_ref().map(Published::text).unwrap_or_default()),
            self.scoring.map_or(Cell::text(""), Scoring::long_cell),
            Cell::interval(self.observed.value, self.observed.interval),
            outcome,
        ]
    }
}

/// One line a case, with our value and the outcome for each scoring.
fn sheet(measure: &Measure, findings: &[Finding]) -> Sheet {
    let mut columns =
        vec![Kind::Label.column("case", "Case"), Kind::Label.column("published", "Published")];
    let ours = if measure.p_value { Kind::P } else { Kind::Interval(measure.decimals) };
    let scored = findings[0].scoring.is_some();
    let headings =
        if scored { &["Ours, visible only", "Ours, hidden pair"][..] } else { &["Ours"] };
    for heading in headings {
        columns.extend([ours.column("ours", heading), Kind::Label.column("outcome", "")]);
    }
    let mut table = Table::new("", &measure.what, &measure.rule(), columns);
    for case in findings.chunks(headings.len()) {
        let [name, published, ..] = case[0].cells(measure);
        let results = case.iter().flat_map(|finding| finding.cells(measure).into_iter().skip(3));
        table.push([name, published].into_iter().chain(results));
    }
    table.sheet()
}

fn verdict_table(judged: &[Judged], reproduction: bool) -> Table {
    let mut table = Table::new(
        "verdicts",
        "Verdicts",
        match reproduction {
            true => "This run is a reproduction: it has the paper's models and settings.",
            false => {
                "Not a reproduction: the evidence comes from smaller models or changed settings."
            }
        },
        vec![
            Kind::Label.column("claim", "Claim"),
            Kind::Prose.column("text", "The paper says"),
            Kind::Label.column("verdict", "Verdict"),
            Kind::Label.csv_only("verdict_visible"),
            Kind::Label.csv_only("verdict_hidden"),
            Kind::Prose.column("remark", "Remark"),
            Kind::Label.csv_only("reproduction"),
        ],
    );
    for judged in judged {
        let [visible, hidden] = Scoring::BOTH.map(|scoring| judged.under(scoring).label());
        let (Claim { id, text, .. }, remark) = (judged.claim, judged.remark(reproduction));
        let row = [id, text, judged.outcome().label(), visible, hidden, &remark];
        table.push(row.map(Cell::text).into_iter().chain([Cell::text(reproduction)]));
    }
    table
}

fn value_table(judged: &[Judged]) -> Table {
    let mut table = Table::new(
        "claim-values",
        "Our values beside the published ones",
        "Every value that a verdict reads, with its 95% interval where it has one.",
        vec![
            Kind::Label.column("claim", "Claim"),
            Kind::Prose.column("quantity", "Quantity"),
            Kind::Prose.column("case", "Case"),
            Kind::Label.column("published", "Published"),
            Kind::Label.column("scoring", "Scoring"),
            Kind::Interval(3).column("ours", "Ours"),
            Kind::Label.column("outcome", "Outcome"),
            Kind::Prose.csv_only("test"),
        ],
    );
    for Judged { claim, measures } in judged {
        for (measure, findings) in measures {
            for finding in findings {
                let keys = [&claim.id, &measure.what].map(Cell::text).into_iter();
                table.push(keys.chain(finding.cells(measure)).chain([Cell::text(measure.rule())]));
            }
        }
    }
    table
}
