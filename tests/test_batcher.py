import asyncio
import random
from contextlib import nullcontext
from types import SimpleNamespace

from transformer_cli.server.batcher import Batcher
from transformer_cli.text.segment import Segment
from transformer_cli.translation.batching import in_batches


class Work:
    """Marks each text with its own name, and notes its batches."""

    def __init__(self, name, batches):
        self.name, self.batches = name, batches

    def __call__(self, segments):
        self.batches.append([segment.text for segment in segments])
        if "bad" in self.batches[-1]:
            raise ValueError
        return [self.name + segment.text for segment in segments]


def translate_at_once(*requests, n_workers=1):
    async def run():
        batcher = Batcher(n_workers)
        jobs = (batcher.translate(work, [*map(Segment, texts)]) for work, texts in requests)
        return await asyncio.gather(*jobs, return_exceptions=True)

    return asyncio.run(run())


def test_waiting_requests_share_one_batch():
    work = Work("de ", batches := [])
    assert translate_at_once((work, ["a"]), (work, ["b", "c"])) == [["de a"], ["de b", "de c"]]
    assert batches == [["a", "b", "c"]]


def test_each_request_gets_its_own_results_in_order():
    rng = random.Random(1)
    works = [Work(name, []) for name in ("de ", "fr ", "en ")]
    requests = [
        (rng.choice(works), [f"{i}.{j}" * rng.choice([0, 1, 900]) for j in range(rng.randrange(9))])
        for i in range(200)
    ]
    expected = [[work.name + text for text in texts] for work, texts in requests]
    assert translate_at_once(*requests, n_workers=3) == expected


def test_a_small_input_makes_one_batch_for_each_worker():
    for workers, sizes in (1, [16]), (2, [8, 8]):
        engine = SimpleNamespace(workers=workers, batch_tokens=1024, sharing_cores=nullcontext)
        found = in_batches(engine, lambda rows: [len(rows)] * len(rows), list(range(5, 21)))
        assert found == [size for size in sizes for _ in range(size)]


def test_a_short_request_overtakes_long_ones_whatever_its_model():
    batches = []
    german, french, long = Work("de ", batches), Work("fr ", batches), ["word " * 20] * 2000
    translate_at_once((german, long), (german, long), (german, ["short"]), (french, ["court"]))
    assert ("short" in batches[0], batches[1], len(batches) > 50) == (True, ["court"], True)


def test_one_requests_failure_spares_the_others():
    work = Work("de ", [])
    first, failure, last = translate_at_once((work, ["a"]), (work, ["bad"]), (work, ["b"]))
    assert (first, type(failure), last) == (["de a"], ValueError, ["de b"])


def test_the_work_of_a_client_that_left_is_dropped():
    async def run():
        batcher = Batcher(1)
        long = asyncio.create_task(batcher.translate(work, [Segment("word " * 20)] * 2000))
        await batcher.translate(work, [Segment("a")])
        long.cancel()
        for _ in range(5):
            await batcher.translate(work, [Segment("b")])

    work = Work("de ", batches := [])
    asyncio.run(run())
    assert batches[-3:] == [["b"]] * 3
