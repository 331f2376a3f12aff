//! Folders that are costly to fill, shared by concurrent processes.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// A short name for `value`.
pub fn fingerprint(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// A path in the user's cache, which every checkout shares.
pub(crate) fn user_folder(name: &str) -> Result<PathBuf> {
    let cache = dirs::cache_dir().context("no cache folder is known; set HOME")?;
    Ok(cache.join("nvptx-atomics").join(name))
}

/// Waits for sole use of `folder`, which lasts until the result is dropped or the process ends.
pub(crate) fn lock(folder: &Path) -> Result<File> {
    let path = folder.with_extension("lock");
    let lock = || {
        fs::create_dir_all(folder.parent().unwrap_or(folder))?;
        let file = File::create(&path)?;
        file.lock().map(|()| file)
    };
    lock().with_context(|| format!("cannot lock {}", path.display()))
}

/// Has `fill` create `folder` afresh, unless an earlier call with this `key` ran to its end.
/// `fill` is given the lock.
pub fn ensure(folder: &Path, key: &str, fill: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    let lock = lock(folder)?;
    let stamp = folder.join(".complete");
    if fs::read_to_string(&stamp).is_ok_and(|filled_for| filled_for == key) {
        return Ok(());
    }
    if folder.exists() {
        // The stamp goes first, so that a half-removed folder never looks complete.
        fs::write(&stamp, "")?;
        fs::remove_dir_all(folder)?;
    }
    fill(&lock)?;
    Ok(fs::write(stamp, key)?)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[test]
    fn racing_callers_fill_a_folder_once_for_each_key() -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let (folder, fills) = (scratch.path().join("cached"), AtomicUsize::new(0));
        let fill = |_: &File| {
            fills.fetch_add(1, Relaxed);
            Ok(fs::create_dir(&folder)?)
        };
        for key in ["old", "new"] {
            std::thread::scope(|scope| {
                for _ in 0..8 {
                    scope.spawn(|| ensure(&folder, key, fill).unwrap());
                }
            });
        }
        assert_eq!(fills.into_inner(), 2);
        Ok(())
    }

    #[test]
    fn what_an_interrupted_fill_left_is_discarded() -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path().join("cached");
        let interrupted = ensure(&folder, "key", |_| {
            fs::create_dir_all(folder.join("half"))?;
            anyhow::bail!("interrupted")
        });
        assert!(interrupted.is_err());
        ensure(&folder, "key", |_| Ok(fs::create_dir_all(folder.join("whole"))?))?;
        assert!(folder.join("whole").exists() && !folder.join("half").exists());
        Ok(())
    }
}
