"""Fine-tunes T5 with Seq2SeqTrainer, with every setting that we found to help it."""

import time

STARTED = time.monotonic()  # our budget includes the imports too

import argparse  # noqa: E402
from pathlib import Path  # noqa: E402

import torch  # noqa: E402
import transformers  # noqa: E402

REQUEST = "translate English to German: "
WARM_UP_SHARE = 0.05
SECONDS_TO_SAVE = 2


class TimedTrainer(transformers.Seq2SeqTrainer):
    """Its usual linear schedule, fitted to the time, so that it ends on a rate of zero."""

    deadline = float("inf")

    def create_scheduler(self, num_training_steps, optimizer=None):
        began = time.monotonic()

        def factor(step):
            by_time = (time.monotonic() - began) / (self.deadline - began)
            done = max(by_time, (step + 0.5) / num_training_steps)
            self.control.should_training_stop = done >= 1
            return max(0, min(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE)))

        self.lr_scheduler = torch.optim.lr_scheduler.LambdaLR(self.optimizer, factor)
        return self.lr_scheduler


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "model", "pairs", "out":
        parser.add_argument(name)
    parser.add_argument("--minutes", type=float, default=float("inf"))
    parser.add_argument("--epochs", type=float, default=100)
    parser.add_argument("--rate", type=float, required=True)
    parser.add_argument("--precision", required=True)
    options = parser.parse_args()

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(options.model, dropout_rate=0.0)
    model.get_input_embeddings().requires_grad_(False)
    rows = Path(options.pairs).read_text(encoding="utf-8").removesuffix("\n").split("\n")
    pairs = (row.split("\t") for row in rows)
    trainer = TimedTrainer(
        model,
        transformers.Seq2SeqTrainingArguments(
            options.out,
            use_cpu=True,
            bf16=options.precision == "bfloat16",
            optim="adamw_torch_fused",
            learning_rate=options.rate,
            per_device_train_batch_size=24,
            train_sampling_strategy="group_by_length",
            num_train_epochs=options.epochs,
            save_strategy="no",
            logging_steps=50,
            report_to="none",
            disable_tqdm=True,
        ),
        data_collator=transformers.DataCollatorForSeq2Seq(tokenizer, model),
        train_dataset=[tokenizer(REQUEST + source, text_target=target) for source, target in pairs],
        processing_class=tokenizer,
    )
    trainer.deadline = STARTED + 60 * options.minutes - SECONDS_TO_SAVE
    trainer.train()
    trainer.save_model()


if __name__ == "__main__":
    main()
