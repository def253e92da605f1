//! Hands out cores and GPUs. Which ones a job gets never enters its key.

use std::cell::OnceCell;
use std::process::{Command, Stdio};

use crate::pipeline::Resources;
use crate::{Error, Result};

const WHOLE: u32 = 1000;

#[derive(Clone)]
struct Gpu {
    /// As `CUDA_VISIBLE_DEVICES` takes it: an index or a UUID.
    id: String,
    name: Option<String>,
}

#[derive(Clone)]
pub(super) struct Grant {
    pub cpus: u32,
    /// Each device's place in the pool, and the device.
    gpus: Vec<(usize, Gpu)>,
    share: u32,
}

impl Grant {
    pub fn visible_devices(&self) -> String {
        self.gpus.iter().map(|(_, gpu)| gpu.id.as_str()).collect::<Vec<_>>().join(",")
    }

    pub fn describe_gpus(&self) -> Vec<String> {
        let describe = |(_, gpu): &(usize, Gpu)| match &gpu.name {
            Some(name) => format!("{} ({name})", gpu.id),
            None => gpu.id.clone(),
        };
        self.gpus.iter().map(describe).collect()
    }
}

pub(super) struct Pool {
    cpus: u32,
    free_cpus: u32,
    /// Looked for only once a job that needs one is about to execute.
    gpus: OnceCell<Vec<Gpu>>,
    /// Thousandths in use, by device.
    load: Vec<u32>,
}

impl Pool {
    pub fn new(cpus: u32) -> Self {
        Self { cpus, free_cpus: cpus, gpus: OnceCell::new(), load: Vec::new() }
    }

    /// Fails if the job could never start.
    pub fn check(&self, wanted: Resources) -> Result<()> {
        let devices = wanted.milli_gpus.div_ceil(WHOLE) as usize;
        let have = if devices == 0 { 0 } else { self.gpus.get_or_init(find_gpus).len() };
        if devices <= have {
            return Ok(());
        }
        let s = if devices == 1 { "" } else { "s" };
        Err(Error::failed(format!("needs {devices} GPU{s}, and this run has {have}"))
            .hint("repro uses the devices in CUDA_VISIBLE_DEVICES, or else those of nvidia-smi"))
    }

    /// `None` if the job has to wait. It must have passed [`Pool::check`].
    pub fn take(&mut self, wanted: Resources) -> Option<Grant> {
        let cpus = wanted.cpus.min(self.cpus);
        let share = wanted.milli_gpus.min(WHOLE);
        let all = self.gpus.get().map_or(&[][..], Vec::as_slice);
        self.load.resize(all.len(), 0);
        // The least loaded first, so that jobs share a device only when they have to.
        let mut places: Vec<_> =
            (0..all.len()).filter(|&i| self.load[i] + share <= WHOLE).collect();
        places.sort_by_key(|&place| self.load[place]);
        let places = places.get(..wanted.milli_gpus.div_ceil(WHOLE) as usize)?;
        self.free_cpus = self.free_cpus.checked_sub(cpus)?;
        places.iter().for_each(|&place| self.load[place] += share);
        Some(Grant { cpus, share, gpus: places.iter().map(|&i| (i, all[i].clone())).collect() })
    }

    pub fn give_back(&mut self, grant: &Grant) {
        self.free_cpus += grant.cpus;
        grant.gpus.iter().for_each(|(place, _)| self.load[*place] -= grant.share);
    }
}

fn find_gpus() -> Vec<Gpu> {
    let mut query = Command::new("nvidia-smi");
    query.args(["--query-gpu=index,uuid,name", "--format=csv,noheader"]).stdin(Stdio::null());
    let output = query.output().ok().filter(|output| output.status.success());
    let listing = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
    let rows: Vec<Vec<&str>> =
        listing.iter().flat_map(|text| text.lines()).map(|l| l.splitn(3, ", ").collect()).collect();
    let visible = std::env::var("CUDA_VISIBLE_DEVICES");
    let ids: Vec<&str> = match &visible {
        // As in CUDA, an invalid entry such as -1 ends the list.
        Ok(list) => (list.split(',').map(str::trim))
            .take_while(|id| {
                id.parse::<u32>().is_ok() || id.starts_with("GPU-") || id.starts_with("MIG-")
            })
            .collect(),
        Err(_) => rows.iter().filter(|row| row.len() == 3).map(|row| row[0]).collect(),
    };
    let mut seen = std::collections::HashSet::new();
    let gpu = |id: &str| {
        let row =
            rows.iter().find(|row| row.len() == 3 && (row[0] == id || row[1].starts_with(id)));
        Gpu { id: id.to_owned(), name: row.map(|row| row[2].to_owned()) }
    };
    ids.into_iter().filter(|id| seen.insert(*id)).map(gpu).collect()
}
