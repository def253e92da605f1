//! Panels without axes: boxes and arrows, and two overlapping sets.

use anyhow::Result;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use crate::pen::{self, Area, Colour, INK, LINE};

/// Boxes and arrows, placed in the panel's own units.
pub struct Diagram {
    pub nodes: Vec<Node>,
    pub arrows: Vec<Arrow>,
}

pub struct Node {
    pub centre: (i32, i32),
    pub size: (i32, i32),
    /// The first is bold.
    pub lines: &'static [&'static str],
    pub colour: Colour,
}

pub struct Arrow {
    /// Two or more places, joined by horizontal and vertical lines.
    pub path: &'static [(i32, i32)],
    pub dashed: bool,
}

/// Two sets. The circles' areas mean nothing.
pub struct Venn {
    pub title: String,
    pub sets: [(String, Colour); 2],
    /// Lines of text for the first set alone, both, and the second alone.
    pub regions: [Vec<String>; 3],
    pub outside: String,
}

impl Diagram {
    pub(crate) fn draw(&self, area: &Area) -> Result<()> {
        for &Node { centre: (x, y), size: (width, height), lines, colour } in &self.nodes {
            let corners = [(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)];
            area.draw(&Rectangle::new(corners, colour.rgb().mix(0.15).filled()))?;
            area.draw(&Rectangle::new(corners, colour.rgb().stroke_width(2)))?;
            paragraph(area, lines, (x, y))?;
        }
        for &Arrow { path, dashed } in &self.arrows {
            if dashed {
                area.draw(&DashedPathElement::new(path.to_vec(), 9, 7, INK.stroke_width(2)))?;
            } else {
                area.draw(&PathElement::new(path, INK.stroke_width(2)))?;
            }
            if let [.., from, (x, y)] = *path {
                let (dx, dy) = ((x - from.0).signum(), (y - from.1).signum());
                let barb = |side: i32| (x - 14 * dx + side * dy, y - 14 * dy + side * dx);
                area.draw(&Polygon::new([(x, y), barb(7), barb(-7)], INK))?;
            }
        }
        Ok(())
    }
}

impl Venn {
    pub(crate) fn draw(&self, area: &Area) -> Result<()> {
        let area = pen::titled(area, &self.title)?;
        let (width, height) = area.dim_in_pixel();
        let (x, y) = (width as i32 / 2, height as i32 / 2 - LINE);
        let radius = y - 10;
        for ((name, colour), side) in self.sets.iter().zip([-1, 1]) {
            let centre = (x + side * radius / 2, y);
            area.draw(&Circle::new(centre, radius, colour.rgb().mix(0.2).filled()))?;
            area.draw(&Circle::new(centre, radius, colour.rgb().stroke_width(2)))?;
            let anchor = if side < 0 { HPos::Right } else { HPos::Left };
            area.draw_text(name, &pen::text(anchor), (x + side * (radius * 3 / 2 + 12), y))?;
        }
        for (lines, side) in self.regions.iter().zip([-1, 0, 1]) {
            paragraph(&area, lines, (x + side * radius, y))?;
        }
        Ok(area.draw_text(&self.outside, &pen::text(HPos::Center), (x, y + radius + 20))?)
    }
}

/// Centred lines, the first in bold.
fn paragraph(area: &Area, lines: &[impl AsRef<str>], (x, y): (i32, i32)) -> Result<()> {
    let top = y - (lines.len() as i32 - 1) * 13;
    for (i, line) in (0..).zip(lines) {
        let style = if i == 0 { pen::bold(20, HPos::Center) } else { pen::small(HPos::Center) };
        area.draw_text(line.as_ref(), &style, (x, top + 26 * i))?;
    }
    Ok(())
}
