# What packaging/bench needs for its models and peers. It adds PyTorch, whose build depends on the GPU.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - torchvision
  - transformers=5
