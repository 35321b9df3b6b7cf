# English to German on Multi30k's 29,000 image captions (Elliott, Frank, Sima'an and Specia, 2016),
# which are for research and education. The files are downloaded once and cached.
data:
  source: en
  target: de
  train:
    files:
      - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.en.gz
      - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.de.gz
    sha256:
      - d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f
      - 726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6
  valid:
    files:
      - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.en.gz
      - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.de.gz
    sha256:
      - 14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28
      - f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a
  test:
    files:
      - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.en.gz
      - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.de.gz
    sha256:
      - 611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9
      - 9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8
vocab: {type: bpe, size: 4500, shared: false}
model:
  d_model: 128
  d_ff: 256
  n_heads: 4
  n_layers: 3
  n_decoder_layers: 2
  dropout: 0.07
  norm: pre
  tie_embeddings: true
training: {max_minutes: 6, batch_tokens: 1536, learning_rate: 0.008, weight_decay: 0.2}
