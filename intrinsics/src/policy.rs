//! The operand of a cache hint.

use crate::value::Raw;

/// An L2 eviction policy, made by [`createpolicy`](crate::createpolicy) and used by [`cache_hint`](crate::cache_hint).
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct CachePolicy(u64);

impl Raw for CachePolicy {
    #[inline(always)]
    fn to_operand(policy: Self) -> u128 {
        policy.0.into()
    }

    #[inline(always)]
    fn from_operand(raw: u128) -> Self {
        Self(raw as u64)
    }
}
