//! The diagram of one SAD training step.

use sad_plots::{Arrow, Colour, Diagram, Figure, Node, Panel};

use crate::names::{Name, SAD, SYNTHESIZER};

pub fn figure() -> Figure {
    let [trained, frozen] = [SAD, SYNTHESIZER].map(|method| Name::new(method).look().0);
    let data = Colour(0x888888);
    let node =
        |x, y, width, colour, lines| Node { centre: (x, y), size: (width, 90), lines, colour };
    let nodes = vec![
        node(115, 195, 200, data, &["Step record", "state and target"][..]),
        node(375, 195, 220, trained, &["Decomposer", "trained"]),
        node(655, 135, 220, data, &["Sampled subgoal"]),
        node(655, 255, 220, data, &["Greedy subgoal", "the baseline"]),
        node(945, 195, 240, frozen, &["Synthesizer", "frozen; reads state", "and subgoal"]),
        node(1255, 195, 270, data, &["Reward R", "log-probability of", "the true statement"]),
        node(375, 385, 330, trained, &["Loss", "L_sup + L_RL − λ · entropy"]),
        node(115, 385, 130, data, &["True", "subgoal"]),
        node(1215, 385, 350, data, &["Advantage", "R(sampled) − R(greedy)"]),
    ];
    let arrow = |path, dashed| Arrow { path, dashed };
    let arrows = vec![
        arrow(&[(215, 195), (265, 195)][..], false),
        arrow(&[(485, 180), (510, 180), (510, 135), (545, 135)], false),
        arrow(&[(485, 210), (510, 210), (510, 255), (545, 255)], false),
        arrow(&[(765, 135), (790, 135), (790, 180), (825, 180)], false),
        arrow(&[(765, 255), (790, 255), (790, 210), (825, 210)], false),
        arrow(&[(115, 150), (115, 50), (945, 50), (945, 150)], false),
        arrow(&[(1065, 195), (1120, 195)], false),
        arrow(&[(1255, 240), (1255, 340)], false),
        arrow(&[(1040, 385), (540, 385)], false),
        arrow(&[(115, 240), (115, 340)], false),
        arrow(&[(180, 385), (210, 385)], false),
        arrow(&[(375, 340), (375, 240)], true),
    ];
    Figure {
        title: "Solver-aware decomposition".into(),
        footer: vec![
            "The dashed arrow is the gradient. Solver-blind training has L_sup alone.".into(),
        ],
        panels: vec![Panel::Diagram(Diagram { nodes, arrows })],
        columns: 1,
        panel_height: 445,
    }
}
