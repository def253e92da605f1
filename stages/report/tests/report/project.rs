//! A scratch project, and the stages' command lines in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use sad_results::{STEPS_FILE, StepResult, TASKS_FILE, TaskResult};
use serde::Serialize;
use tempfile::TempDir;

pub const TABLE_STAGES: [&str; 3] = ["t-tests", "ablation", "tables"];
pub const STAGES: [&str; 6] = ["t-tests", "ablation", "tables", "figures", "claims", "report"];
pub const PAPER_SETTINGS: &str = r#"{"seeds": [10, 20], "train": {"lr": 0.1, "steps": 500000}}"#;

#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    command: sad_report::Command,
}

pub struct Project {
    pub root: TempDir,
    pub profile: &'static str,
    pub overrides: Vec<String>,
    pub settings: &'static str,
    pub claims: String,
    /// The folders given to `--results`, `--tests` and `--models`.
    pub inputs: [Vec<String>; 3],
}

fn source(name: &str) -> String {
    format!("{}/../../paper/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn json_lines(rows: &[impl Serialize]) -> String {
    rows.iter().map(|row| serde_json::to_string(row).unwrap() + "\n").collect()
}

impl Project {
    pub fn new() -> Self {
        let project = Self {
            root: TempDir::new().unwrap(),
            profile: "quick",
            overrides: vec![],
            settings: r#"{"seeds": [10, 20], "train": {"steps": 300}}"#,
            claims: source("claims.yaml"),
            inputs: Default::default(),
        };
        project.write("settings.json", PAPER_SETTINGS);
        project
    }

    pub fn path(&self, name: &str) -> String {
        self.root.path().join(name).display().to_string()
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = PathBuf::from(self.path(name));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn add_results(&mut self, tasks: &[TaskResult], steps: &[StepResult]) {
        let folder = format!("results/{}", self.inputs[0].len());
        self.write(&format!("{folder}/{TASKS_FILE}"), &json_lines(tasks));
        self.write(&format!("{folder}/{STEPS_FILE}"), &json_lines(steps));
        self.inputs[0].push(self.path(&folder));
    }

    fn out(&self, stage: &str) -> String {
        self.path(&format!("paper/{}/{stage}", self.profile))
    }

    pub fn run(&self, stage: &str) -> Result<()> {
        let one = |flag, value: &str| (flag, vec![value.to_string()]);
        let mut flags = vec![one("profile", self.profile), one("out", &self.out(stage))];
        flags.push(("overrides", self.overrides.clone()));
        let [results, tests, models] = self.inputs.clone();
        let (results, tests, models) = (("results", results), ("tests", tests), ("models", models));
        if ["claims", "report"].contains(&stage) {
            flags.push(one("settings", self.settings));
            flags.push(one("paper-settings", &self.path("settings.json")));
        }
        flags.extend(match stage {
            "t-tests" => vec![results],
            "ablation" => vec![results, models],
            "tables" => vec![results, tests, models, one("published", &source("published.yaml"))],
            "figures" => vec![results, tests, models],
            "claims" => vec![one("claims", &self.claims), one("project", &self.path(""))],
            _ => {
                let parts = STAGES[..5].iter().map(|stage| self.out(stage)).collect();
                vec![("parts", parts), one("source", &source("source"))]
            }
        });
        let flags =
            flags.into_iter().flat_map(|(flag, values)| [vec![format!("--{flag}")], values]);
        Cli::try_parse_from(["sad".into(), stage.into()].into_iter().chain(flags.flatten()))?
            .command
            .run()
    }

    pub fn build(&self, stages: &[&str]) {
        stages.iter().for_each(|stage| self.run(stage).unwrap());
    }

    pub fn error(&self, stage: &str) -> String {
        format!("{:#}", self.run(stage).unwrap_err()).replace(&self.path(""), "")
    }

    pub fn read(&self, output: &str) -> String {
        fs::read_to_string(self.out(output)).unwrap()
    }

    /// One column of a built table, in the rows that have all of `keys` as fields.
    pub fn column(&self, table: &str, keys: &[&str], column: &str) -> Vec<String> {
        let mut reader = csv::Reader::from_path(self.out(&format!("{table}.csv"))).unwrap();
        let rows = reader.deserialize::<BTreeMap<String, String>>().map(Result::unwrap);
        let rows = rows.filter(|row| keys.iter().all(|key| row.values().any(|field| field == key)));
        rows.map(|row| row[column].clone()).collect()
    }

    /// Every built file, by stage and name.
    pub fn outputs(&self) -> BTreeMap<String, Vec<u8>> {
        let files = STAGES.iter().flat_map(|stage| {
            fs::read_dir(Path::new(&self.out(stage))).unwrap().map(move |entry| {
                let entry = entry.unwrap();
                (
                    format!("{stage}/{}", entry.file_name().display()),
                    fs::read(entry.path()).unwrap(),
                )
            })
        });
        files.collect()
    }
}
