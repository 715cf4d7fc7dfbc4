//! Pairing removed files with added ones.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::changes::{Change, Version};
use crate::error::Result;
use crate::repository::Repository;

pub(crate) const USUAL: usize = 50;
/// Beyond this many pairs, only identical files are paired, as in git.
const MOST_PAIRS: usize = 1_000_000;
const LONGEST_PIECE: usize = 64;

/// A file's size, and how many of its bytes are in each distinct line.
struct Signature(usize, HashMap<u64, usize>);

impl Signature {
    /// In thousandths of a percent.
    fn likeness(&self, other: &Self) -> usize {
        let shared =
            self.1.iter().map(|(piece, bytes)| *bytes.min(other.1.get(piece).unwrap_or(&0)));
        shared.sum::<usize>() * 100_000 / self.0.max(other.0).max(1)
    }
}

impl Repository<'_> {
    /// `least` is the likeness that makes a rename, in percent.
    pub(crate) fn with_renames(
        &self,
        mut changes: Vec<Change>,
        least: usize,
    ) -> Result<Vec<Change>> {
        let places = |letter| {
            (0..changes.len()).filter(|at| changes[*at].letter() == letter).collect::<Vec<_>>()
        };
        let (removed, added, mut is_paired) =
            (places('D'), places('A'), vec![false; changes.len()]);
        let version = |at: usize| changes[at].old.or(changes[at].new);
        let differ_in_name = |a: usize, b: usize| {
            changes[a].path.rsplit('/').next() != changes[b].path.rsplit('/').next()
        };

        let (mut by_id, mut pairs) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        let key = |at| version(at).map(|it| (it.id, it.kind()));
        removed.iter().for_each(|at| by_id.entry(key(*at)).or_default().push(*at));
        for &new in &added {
            self.go_on()?;
            let free = by_id.get(&key(new)).into_iter().flatten().filter(|old| !is_paired[**old]);
            if let Some(&old) = free.min_by_key(|old| differ_in_name(**old, new)) {
                (is_paired[old], is_paired[new]) = (true, true);
                pairs.push((old, new, 100));
            }
        }

        let left = |all: &[usize]| -> Vec<_> {
            all.iter()
                .copied()
                .filter(|at| !is_paired[*at] && version(*at).is_some_and(|it| it.is_file()))
                .collect()
        };
        let (removed, added, mut scored) = (left(&removed), left(&added), Vec::new());
        if (1..=MOST_PAIRS).contains(&(removed.len() * added.len())) {
            let sign = |at: &usize| Ok((*at, self.signature(&changes[*at].path, version(*at))?));
            let olds = removed.iter().map(sign).collect::<Result<Vec<_>>>()?;
            for signed in added.iter().map(sign) {
                let (new, signature) = signed?;
                let is_near = |old: &Signature| {
                    old.0.min(signature.0) * 100 >= old.0.max(signature.0) * least
                };
                let scores = olds
                    .iter()
                    .filter(|it| is_near(&it.1))
                    .map(|(old, it)| (it.likeness(&signature), *old, new));
                scored.extend(scores.filter(|it| it.0 >= least * 1000));
            }
        }
        // A file that has only moved to another folder is paired first.
        scored.sort_by_key(|&(score, old, new)| {
            let differs = differ_in_name(old, new);
            (differs || score < (least + 100) * 500, Reverse(score), differs)
        });
        for (score, old, new) in scored {
            if !is_paired[old] && !is_paired[new] {
                (is_paired[old], is_paired[new]) = (true, true);
                pairs.push((old, new, score / 1000));
            }
        }

        for (old, new, likeness) in pairs {
            (changes[new].old, changes[new].renamed) =
                (changes[old].old, Some((changes[old].path.clone(), likeness)));
            is_paired[new] = false;
        }
        Ok(changes
            .into_iter()
            .zip(is_paired)
            .filter_map(|(change, gone)| (!gone).then_some(change))
            .collect())
    }

    fn signature(&self, path: &str, version: Option<Version>) -> Result<Signature> {
        let (contents, mut pieces) = (self.contents(path, version)?, HashMap::new());
        let is_text = contents.text().is_some();
        for line in
            contents.bytes.as_deref().unwrap_or_default().split_inclusive(|byte| *byte == b'\n')
        {
            let plain =
                line.strip_suffix(b"\r\n").filter(|_| is_text).map(|it| [it, b"\n"].concat());
            for piece in plain.as_deref().unwrap_or(line).chunks(LONGEST_PIECE) {
                let mut hasher = DefaultHasher::new();
                piece.hash(&mut hasher);
                *pieces.entry(hasher.finish()).or_default() += piece.len();
            }
        }
        Ok(Signature(contents.size as usize, pieces))
    }
}
