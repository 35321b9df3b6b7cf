# A small model that learns the toy grammar, in both directions, in under a minute.
data:
  source: en
  target: de
  both_directions: true
  source_noise: 0.3
  train: ../data/train.tsv
  valid: ../data/valid.tsv
  test: ../data/test.tsv
vocab: {type: bpe, size: 1200}
model: {d_model: 96, d_ff: 256, n_heads: 4, n_layers: 2, dropout: 0.0, norm: pre, tie_embeddings: true}
training: {max_steps: 500, batch_tokens: 768, learning_rate: 0.01}
