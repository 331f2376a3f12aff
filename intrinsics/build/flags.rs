//! What the flags that cargo gives rustc say about the target.

use nvptx_atomics_spec::{Table, Version};

/// Each flag in one word, as in `-Ctarget-cpu=sm_80`, however it was spelt.
pub struct Flags(Vec<String>);

impl Flags {
    pub fn new(encoded: &str) -> Self {
        let (mut words, mut flags) = (encoded.split('\x1f'), Vec::new());
        while let Some(word) = words.next() {
            let flag = match word {
                "-C" | "--codegen" => format!("-C{}", words.next().unwrap_or_default()),
                "-Z" => format!("-Z{}", words.next().unwrap_or_default()),
                _ => word.strip_prefix("--codegen=").map_or(word.to_owned(), |option| format!("-C{option}")),
            };
            flags.push(match flag.split_once('=') {
                Some((name, value)) if name.starts_with('-') => format!("{}={value}", name.replace('_', "-")),
                _ => flag,
            });
        }
        Self(flags)
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(move |flag| flag.strip_prefix(name)?.strip_prefix('='))
    }

    /// Those that may decide a module's header. `@file` may hold any.
    pub fn that_choose_the_target(&self) -> impl Iterator<Item = &String> {
        let names = ["-Ctarget-cpu=", "-Ctarget-feature=", "-Zcodegen-backend=", "@"];
        self.0.iter().filter(move |flag| names.iter().any(|name| flag.starts_with(name)))
    }

    pub fn has_back_end(&self, name: &str) -> bool {
        self.values("-Zcodegen-backend").any(|path| path.rsplit(['/', '\\']).next().unwrap_or(path).contains(name))
    }

    /// The last `target-cpu`, and the highest PTX version that is asked for.
    pub fn rustc_target(&self, table: &Table) -> Option<(String, Version)> {
        let target = self.values("-Ctarget-cpu").last().filter(|name| name.starts_with("sm_"))?;
        let features = Vec::from_iter(self.values("-Ctarget-feature").flat_map(|list| list.split(',')));
        let numbers = features.iter().filter_map(|feature| feature.strip_prefix("+ptx")?.parse::<u32>().ok());
        let asked = numbers.max().unwrap_or_default();
        let version = table.versions().iter().rfind(|version| version.number() <= asked);
        Some((target.to_owned(), version.copied().unwrap_or_default()))
    }

    /// Rust-CUDA's `compute_80`, as `sm_80`. With no `-arch` it is the last of the cumulative `target_features`.
    pub fn rust_cuda_target(&self, target_features: &str) -> Option<String> {
        let arguments = self.values("-Cllvm-args").flat_map(str::split_whitespace);
        let given = arguments.filter_map(|argument| argument.strip_prefix("-arch=compute_")).last();
        let implied = target_features.split(',').filter_map(|feature| feature.strip_prefix("compute_"));
        let age = |name: &&str| {
            (name.trim_end_matches(['a', 'f']).parse::<u32>().ok(), name.ends_with('a'), name.ends_with('f'))
        };
        given.or(implied.max_by_key(age)).map(|name| format!("sm_{name}"))
    }
}
