//! Datasets round-trip, and wrong or damaged ones are refused.

use std::fs;

use sad_dataset::{Dataset, Writer};
use sad_domain::{Domain, Task};
use sad_lists::{DeepCoder, LambdaBeam, State};
use tempfile::TempDir;

fn task(steps: &str) -> Task<DeepCoder> {
    let inputs = ["x4 = [ 3 1 ] | x2 = 1", "x4 = [ ] | x2 = 0", "x4 = [ -2 5 4 ] | x2 = 2"];
    let inputs = inputs.map(|text| text.parse::<State>().unwrap());
    let text = format!("x0 = INPUT | x1 = INPUT | {steps}");
    Task::from_program(&inputs, DeepCoder::parse_program(&inputs[0], &text).unwrap()).unwrap()
}

fn written() -> (TempDir, [Task<DeepCoder>; 3]) {
    let tasks = [
        task("x2 = Sum x0"),
        task("x2 = Sort x0 | x3 = Map (*2) x2 | x4 = Take x1 x3"),
        task("x2 = Reverse x0 | x3 = ZipWith (-) x2 x0 | x4 = Count (>0) x3"),
    ];
    let folder = TempDir::new().unwrap();
    let mut writer = Writer::create(folder.path()).unwrap();
    [1, 0, 2].into_iter().for_each(|index| writer.push(&tasks[index]).unwrap());
    writer.finish().unwrap();
    (folder, tasks)
}

fn refusal<D: Domain>(folder: &TempDir) -> String {
    format!("{:#}", Dataset::<D>::open(folder.path()).unwrap_err())
}

#[test]
fn records_come_back_by_length_then_task_then_step() {
    let (folder, tasks) = written();
    let dataset = Dataset::<DeepCoder>::open(folder.path()).unwrap();
    let records: Vec<_> = (0..dataset.len()).map(|index| dataset.record(index).unwrap()).collect();
    assert_eq!(records, tasks.iter().flat_map(Task::records).collect::<Vec<_>>());
    assert!(dataset.record(7).is_err());
}

#[test]
fn the_bytes_of_format_one_stay_as_they_are() {
    let bytes = fs::read(written().0.path().join("length-1.bin")).unwrap();
    assert_eq!(bytes[..18], [4, 2, 0, 1, 3, 5, 6, 7, 8, 9, 2, 3, 1, 128, 128, 128, 127, 1]);
    assert_eq!(bytes[46..], [9, 128, 128, 0, 128, 128]);
}

#[test]
fn other_domains_sizes_and_formats_are_refused() {
    let (folder, _) = written();
    assert!(refusal::<LambdaBeam>(&folder).contains("holds deepcoder tasks, not lambdabeam"));
    fs::write(folder.path().join("length-3.bin"), [0; 10]).unwrap();
    assert!(refusal::<DeepCoder>(&folder).contains("length-3.bin has 10 bytes"));
    fs::write(folder.path().join("meta.json"), r#"{"format": 2}"#).unwrap();
    assert!(refusal::<DeepCoder>(&folder).contains("meta.json: it has format 2"));
}

#[test]
fn a_damaged_task_is_named() {
    let (folder, _) = written();
    fs::write(folder.path().join("length-1.bin"), [0; 52]).unwrap();
    let error = Dataset::<DeepCoder>::open(folder.path()).unwrap().record(0).unwrap_err();
    assert!(error.to_string().contains("length-1.bin, task 0 is damaged"));
}

#[test]
fn a_folder_in_use_is_not_overwritten() {
    let error = Writer::<DeepCoder>::create(written().0.path()).unwrap_err();
    assert!(error.to_string().contains("is not empty"));
}
