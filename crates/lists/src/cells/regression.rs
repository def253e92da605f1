//! Least-squares lines through a bag's cells. Many chains of steps are nearly linear, and a mean
//! of cell features is slow to learn a slope from.

/// The first term is the constant 1.
pub(super) const TERMS: usize = 4;
/// Lines on the first two terms, the first three, and all.
const LINES: usize = TERMS - 1;
/// Each line's coefficients, and a point's distance from it.
pub(super) const NUMBERS: usize = LINES * (TERMS + 1);

/// Gives a line even where there are too few points, or two terms are the same.
const RIDGE: f64 = 0.05;

pub(super) struct Fit {
    /// Zero for the terms that a line leaves out.
    lines: [[f64; TERMS]; LINES],
}

impl Fit {
    pub fn new(points: impl Iterator<Item = ([i32; TERMS], i32)>) -> Self {
        // The normal equations, with their right-hand side as the last column.
        let mut system = [[0.0; TERMS + 1]; TERMS];
        (0..TERMS).for_each(|term| system[term][term] = RIDGE);
        for (terms, value) in points {
            for (row, a) in system.iter_mut().zip(terms) {
                let products = terms.into_iter().chain([value]).map(|b| f64::from(a * b));
                row.iter_mut().zip(products).for_each(|(sum, product)| *sum += product);
            }
        }
        // After each pivot, Gauss-Jordan elimination has solved the system of the terms so far.
        let mut lines = [[0.0; TERMS]; LINES];
        for term in 0..TERMS {
            let pivot = system[term].map(|entry| entry / system[term][term]);
            for row in &mut system {
                let factor = row[term];
                row.iter_mut().zip(pivot).for_each(|(entry, pivot)| *entry -= factor * pivot);
            }
            system[term] = pivot;
            if term > 0 {
                (0..=term).for_each(|solved| lines[term - 1][solved] = system[solved][TERMS]);
            }
        }
        Self { lines }
    }

    pub fn describe(&self, (terms, value): ([i32; TERMS], i32)) -> [f32; NUMBERS] {
        let squash = |n: f64| (n / (1.0 + n.abs() / 3.0)) as f32;
        let mut numbers = [0.0; NUMBERS];
        for (numbers, line) in numbers.chunks_mut(TERMS + 1).zip(self.lines) {
            let estimate: f64 = terms.iter().zip(line).map(|(&term, c)| f64::from(term) * c).sum();
            numbers[..TERMS].copy_from_slice(&line.map(squash));
            numbers[TERMS] = squash(2.0 * (f64::from(value) - estimate).abs());
        }
        numbers
    }
}
