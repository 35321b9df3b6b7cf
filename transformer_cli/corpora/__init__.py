"""From files of sentence pairs to the batches that training learns from."""
