//! Sequences of different lengths, laid end to end.
//!
//! Everything but attention works on the packed form, so padding costs no matrix work.

use tch::Tensor;

use crate::Backend;
use crate::product::IMAGES;

/// Moves between packed items, `[item, width]`, and padded groups, `[group, longest, width]`.
pub(crate) struct Packing {
    /// The items of each group.
    pub members: Vec<Vec<usize>>,
    pub longest: usize,
    items: i64,
    /// The items and, where that makes products faster, a few spare rows that nothing reads.
    rows: i64,
    /// Rows to select for padding and for packing; `None` where a reshape does either.
    selections: Option<(Tensor, Tensor)>,
}

/// Makes packings.
#[derive(Clone, Copy)]
pub(crate) struct Packer {
    backend: Backend,
    /// Spare rows bring the items up to a multiple of this.
    multiple: usize,
}

impl Packer {
    pub fn exact(backend: Backend) -> Self {
        Self { backend, multiple: 1 }
    }

    /// Adds spare rows, so that [`crate::product`] can take its fast route on any number of items,
    /// and so that oneDNN, which compiles a kernel for each shape, meets few shapes.
    pub fn rounded(backend: Backend) -> Self {
        Self { backend, multiple: 4 * IMAGES as usize }
    }

    /// Groups of consecutive items.
    pub fn of_lengths(self, lengths: impl IntoIterator<Item = usize>) -> Packing {
        let mut items = 0..;
        self.of_groups(
            lengths.into_iter().map(|length| items.by_ref().take(length).collect()).collect(),
        )
    }

    pub fn of_groups(self, members: Vec<Vec<usize>>) -> Packing {
        let Self { backend, multiple } = self;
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
        let items = packed.len() as i64;
        packed.resize(packed.len().next_multiple_of(multiple), 0);
        let rows = packed.len() as i64;
        let is_reshape = rows == items && padded.iter().copied().eq(0..items);
        let selections =
            (!is_reshape).then(|| (backend.indices(&padded), backend.indices(&packed)));
        Packing { members, longest, items, rows, selections }
    }
}

impl Packing {
    pub fn add_spare_rows(&self, items: &Tensor) -> Tensor {
        match self.rows - self.items {
            0 => items.shallow_clone(),
            spare => items.constant_pad_nd([0, 0, 0, spare]),
        }
    }

    pub fn drop_spare_rows(&self, rows: Tensor) -> Tensor {
        if self.rows == self.items { rows } else { rows.narrow(0, 0, self.items) }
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
