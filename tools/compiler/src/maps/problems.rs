//! Counts what was wrong with a map's elements, for one warning.

use std::collections::BTreeMap;

use timberline_import::map::Element;
use timberline_town::Problem;

use crate::Error;
use crate::error::counted;

/// So many ids are listed for each problem.
const LISTED: usize = 5;

#[derive(Default)]
pub(super) struct Problems {
    /// For each its count, and the rows and ids of the first elements that have it.
    found: BTreeMap<Problem, (u64, Vec<(u32, String)>)>,
    features: usize,
}

fn consequence(problem: Problem) -> &'static str {
    match problem {
        Problem::Shortened => "with missing nodes, drawn in part",
        Problem::Incomplete => "with missing nodes, left out",
        Problem::Closed => "with an open outline, closed",
        Problem::Crossed => "with an outline that crosses itself, untangled",
        Problem::NoArea => "with an outline that encloses nothing, left out",
        Problem::OddValue => "with a value that makes no sense, which is ignored",
        Problem::Stray => "reaching far outside the map, left out",
    }
}

impl Problems {
    /// Notes an element, of which so many features were made.
    pub fn add(&mut self, element: &Element, features: usize, problems: Vec<Problem>) {
        let found = problems.into_iter().map(|problem| (problem, (1, vec![(element.row, element.id.clone())])));
        self.merge(Self { found: found.collect(), features });
    }

    pub fn merge(&mut self, other: Self) {
        self.features += other.features;
        for (problem, (count, firsts)) in other.found {
            let own = self.found.entry(problem).or_default();
            own.0 += count;
            own.1.extend(firsts);
            own.1.sort_unstable();
            own.1.truncate(LISTED);
        }
    }

    pub fn warning(self) -> Option<Error> {
        if self.found.is_empty() && self.features == 0 {
            let hint = "give a vector file tags, as in `defaults = { highway = \"residential\" }`; `timberline style` lists the rules";
            return Some(Error::new("no rule of the style applies to anything in it").with_hint(hint));
        }
        let clauses = self.found.into_iter().map(|(problem, (count, firsts))| {
            let ids = Vec::from_iter(firsts.iter().map(|(_, id)| format!("{id:.40}"))).join(", ");
            format!(
                "{} {} ({ids}{})",
                counted(count, "element"),
                consequence(problem),
                if count > LISTED as u64 { ", …" } else { "" }
            )
        });
        Some(Vec::from_iter(clauses).join("; ")).filter(|text| !text.is_empty()).map(Error::new)
    }
}
