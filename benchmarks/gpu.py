"""Training speed on one GPU at the base shape, beside a plain nn.Transformer loop."""

import argparse
import math
import random
import time
from collections.abc import Callable
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.corpus import VOCAB_SIZE, Pair
from benchmarks.files import WORK, empty_folder
from benchmarks.job import LABEL_SMOOTHING, SHAPES, Shape
from benchmarks.results import print_ratios, print_table
from transformer_cli.config import ModelConfig, TrainingConfig, VocabConfig
from transformer_cli.corpora.augmentation import Example
from transformer_cli.corpora.dataset import Dataset, Examples, append_examples
from transformer_cli.corpora.sampler import Place, Sampler
from transformer_cli.device import autocast, choose_device, choose_dtype, describe, peak_flops
from transformer_cli.model.embeddings import sinusoids
from transformer_cli.model.transformer import Transformer
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.direction import Direction
from transformer_cli.text.tokenizer import SentencePieceTokenizer, first_tags
from transformer_cli.text.vocabulary import PAD, Vocabulary
from transformer_cli.training.batch import make_batch
from transformer_cli.training.distributed import Ranks
from transformer_cli.training.step import Trainer

Step = Callable[[Examples], Tensor]


def made_up_pairs(count: int) -> list[Pair]:
    """Sentences of 26 words on average, as in Europarl. Each word is one token."""
    draw, words = random.Random(0), [f"w{i}" for i in range(VOCAB_SIZE - 5)]

    def sentence(length: float) -> str:
        return " ".join(draw.choices(words, k=max(1, round(length * draw.uniform(0.8, 1.2)))))

    return [(sentence(n), sentence(n)) for n in (draw.gammavariate(4, 6.5) for _ in range(count))]


def encode(pairs: list[Pair]) -> Dataset:
    vocabulary = Vocabulary.train(
        (pair[0] for pair in pairs), VocabConfig(type="word", size=VOCAB_SIZE)
    )
    run, direction = RunFolder(empty_folder(WORK / "gpu")), Direction("a", "b")
    shared = SentencePieceTokenizer(vocabulary, vocabulary, first_tags(direction))
    append_examples(run, (Example(*pair, direction) for pair in pairs), shared)
    return Dataset(run, shared)


def our_step(shape: Shape, corpus: Dataset, device: torch.device, optimizer: str) -> Step:
    model = Transformer(ModelConfig(**vars(shape), tie_embeddings=True), VOCAB_SIZE).to(device)
    config = TrainingConfig(optimizer=optimizer)
    trainer = Trainer(model, corpus, config, choose_dtype(device), Ranks(device))
    trainer.compile()  # as in a long run
    return lambda examples: trainer.learn(examples, step=0, learning_rate=1e-4)


def plain_step(shape: Shape, device: torch.device) -> Step:
    """What a tutorial would write, given our batches and a fused optimiser."""
    d, layers, dtype = shape.d_model, shape.n_layers, choose_dtype(device)
    body = nn.Transformer(d, shape.n_heads, layers, layers, shape.d_ff, batch_first=True).to(device)
    table, positions = nn.Embedding(VOCAB_SIZE, d).to(device), sinusoids(1024, d).to(device)
    nn.init.normal_(table.weight, std=d**-0.5)
    optimizer = torch.optim.AdamW([*body.parameters(), table.weight], lr=1e-4, fused=True)
    scaler = torch.amp.GradScaler(device.type, enabled=dtype == torch.float16)

    def step(examples: Examples) -> Tensor:
        sources, targets, labels = make_batch(examples, np.arange(len(examples)), device)
        source, target, wanted = (
            sentences.pad(ids[:, None])[..., 0]
            for sentences, ids in [
                (sources, sources.ids),
                (targets, targets.ids),
                (targets, labels),
            ]
        )
        with autocast(device, dtype):
            states = body(
                *(table(ids) * math.sqrt(d) + positions[: ids.size(1)] for ids in (source, target)),
                tgt_mask=body.generate_square_subsequent_mask(target.size(1), device),
                tgt_is_causal=True,
                src_key_padding_mask=source == PAD,
                memory_key_padding_mask=source == PAD,
            )
            logits = (states @ table.weight.T).flatten(0, 1)
            loss = nn.functional.cross_entropy(
                logits, wanted.flatten(), ignore_index=PAD, label_smoothing=LABEL_SMOOTHING
            )
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        return loss

    return step


def tokens_per_second(step: Step, batches: list[Examples]) -> float:
    def timed(some: list[Examples]) -> float:
        start = time.perf_counter()
        for batch in some:
            loss = step(batch)
        loss.item()  # waits for the GPU
        return time.perf_counter() - start

    warm_up, rest = batches[: len(batches) // 4], batches[len(batches) // 4 :]
    timed(warm_up)
    return sum(batch.n_target_tokens for batch in rest) / timed(rest)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--batch-tokens", type=int, default=16_384)
    parser.add_argument("--steps", type=int, default=80)
    parser.add_argument("--device", default="cuda", choices=["cuda", "mps", "cpu"])
    args = parser.parse_args()

    device, shape, pairs = choose_device(args.device), SHAPES["base"], made_up_pairs(30_000)
    dtype, corpus = choose_dtype(device), encode(pairs)
    sampler = Sampler(corpus, [(len(pairs), 1.0)], args.batch_tokens, seed=0)
    batches = [batch for batch, _ in islice(sampler.batches_from(Place()), args.steps)]
    speeds = {"nn.Transformer": tokens_per_second(plain_step(shape, device), batches)}
    for name in "adamw", "muon":
        speeds[f"ours, {name}"] = tokens_per_second(our_step(shape, corpus, device, name), batches)

    peak, cost = peak_flops(device, dtype), shape.flops_per_target_token(pairs)
    print_table(
        [
            {
                "System": system,
                "Target tokens a second": f"{speed:,.0f}",
                "Share of the peak": f"{speed * cost / peak:.0%}",
            }
            for system, speed in speeds.items()
        ]
    )
    print(f"On {describe(device, dtype)}; peak {peak / 1e12:,.1f} TFLOP/s")
    print_ratios(
        {name: speeds[f"ours, {name}"] / speeds["nn.Transformer"] for name in ("adamw", "muon")}
    )


if __name__ == "__main__":
    main()
