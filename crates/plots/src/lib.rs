//! Figures as SVG: a title, a legend, a grid of panels and a footer. Knows nothing of the paper.
//!
//! Text is placed by counting characters, never by measuring fonts, so that the bytes do not
//! depend on what a machine has installed.

mod chart;
mod diagram;
mod pen;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

pub use chart::{Chart, Marks, Point, Series};
pub use diagram::{Arrow, Diagram, Node, Venn};
use pen::{Area, LINE};
pub use pen::{Colour, Marker};

/// Every figure has this width, so all have the same size of text on a page.
pub const WIDTH: i32 = 1400;
const MARGIN: i32 = 10;

pub struct Figure {
    pub title: String,
    /// Paragraphs of small print.
    pub footer: Vec<String>,
    /// Row by row.
    pub panels: Vec<Panel>,
    pub columns: usize,
    pub panel_height: i32,
}

pub enum Panel {
    Chart(Chart),
    Venn(Venn),
    Diagram(Diagram),
}

impl Figure {
    pub fn svg(&self) -> Result<String> {
        let legend = self.legend();
        let footer: Vec<_> =
            self.footer.iter().flat_map(|text| textwrap::wrap(text, 135)).collect();
        let rows = self.panels.len().div_ceil(self.columns);
        let top = legend.last().map_or(48, |(_, (_, y))| y + LINE);
        let bottom = top + (rows as i32 * self.panel_height).max(2 * LINE);
        let height = bottom + 24 * footer.len() as i32 + 2 * MARGIN;

        let mut svg = String::new();
        let page: Area =
            SVGBackend::with_string(&mut svg, (WIDTH as u32, height as u32)).into_drawing_area();
        page.fill(&WHITE)?;
        page.draw_text(&self.title, &pen::bold(24, HPos::Left), (MARGIN, 22))?;
        for (series, (x, y)) in legend {
            let lines = self.charts().any(|chart| !matches!(chart.marks, Marks::Bars(_)));
            let marker = if lines { series.marker } else { Marker::Square };
            pen::marker(&page, marker, series.colour, (x + 10, y), 9)?;
            page.draw_text(&series.label, &pen::text(HPos::Left), (x + 28, y))?;
        }
        if self.panels.is_empty() {
            page.draw_text(
                "No results to show.",
                &pen::text(HPos::Left),
                (MARGIN, top + LINE / 2),
            )?;
        }
        let grid =
            page.margin(top, height - bottom, 0, 0).split_evenly((rows.max(1), self.columns));
        for (panel, area) in self.panels.iter().zip(grid) {
            match panel {
                Panel::Chart(chart) => chart.draw(&area)?,
                Panel::Venn(venn) => venn.draw(&area)?,
                Panel::Diagram(diagram) => diagram.draw(&area)?,
            }
        }
        for (line, y) in footer.iter().zip((bottom + 2 * MARGIN..).step_by(24)) {
            page.draw_text(line, &pen::small(HPos::Left), (MARGIN, y))?;
        }
        page.present()?;
        drop(page);
        Ok(svg)
    }

    fn charts(&self) -> impl Iterator<Item = &Chart> {
        self.panels.iter().filter_map(|panel| match panel {
            Panel::Chart(chart) => Some(chart),
            _ => None,
        })
    }

    /// Each series once, with its place in lines of entries under the title.
    fn legend(&self) -> Vec<(&Series, (i32, i32))> {
        let mut entries: Vec<(&Series, _)> = Vec::new();
        let (mut x, mut y) = (MARGIN, 62);
        for series in self.charts().flat_map(|chart| &chart.series) {
            if entries.iter().any(|(known, _)| known.label == series.label) {
                continue;
            }
            let width = 60 + 11 * series.label.chars().count() as i32;
            if x > MARGIN && x + width > WIDTH {
                (x, y) = (MARGIN, y + LINE);
            }
            entries.push((series, (x, y)));
            x += width;
        }
        entries
    }
}
