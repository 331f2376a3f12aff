// The benchmark's kernels with libcu++. Its atomic_ref has no inc, dec, product, half or packed add, or 128 bits.
#include <cuda/atomic>
#include <cuda/semaphore>

#include "shapes.cuh"

constexpr auto relaxed = cuda::memory_order_relaxed;

template <cuda::thread_scope scope, class T>
struct Ref : cuda::atomic_ref<T, scope> {
    __device__ Ref(T* cell) : cuda::atomic_ref<T, scope>(*cell) {}

    __device__ T claim(T value, cuda::memory_order order) const {
        T old = 0;
        this->compare_exchange_strong(old, value, order);
        return old;
    }

    __device__ T set_or_clear(T value, cuda::memory_order order) const {
        return value & value - 1 ? this->fetch_and(value, order) : this->fetch_or(value, order);
    }
};

struct Lock {
    cuda::binary_semaphore<cuda::thread_scope_device> permit{1};
};

__device__ Lock locks[32];

__device__ __forceinline__ u32 locked_add(u32* cell, u32 value) {
    auto& permit = locks[size_t(cell) / sizeof(u32) % 32].permit;
    permit.acquire();
    u32 old = *cell;
    *cell = old + value;
    permit.release();
    return old;
}

#define CALL(scope, T, method, order) (Ref<cuda::thread_scope_##scope, T>(cell).method(value, order))
#define DEVICE(kernels, name, T, method) kernels(name, T, CALL(device, T, method, relaxed))
#define NATIVE(name, T, method) DEVICE(GLOBAL, name, T, method) SHARED(name, T, CALL(block, T, method, relaxed))

NATIVE(add_u32, u32, fetch_add)
NATIVE(sub_u32, u32, fetch_sub)
NATIVE(min_u32, u32, fetch_min)
NATIVE(max_u32, u32, fetch_max)
NATIVE(min_i32, i32, fetch_min)
NATIVE(max_i32, i32, fetch_max)
NATIVE(and_u32, u32, fetch_and)
NATIVE(or_u32, u32, fetch_or)
NATIVE(xor_u32, u32, fetch_xor)
NATIVE(exch_u32, u32, exchange)
NATIVE(cas_u32, u32, claim)

NATIVE(add_u64, u64, fetch_add)
NATIVE(min_u64, u64, fetch_min)
NATIVE(max_u64, u64, fetch_max)
NATIVE(min_i64, i64, fetch_min)
NATIVE(max_i64, i64, fetch_max)
NATIVE(and_u64, u64, fetch_and)
NATIVE(or_u64, u64, fetch_or)
NATIVE(xor_u64, u64, fetch_xor)
NATIVE(exch_u64, u64, exchange)
NATIVE(cas_u64, u64, claim)

NATIVE(cas_u16, u16, claim)
NATIVE(exch_f32, float, exchange)
NATIVE(add_f32, float, fetch_add)
NATIVE(add_f64, double, fetch_add)

GLOBAL(add_u32_sys, u32, CALL(system, u32, fetch_add, relaxed))

DEVICE(GLOBAL, atomic_add_u32, u32, fetch_add)
DEVICE(GLOBAL, atomic_add_f32, float, fetch_add)
DEVICE(GLOBAL, atomic_min_i64, i64, fetch_min)
DEVICE(GLOBAL, atomic_or_u8, u8, fetch_or)
DEVICE(USED, atomic_or_and_u8, u8, set_or_clear)
DEVICE(USED, atomic_add_u8, u8, fetch_add)
DEVICE(USED, atomic_max_i16, i16, fetch_max)
DEVICE(USED, atomic_max_f32, float, fetch_max)
DEVICE(USED, atomic_max_f64, double, fetch_max)
USED(atomic_add_u32_acq_rel, u32, CALL(device, u32, fetch_add, cuda::memory_order_acq_rel))
USED(atomic_add_u32_seq_cst, u32, CALL(device, u32, fetch_add, cuda::memory_order_seq_cst))

DEVICE(GLOBAL, warp_add_u32, u32, fetch_add)
DEVICE(GLOBAL, warp_add_u64, u64, fetch_add)
DEVICE(GLOBAL, warp_add_f32, float, fetch_add)
DEVICE(GLOBAL, warp_add_f64, double, fetch_add)
DEVICE(BURSTS, warp_burst_f32, float, fetch_add)
DEVICE(UNUSED, warp_max_u32, u32, fetch_max)
DEVICE(UNUSED, warp_max_f32, float, fetch_max)
USED(warp_increment_u32, u32, (Ref<cuda::thread_scope_device, u32>(cell).fetch_add(1, relaxed)))

USED(sync_mutex, u32, locked_add(cell, value))
