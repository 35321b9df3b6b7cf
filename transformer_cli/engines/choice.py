"""Which engine runs a model, in which precision."""

from transformer_cli.engines import Engine
from transformer_cli.errors import UserError
from transformer_cli.storage.model_folder import ModelFolder

PRECISIONS = {"ctranslate2": ["int8", "float32"], "torch": ["float32", "bfloat16"]}


def load_engine(model: ModelFolder, name: str, precision: str) -> Engine:
    possible = [
        engine
        for engine, precisions in PRECISIONS.items()
        if name in ("auto", engine) and precision in ("auto", *precisions)
    ]
    if not possible:
        offers = "; ".join(f"{engine} runs {' or '.join(p)}" for engine, p in PRECISIONS.items())
        raise UserError(f"engine {name} cannot run in precision {precision}: {offers}")
    if possible == ["ctranslate2"] or (len(possible) > 1 and not _has_cuda()):
        from transformer_cli.engines.ctranslate import CTranslate2Engine

        return CTranslate2Engine(model, "int8" if precision == "auto" else precision)

    from transformer_cli.device import choose_dtype, working_device
    from transformer_cli.engines.pytorch import TorchEngine

    device = working_device()
    dtype = choose_dtype(device, precision, model.fits_float16)
    return TorchEngine(model.read_model().to(device), model.tokenizer.specials, dtype)


def _has_cuda() -> bool:
    """Asks CTranslate2 first, since most machines have none and importing torch is slow."""
    import ctranslate2

    if not ctranslate2.get_cuda_device_count():
        return False
    from transformer_cli.device import working_device

    return working_device().type == "cuda"
