//! The text styles and marks that all panels share.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub(crate) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub(crate) const INK: RGBColor = RGBColor(0x22, 0x22, 0x22);
/// The distance between lines of text.
pub(crate) const LINE: i32 = 30;

/// A colour as `0xRRGGBB`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Colour(pub u32);

/// Shapes tell lines apart where colours do not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    Circle,
    Square,
    Diamond,
    Up,
    Down,
}

impl Colour {
    pub(crate) fn rgb(self) -> RGBColor {
        let [_, red, green, blue] = self.0.to_be_bytes();
        RGBColor(red, green, blue)
    }
}

fn font(size: u32, weight: FontStyle, colour: RGBColor, anchor: HPos) -> TextStyle<'static> {
    // Verdana has nearly DejaVu's widths. Plotters divides sizes by 1.24 on the way to SVG.
    let family = FontFamily::Name("DejaVu Sans, Verdana, sans-serif");
    let font = FontDesc::new(family, f64::from(size) * 1.24, weight);
    font.color(&colour).pos(Pos::new(anchor, VPos::Center))
}

pub(crate) fn text(anchor: HPos) -> TextStyle<'static> {
    font(20, FontStyle::Normal, INK, anchor)
}

pub(crate) fn small(anchor: HPos) -> TextStyle<'static> {
    font(18, FontStyle::Normal, RGBColor(0x55, 0x55, 0x55), anchor)
}

pub(crate) fn bold(size: u32, anchor: HPos) -> TextStyle<'static> {
    font(size, FontStyle::Bold, INK, anchor)
}

/// Writes a panel's title and returns the area under it.
pub(crate) fn titled<'a>(area: &Area<'a>, title: &str) -> Result<Area<'a>> {
    area.draw_text(title, &bold(20, HPos::Center), (area.dim_in_pixel().0 as i32 / 2, 22))?;
    Ok(area.margin(40, 0, 0, 0))
}

pub(crate) fn marker(
    area: &Area,
    marker: Marker,
    colour: Colour,
    (x, y): (i32, i32),
    r: i32,
) -> Result<()> {
    let (fill, far) = (colour.rgb().filled(), r + r / 3);
    let corners = match marker {
        Marker::Circle => return Ok(area.draw(&Circle::new((x, y), r, fill))?),
        Marker::Square => vec![(x - r, y - r), (x + r, y - r), (x + r, y + r), (x - r, y + r)],
        Marker::Diamond => vec![(x, y - far), (x + far, y), (x, y + far), (x - far, y)],
        Marker::Up => vec![(x, y - far), (x + far, y + r), (x - far, y + r)],
        Marker::Down => vec![(x, y + far), (x + far, y - r), (x - far, y - r)],
    };
    Ok(area.draw(&Polygon::new(corners, fill))?)
}
