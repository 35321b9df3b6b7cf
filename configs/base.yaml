# The base model of "Attention Is All You Need", on the toy task.
data:
  source: en
  target: de
  both_directions: true
  source_noise: 0.3
  train: ../data/train.tsv
  valid: ../data/valid.tsv
  test: ../data/test.tsv
vocab:
  type: bpe
  size: 1200
model:
  d_model: 512
  d_ff: 2048
  n_heads: 8
  n_layers: 6
  dropout: 0.1
  norm: post
  bias: true
training:
  max_steps: 200
  batch_tokens: 640
  learning_rate: 0.0012
