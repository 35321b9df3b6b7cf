# Our best Multi30k model, which takes about an hour on one processor core. It learns from the
# lowercased, tokenised text that papers score (Elliott, Frank, Sima'an and Specia, 2016; for
# research and education), so give it such text, and score it as they do:
#   transformer evaluate --model runs/multi30k-best --beam 5 --tokenize none
data:
  source: en
  target: de
  train:
    files:
      - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/train.lc.norm.tok.en
      - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/train.lc.norm.tok.de
    sha256:
      - 08925f8e0572bcd5a006702fc5fe20e2d77c6917d4eebd576fc20de6693c2119
      - cb5a23529b65ec2061f1dc446192a9c37382b63cc75f81a0be59d34894b3a505
  valid:
    files:
      - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/val.lc.norm.tok.en
      - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/val.lc.norm.tok.de
    sha256:
      - 46573ce391ae227f1c72f873392436a20ef18e0a6d518098cfbd70b77c8572ec
      - 97232bd273eceb7207f689527386a97e4be2616b18ada47576bdaf96c8ae1f00
  test:
    files:
      - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/test_2016_flickr.lc.norm.tok.en
      - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/test_2016_flickr.lc.norm.tok.de
    sha256:
      - 5b7f32627cf99eced828311b955dae9800bb52bc8b91cf8b6526829e605b29d2
      - c6a33d39d48f9f510de147651316cd9d918e09ad0219df734a2f16b6baccacc4
vocab: {type: bpe, size: 4500, shared: false}
model:
  d_model: 128
  d_ff: 256
  n_heads: 4
  n_layers: 4
  n_decoder_layers: 3
  dropout: 0.22
  norm: pre
  tie_embeddings: true
training:
  max_epochs: 52
  batch_tokens: 3072
  learning_rate: 0.007
  weight_decay: 0.2
  subword_dropout: 0.04
  validate_every: 1000
  patience: 20  # the gains come as the learning rate falls
