# The pinned tool chain. `cargo xtask` creates it in a cache folder on first use.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rust=1.95.0
  - rust-src=1.95.0
  # 12.9 is the last release whose ptxas assembles for targets below sm_75.
  - cuda-version=12.9
  - cuda-nvcc-impl
  - cuda-nvdisasm
  - cuda-cccl
  - cuda-cudart-dev
  # nvcc's host compiler.
  - gxx_impl_linux-64=14
