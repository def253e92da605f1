//! Sequences of different lengths, laid end to end.
//!
//! Everything but attention works on the packed form, so padding costs no matrix work.

use tch::Tensor;

use crate::Backend;

/// Moves between packed items, `[item, width]`, and padded groups, `[group, longest, width]`.
pub(crate) struct Packing {
    /// The items of each group.
    pub members: Vec<Vec<usize>>,
    pub longest: usize,
    /// Rows to select for padding and for packing; `None` where a reshape does either.
    selections: Option<(Tensor, Tensor)>,
}

impl Packing {
    /// Groups of consecutive items.
    pub fn of_lengths(lengths: impl IntoIterator<Item = usize>, backend: Backend) -> Self {
        let mut items = 0..;
        Self::new(
            lengths.into_iter().map(|length| items.by_ref().take(length).collect()).collect(),
            backend,
        )
    }

    pub fn new(members: Vec<Vec<usize>>, backend: Backend) -> Self {
        let longest = members.iter().map(Vec::len).max().unwrap_or(0);
        // Padding repeats item 0: as a key it is masked, as a query it is dropped.
        let mut padded = vec![0; members.len() * longest];
        let mut packed = vec![0; members.iter().map(Vec::len).sum()];
        for (group, items) in members.iter().enumerate() {
            for (place, &item) in items.iter().enumerate() {
                padded[group * longest + place] = item as i64;
                packed[item] = (group * longest + place) as i64;
            }
        }
        let is_reshape = padded.len() == packed.len() && padded.is_sorted();
        let selections =
            (!is_reshape).then(|| (backend.indices(&padded), backend.indices(&packed)));
        Self { members, longest, selections }
    }

    pub fn pad(&self, items: &Tensor) -> Tensor {
        let shape = [self.members.len() as i64, self.longest as i64, items.size()[1]];
        match &self.selections {
            Some((padded, _)) => items.index_select(0, padded).view(shape),
            None => items.view(shape),
        }
    }

    pub fn pack(&self, groups: &Tensor) -> Tensor {
        let rows = groups.flatten(0, 1);
        match &self.selections {
            Some((_, packed)) => rows.index_select(0, packed),
            None => rows,
        }
    }

    pub fn lengths(&self) -> Vec<usize> {
        self.members.iter().map(Vec::len).collect()
    }
}
