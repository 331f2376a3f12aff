// What the kernels with libcu++ use. It follows shapes.cuh.
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/ptx>
#include <cuda/semaphore>

constexpr auto Cta = cuda::thread_scope_block, Gpu = cuda::thread_scope_device, Sys = cuda::thread_scope_system;
constexpr auto Relaxed = cuda::memory_order_relaxed, AcqRel = cuda::memory_order_acq_rel, SeqCst = cuda::memory_order_seq_cst;

template <cuda::thread_scope scope, class T>
struct Ref : cuda::atomic_ref<T, scope> {
    __device__ Ref(T* cell) : cuda::atomic_ref<T, scope>(*cell) {}

    __device__ T claim(T value, cuda::memory_order order) const {
        T old = 0;
        this->compare_exchange_strong(old, value, order);
        return old;
    }
};

#define REF(scope) Ref<scope, T>(cell)

__device__ struct Lock { cuda::binary_semaphore<Gpu> permit{1}; } locks[32];
