"""`transformer evaluate`: score models, or other systems' output, on a test set."""

import json
from pathlib import Path
from typing import Annotated

from transformer_cli.cli import options
from transformer_cli.cli.options import argument, option
from transformer_cli.errors import UserError


def evaluate(
    files: Annotated[list[str] | None, argument("[CORPUS]...")] = None,
    models: Annotated[
        list[str] | None, option("--model MODEL", "As for translate. Repeat it to compare models.")
    ] = None,
    hypotheses: Annotated[
        list[Path] | None,
        option("--hypotheses FILE", "Another system's translations. May be repeated."),
    ] = None,
    references: Annotated[
        list[Path] | None,
        option("--reference FILE", "Further references, one a line. May be repeated."),
    ] = None,
    source: options.Source = None,
    to: options.To = None,
    tokenize: Annotated[
        str | None, option("--tokenize NAME", "sacreBLEU's tokeniser. Default: by the script.")
    ] = None,
    per_pair: Annotated[
        bool, option("--per-pair", "Only print how likely the model finds each pair, as JSON.")
    ] = False,
    as_json: Annotated[bool, option("--json", "Print a JSON object for each model.")] = False,
    beam: options.Beam = None,
    length_penalty: options.LengthPenalty = 1.0,
    sample: options.Sample = False,
    mbr: options.Mbr = None,
    temperature: options.Temperature = None,
    seed: options.Seed = None,
    glossary: options.Glossary = None,
    engine: options.Engine = "auto",
    precision: options.Precision = "auto",
    columns: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Score and compare models by BLEU, chrF and perplexity.

    A CORPUS is as for train. Without one, the run's test set is used, else its validation set.
    """
    from transformer_cli.cli import scores
    from transformer_cli.evaluation.evaluate import compare, score_pairs

    corpora = options.corpora(files, columns, encoding)
    if per_pair:
        if hypotheses or references or glossary or sample or mbr or len(models or ()) > 1:
            raise UserError("--per-pair scores a corpus with one model, and translates nothing")
        model = options.one_model(models)
        scored = score_pairs(model, corpora, source, to, engine=engine, precision=precision)
        for pair, (log_probability, tokens) in scored:
            record = {"score": round(log_probability / tokens, 4), "tokens": tokens}
            print(json.dumps(record | {"source": pair[0], "target": pair[1]}, ensure_ascii=False))
        return
    search = options.search(
        beam,
        length_penalty=length_penalty,
        sample=sample,
        mbr=mbr,
        temperature=temperature,
        seed=seed,
    )
    results = compare(
        models or (),
        corpora,
        hypotheses={str(path): path for path in hypotheses or ()},
        references=references or (),
        source=source,
        to=to,
        glossary=options.terms(glossary, encoding),
        engine=engine,
        precision=precision,
        tokenize=tokenize,
        encoding=encoding,
        **search,
    )
    print("\n".join(map(scores.as_json, results)) if as_json else scores.as_text(results))
