format_version: 2
data:
  source: en
  target: de
  both_directions: false
  source_noise: 0.0
  train:
  - files:
    - de.tsv
    sha256: []
    weight: 1.0
    target: de
  - files:
    - fr.tsv
    sha256: []
    weight: 1.0
    target: fr
  valid: []
  test: []
  mono:
    de:
    - files:
      - text.de
      sha256: []
      weight: 1.0
vocab:
  type: bpe
  size: 340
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
  max_steps: 600
  batch_tokens: 2048
  optimizer: muon
  learning_rate: 0.02
  weight_decay: 0.1
  label_smoothing: 0.1
  subword_dropout: 0.0
  validate_every: 590
  patience: 5
  checkpoint_every: 590
  seed: 1
  device: auto
  precision: auto
