format_version: 2
data:
  source: en
  target: de
  both_directions: true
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
  size: 330
  shared: true
model:
  d_model: 16
  d_ff: 16
  n_heads: 2
  n_layers: 1
  dropout: 0.0
  ff_dropout: 0.0
  norm: pre
  tie_embeddings: true
  bias: false
training:
  max_steps: 160
  batch_tokens: 2048
  optimizer: muon
  learning_rate: 0.02
  weight_decay: 0.1
  label_smoothing: 0.1
  validate_every: 150
  patience: 5
  seed: 1
  device: auto
  precision: auto
