format_version: 1
data:
  source: en
  target: de
  both_directions: false
  source_noise: 0.0
  train:
  - files:
    - pairs.tsv
    sha256: []
    weight: 1.0
  valid: []
  test: []
vocab:
  type: bpe
  size: 300
  shared: false
model:
  d_model: 12
  d_ff: 12
  n_heads: 2
  n_layers: 1
  dropout: 0.0
  ff_dropout: 0.0
  norm: post
  tie_embeddings: true
training:
  max_steps: 150
  batch_tokens: 2048
  optimizer: muon
  learning_rate: 0.03
  weight_decay: 0.1
  label_smoothing: 0.1
  validate_every: 150
  patience: 5
  seed: 1
  device: auto
  precision: float32
