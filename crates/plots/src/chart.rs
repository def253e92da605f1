//! Bar and line charts with error bars.

use anyhow::Result;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use crate::pen::{self, Area, Colour, INK, LINE, Marker};

/// More categories than this have their names turned on end.
const UPRIGHT_CATEGORIES: usize = 6;

/// A chart whose y axis starts at zero.
pub struct Chart {
    pub title: String,
    pub x_label: String,
    pub y_label: String,
    /// The top of the y axis. Without one, the axis fits the data.
    pub y_max: Option<f64>,
    pub marks: Marks,
    pub series: Vec<Series>,
}

pub enum Marks {
    /// Groups of bars. A point's x is the index of its category.
    Bars(Vec<String>),
    /// Lines over whole numbers, with markers and error bars.
    Lines,
    /// Lines over many points, with the error as a band.
    Curves,
}

pub struct Series {
    pub label: String,
    pub colour: Colour,
    pub marker: Marker,
    pub points: Vec<Point>,
}

#[derive(Debug, Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// Drawn both above and below `y`.
    pub error: Option<f64>,
}

/// Turns values into places in a panel, cutting them off at the ends of the y axis.
struct Axes<'a, 'b> {
    area: &'a Area<'b>,
    chart: ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>,
}

impl Axes<'_, '_> {
    fn at(&self, x: f64, y: f64) -> (i32, i32) {
        let (x, y) = self.chart.backend_coord(&(x, y.clamp(0.0, self.chart.y_range().end)));
        let (left, top) = self.area.get_base_pixel();
        (x - left, y - top)
    }

    fn line(&self, places: Vec<(i32, i32)>, colour: RGBColor, width: u32) -> Result<()> {
        Ok(self.area.draw(&PathElement::new(places, colour.stroke_width(width)))?)
    }

    fn error_bar(&self, x: f64, point: Point, colour: RGBColor) -> Result<()> {
        let Some(error) = point.error.filter(|&error| error > 0.0) else { return Ok(()) };
        let ((x, low), (_, high)) = (self.at(x, point.y - error), self.at(x, point.y + error));
        let ends = [(x - 5, low), (x + 5, low), (x, low), (x, high), (x - 5, high), (x + 5, high)];
        if colour == BLACK {
            // An edge keeps it visible on a dark bar.
            self.line(ends.into(), WHITE, 4)?;
        }
        self.line(ends.into(), colour, 2)
    }
}

impl Chart {
    pub(crate) fn draw(&self, area: &Area) -> Result<()> {
        let area = &pen::titled(area, &self.title)?;
        let points = || self.series.iter().flat_map(|series| &series.points);
        let last = points().map(|point| point.x).fold(1.0, f64::max);
        let first = points().map(|point| point.x).fold(last, f64::min);
        let highest = points().map(|p| p.y + p.error.unwrap_or(0.0)).fold(1.0, f64::max);
        let (x_range, x_ticks, label_room) = match &self.marks {
            Marks::Bars(names) if names.len() > UPRIGHT_CATEGORIES => {
                (-0.5..names.len() as f64 - 0.5, 0, 175)
            }
            Marks::Bars(names) => (-0.5..names.len().max(1) as f64 - 0.5, 0, 64),
            Marks::Lines => (first - 0.5..last + 0.5, (last - first) as usize + 2, 64),
            Marks::Curves => (0.0..last * 1.02, 6, 64),
        };
        let mut chart = ChartBuilder::on(area)
            .margin(12)
            .margin_right(30)
            .margin_bottom(24)
            .x_label_area_size(label_room)
            .y_label_area_size(82)
            .build_cartesian_2d(x_range, 0.0..self.y_max.unwrap_or(highest * 1.05))?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(RGBColor(0xe2, 0xe2, 0xe2))
            .axis_style(INK)
            .x_labels(x_ticks)
            .y_labels(6)
            .x_label_formatter(&|x| if x.fract() == 0.0 { tick(x) } else { String::new() })
            .y_label_formatter(&tick)
            .label_style(pen::text(HPos::Center))
            .x_desc(&self.x_label)
            .y_desc(&self.y_label)
            .draw()?;

        let axes = Axes { area, chart };
        for (i, series) in self.series.iter().enumerate() {
            // Where this series stands among the others, from -0.5 to 0.5.
            let slot = (i as f64 + 0.5) / self.series.len() as f64 - 0.5;
            match self.marks {
                Marks::Bars(_) => {
                    series.bars(&axes, slot * 0.84, 0.4 / self.series.len() as f64)?
                }
                Marks::Lines => series.line(&axes, slot * 0.3)?,
                Marks::Curves => series.curve(&axes)?,
            }
        }
        if let Marks::Bars(names) = &self.marks {
            for (i, name) in names.iter().enumerate() {
                let (x, y) = axes.at(i as f64, 0.0);
                if names.len() > UPRIGHT_CATEGORIES {
                    let style = pen::text(HPos::Right).transform(FontTransform::Rotate270);
                    area.draw_text(name, &style, (x, y + 10))?;
                } else {
                    area.draw_text(name, &pen::text(HPos::Center), (x, y + LINE * 2 / 3))?;
                }
            }
        }
        Ok(())
    }
}

impl Series {
    fn bars(&self, axes: &Axes, shift: f64, half_width: f64) -> Result<()> {
        for &point in &self.points {
            let x = point.x + shift;
            let (top, foot) = (axes.at(x - half_width, point.y), axes.at(x + half_width, 0.0));
            // A sliver under the axis tells a zero from a missing result.
            let corners = [top, (foot.0, foot.1 + 3)];
            axes.area.draw(&Rectangle::new(corners, self.colour.rgb().filled()))?;
            axes.error_bar(x, point, BLACK)?;
        }
        Ok(())
    }

    fn line(&self, axes: &Axes, shift: f64) -> Result<()> {
        let place = |point: &Point| axes.at(point.x + shift, point.y);
        axes.line(self.points.iter().map(place).collect(), self.colour.rgb(), 3)?;
        for point in &self.points {
            axes.error_bar(point.x + shift, *point, self.colour.rgb())?;
            pen::marker(axes.area, self.marker, self.colour, place(point), 6)?;
        }
        Ok(())
    }

    fn curve(&self, axes: &Axes) -> Result<()> {
        let edge = |sign: f64| {
            self.points.iter().map(move |p| axes.at(p.x, p.y + sign * p.error.unwrap_or(0.0)))
        };
        let band: Vec<_> = edge(1.0).chain(edge(-1.0).rev()).collect();
        axes.area.draw(&Polygon::new(band, self.colour.rgb().mix(0.25)))?;
        axes.line(edge(0.0).collect(), self.colour.rgb(), 3)?;
        let end = edge(0.0).next_back();
        end.map_or(Ok(()), |end| pen::marker(axes.area, self.marker, self.colour, end, 6))
    }
}

fn tick(value: &f64) -> String {
    let short = |value: f64| ((value * 100.0).round() / 100.0 + 0.0).to_string();
    if *value >= 1000.0 { format!("{}k", short(value / 1000.0)) } else { short(*value) }
}
