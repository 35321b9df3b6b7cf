"""What differs when a run starts from a pretrained model. The loop, loss and optimiser do not."""
