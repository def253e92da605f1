//! Which rules a label still follows, and what they offer next.

use sad_domain::{Bags, Role, Rule, Token};

/// The offers for one position of a label.
pub(crate) struct Offers {
    position: usize,
    pub all: Vec<Offer>,
}

pub(crate) struct Offer {
    pub rule: u32,
    pub family: u8,
    pub token: Token,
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
        let mut all = Vec::with_capacity(if latest.is_none() { rules.len() } else { 0 });
        let mut ask = |rule: u32| {
            let Rule { action, family, .. } = &rules[rule as usize];
            if let Some(token) = D::offer(view, role, action, prefix) {
                all.push(Offer { rule, family: *family, token });
            }
        };
        match latest {
            None => (0..rules.len() as u32).for_each(ask),
            Some(Self { position, all: offers }) => (offers.iter())
                .filter(|offer| offer.token == prefix[*position])
                .for_each(|offer| ask(offer.rule)),
        }
        Self { position: prefix.len(), all }
    }
}
