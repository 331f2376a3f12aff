//! Where calls were inlined, from a module's DWARF. A label's address is its byte offset in the PTX.

use std::ops::Range;

use gimli::{AttributeValue, DebugAbbrev, DebugInfo, LittleEndian};
use rustc_hash::FxHashMap;

use super::lines::Line;
use crate::read::{Source, assemble_section};

struct InlinedCall {
    code: Range<u64>,
    line: Line,
    /// The inlined call that this one is in.
    parent: Option<usize>,
}

#[derive(Default)]
pub struct InlinedCalls(Vec<InlinedCall>);

impl InlinedCalls {
    pub fn read(source: &Source, labels: &FxHashMap<&str, u64>) -> Option<Self> {
        let section = |name: &str| assemble_section(&source.text, source.sections.get(name)?.clone(), labels).ok();
        let (info, abbreviations) = (section(".debug_info")?, section(".debug_abbrev")?);
        let (mut units, mut calls) = (DebugInfo::new(&info, LittleEndian).units(), Vec::new());
        while let Some(unit) = units.next().ok()? {
            let abbreviations = unit.abbreviations(&DebugAbbrev::new(&abbreviations, LittleEndian)).ok()?;
            let (mut entries, mut depth, mut open) = (unit.entries(&abbreviations), 0, Vec::<(isize, usize)>::new());
            while let Some((step, entry)) = entries.next_dfs().ok()? {
                depth += step;
                open.truncate(open.partition_point(|&(outer, _)| outer < depth));
                let number = |name| match entry.attr_value(name).ok()?? {
                    AttributeValue::Addr(value) | AttributeValue::FileIndex(value) => Some(value),
                    other => other.udata_value(),
                };
                let names = [gimli::DW_AT_low_pc, gimli::DW_AT_high_pc, gimli::DW_AT_call_file, gimli::DW_AT_call_line];
                if entry.tag() == gimli::DW_TAG_inlined_subroutine
                    && let [Some(start), Some(end), Some(file), Some(line)] = names.map(number)
                {
                    let parent = open.last().map(|&(_, index)| index);
                    open.push((depth, calls.len()));
                    calls.push(InlinedCall { code: start..end, line: Line { file, line }, parent });
                }
            }
        }
        Some(Self(calls))
    }

    /// The calls that an instruction was inlined through, innermost first.
    pub fn around(&self, at: u32) -> impl Iterator<Item = Line> {
        // PTX has no lists of ranges, so a scattered call's range covers its gaps. The tightest is the true one.
        let containing = self.0.iter().rev().filter(|call| call.code.contains(&at.into()));
        let innermost = containing.min_by_key(|call| call.code.end - call.code.start);
        std::iter::successors(innermost, |call| Some(&self.0[call.parent?])).map(|call| call.line)
    }
}
