"""The Transformer of "Attention Is All You Need" (Vaswani et al., 2017). Start at transformer.py.

Shapes in this package:
    B  sentences in the batch           D  d_model
    S  longest source, in tokens        H  n_heads
    T  longest target, in tokens        K  D / H, the width of one head
    N  real tokens in the whole batch   V  vocabulary size
"""

from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from transformer_cli.model.pretrained import PretrainedModel
    from transformer_cli.model.transformer import Transformer

    # Either has `encode`, `decode`, `projection` and `weights`.
    Model: TypeAlias = Transformer | PretrainedModel
