//! Which rules a label still follows, and what they offer next.

use sad_domain::{Bags, Role, Token};

/// The offers for one position of a label.
pub(crate) struct Offers {
    position: usize,
    /// Each rule's index, and its token.
    pub tokens: Vec<(u32, Token)>,
}

impl Offers {
    /// The offers for the token after `prefix`. `latest` are those for the last position that had
    /// a choice; with them, rules that the label left earlier cost nothing.
    pub fn after<D: Bags>(
        view: &D::View,
        role: Role,
        prefix: &[Token],
        latest: Option<&Self>,
    ) -> Self {
        let rules = D::rules(view, role);
        let offer = |rule: u32| {
            D::offer(view, role, &rules[rule as usize].action, prefix).map(|token| (rule, token))
        };
        let tokens = match latest {
            None => (0..rules.len() as u32).filter_map(offer).collect(),
            Some(Self { position, tokens }) => (tokens.iter())
                .filter(|(_, token)| *token == prefix[*position])
                .filter_map(|&(rule, _)| offer(rule))
                .collect(),
        };
        Self { position: prefix.len(), tokens }
    }
}
