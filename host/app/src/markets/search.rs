//! `search`, over the marketplaces and the installed packages.

use std::path::PathBuf;

use guildhall_package::{Offer, Package};
use guildhall_policy::fold;
use serde::Serialize;

use super::{place, unusable};
use crate::source::open;
use crate::{Environment, Error, Origin, PackageId, Result};

#[derive(Serialize)]
pub struct Found {
    #[serde(flatten)]
    pub id: PackageId,
    pub description: String,
    pub is_expert: bool,
    pub installed: bool,
    /// Where its files are, if they are on this machine.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
}

impl Environment {
    /// The installed and the offered packages that match, the best first.
    pub fn search(&self, query: &str) -> Result<Vec<Found>> {
        self.search_with_faults(query).map(|(found, _)| found)
    }

    /// The same, with the marketplaces and the entries that could not be read.
    pub fn search_with_faults(&self, query: &str) -> Result<(Vec<Found>, Vec<Error>)> {
        let (shelf, terms, mut all) = (self.shelf(), terms(query), Vec::new());
        let ((catalogues, mut faults), entries) = (self.catalogues(), shelf.by_entry());
        for (market, catalogue) in catalogues {
            let broken = catalogue.unusable.iter().filter(|it| it.is_broken);
            faults.extend(broken.map(|it| unusable(&market, it)));
            let root = self.folder_of(&self.market(&market)?);
            for Offer { name, description, about, is_expert, place: at, .. } in catalogue.offers {
                let id = PackageId { name, market: market.clone() };
                let folder = match (entries.get(&id), place(at, &root, false)) {
                    (Some(installed), _) => Some(shelf.folder(installed)),
                    (None, Ok(Origin::Path(folder))) => Some(folder),
                    (None, _) => None,
                };
                all.push((
                    about,
                    Found {
                        installed: entries.contains_key(&id),
                        id,
                        description,
                        is_expert,
                        folder,
                    },
                ));
            }
        }
        for id in shelf.ids() {
            if !all.iter().any(|(_, found)| found.id == id)
                && let Ok(package) =
                    Package::open(open(&shelf.folder(&id))?.dir().clone(), &id.name)
            {
                let is_expert = package.lead() != guildhall_package::GENERAL_PURPOSE;
                all.push((
                    package.about(),
                    Found {
                        folder: Some(shelf.folder(&id)),
                        id,
                        description: package.description().into(),
                        is_expert,
                        installed: true,
                    },
                ));
            }
        }
        let texts: Vec<_> = all
            .iter()
            .map(|(about, found)| [fold(&found.id.name).into_owned(), fold(about).into_owned()])
            .collect();
        // A term counts for more the fewer packages have it, and most in a name.
        let weight = |term: &String| {
            1.0 / texts
                .iter()
                .filter(|texts| texts.iter().any(|text| text.contains(term)))
                .count()
                .max(1) as f64
        };
        let weighed: Vec<_> = terms.iter().map(|term| (term, weight(term).sqrt())).collect();
        let score = |[name, about]: &[String; 2]| {
            weighed
                .iter()
                .map(|(term, weight)| {
                    weight
                        * f64::from(
                            2 * u8::from(name.contains(*term)) + u8::from(about.contains(*term)),
                        )
                })
                .sum::<f64>()
        };
        let mut scored: Vec<_> = texts
            .iter()
            .map(score)
            .zip(all)
            .filter(|(score, _)| *score > 0.0 || terms.is_empty())
            .collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.1.id.cmp(&b.1.1.id)));
        Ok((scored.into_iter().map(|(_, (_, found))| found).collect(), faults))
    }
}

/// Words, and for Chinese, which has no spaces, each pair of characters.
fn terms(query: &str) -> Vec<String> {
    let characters: Vec<_> = fold(query).chars().collect();
    let is_ideograph = |character: &char| *character >= '\u{2e80}';
    let words = characters
        .split(|it| !it.is_alphanumeric())
        .flat_map(|word| word.chunk_by(|a, b| is_ideograph(a) == is_ideograph(b)));
    words
        .flat_map(|word| {
            word.windows(if is_ideograph(&word[0]) { word.len().min(2) } else { word.len() })
                .map(String::from_iter)
        })
        .collect()
}
