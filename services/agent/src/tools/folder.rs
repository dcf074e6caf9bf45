//! Reads a folder that the settings name, and nothing outside it.

use std::path::{Path, PathBuf};

const LARGEST_FILE: u64 = 1 << 20;
const MAX_FILES: usize = 200_000;

/// Null if it is too large or cannot be read.
pub fn text_of(path: &Path) -> Option<String> {
    let bytes =
        std::fs::read(path.metadata().is_ok_and(|file| file.len() <= LARGEST_FILE).then_some(path)?).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// The regular files below `root` that are neither hidden nor ignored. A link is never followed.
pub fn files_below(root: &Path) -> impl Iterator<Item = PathBuf> {
    let mut walk = ignore::WalkBuilder::new(root);
    let entries = walk.require_git(false).git_global(false).sort_by_file_name(Ord::cmp).build().flatten();
    entries
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .map(ignore::DirEntry::into_path)
        .take(MAX_FILES)
}
